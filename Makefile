PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test models live lint install wheels lock

run: .venv/installed
	$(BIN)/visdis app

# Each process has one torch thread, so that they do not stall each other. The third fills the others' waits.
test: models
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

models: install
	$(BIN)/python -c "from visdis.encoders.backbones import find_backbone; [find_backbone(name).weights for name in ('dinov2-small', 'siglip', 'vgg16')]"
	$(BIN)/python -c "from visdis.encoders import hub, owlvit; hub.from_hub(owlvit.REPOSITORY, *owlvit.FILES)"

# The services' tests against the real ones. SOURCES may also name flickr, google and bing, which need keys.
SOURCES ?= commons openverse
live: install
	VISDIS_LIVE="$(SOURCES)" $(BIN)/pytest tests/pipeline/test_services.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/developing

# CPU=1 takes torch's CPU build even beside a GPU, and CUDA=1 the usual build even without one.
INSTALL = $(PYTHON) scripts/install.py $(if $(CPU),--torch cpu) $(if $(CUDA),--torch usual)

.venv/installed: requirements.lock pyproject.toml
	$(INSTALL)
	touch $@

.venv/developing: requirements.lock pyproject.toml
	$(INSTALL) --dev
	touch .venv/installed $@

# Fails if a locked version has no wheel for one of the other systems. macOS 14 is the oldest that torch serves.
wheels: install
	for system in windows macos aarch64-manylinux_2_28; do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet --no-deps --only-binary :all: \
			--python-version 3.11 --python-platform $$system requirements.lock >/dev/null || exit; \
	done

# Pins every library for all systems. `make lock RENEW=--upgrade` moves to the latest versions.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(RENEW) \
		pyproject.toml --extra all --group dev --output-file requirements.lock
