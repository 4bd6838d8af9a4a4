ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: run test test-all models other-models live lint install wheels lock

run: .venv/installed
	$(BIN)/visdis app

# Each process has one torch thread, so that they do not stall each other.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --dist loadfile --no-loadscope-reorder

# The quick suite, which needs only the default models.
test: models
	$(PYTEST) --numprocesses 2 -m "not slow"

# The quick suite, and then the tests that are marked slow. Those often wait, and a third process fills the waits.
test-all: test other-models
	$(PYTEST) --numprocesses 3 -m slow

DOWNLOAD = $(BIN)/python -c "import sys; from visdis.encoders.backbones import find_backbone; [find_backbone(name).weights for name in sys.argv[1:]]"

models: install
	$(DOWNLOAD) dinov2-small siglip

other-models: install
	$(DOWNLOAD) resnet18 vgg16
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
