PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test live lint install lock

run: install
	$(BIN)/visdis app

# Two test processes, each with one torch thread, so that they do not stall each other.
test: install
	$(BIN)/python -c "from visdis.encoders.backbones import find_backbone; [find_backbone(name).weights for name in ('dinov2-small', 'siglip')]"
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The services' tests against the real ones. SOURCES may also name flickr, google and bing, which need keys.
SOURCES ?= commons openverse
live: install
	VISDIS_LIVE="$(SOURCES)" $(BIN)/pytest tests/pipeline/test_services.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
ifdef CPU
	$(BIN)/pip install --constraint requirements.lock torch torchvision --index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/pip install --constraint requirements.lock --editable ".[all]" --group dev
	touch $@

# Pins every library for all systems. `make lock RENEW=--upgrade` moves to the latest versions.
lock:
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(RENEW) \
		pyproject.toml --extra all --group dev --output-file requirements.lock
