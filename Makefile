PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DEV_READY := $(VENV)/.dev-ready

.PHONY: run test lint bench openapi pins

run: $(READY)
	$(BIN)/foldwise serve $(ARGS)

test: $(DEV_READY)
	$(BIN)/python -c "import foldwise.server.tasks.preload"
	$(BIN)/python -m pytest -m "not slow" -n 2 --dist loadfile $(ARGS)

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(DEV_READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)

openapi: $(READY)
	$(BIN)/foldwise openapi > openapi/openapi.json

pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
