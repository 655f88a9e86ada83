PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DEV_READY := $(VENV)/.dev-ready
FLOORS := $(CURDIR)/.venv-floors

.PHONY: run test test-floors lint bench openapi pins

run: $(READY)
	$(BIN)/foldwise serve $(ARGS)

test: $(DEV_READY)
	$(BIN)/python -c "import foldwise.server.tasks.preload"
	$(BIN)/python -m pytest -m "not slow" -n 2 --dist loadfile $(ARGS)

# The same, with each dependency at the lowest version that pyproject.toml allows.
test-floors: $(DEV_READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dask --extra postgres \
		--resolution lowest-direct --no-deps --python $(FLOORS) --output-file $(FLOORS)/floors.txt
	$(BIN)/uv pip install --quiet --python $(FLOORS) --constraint $(FLOORS)/floors.txt --editable ".[dev]"
	NUMBA_CACHE_DIR=$(FLOORS)/compiled $(MAKE) test BIN=$(FLOORS)/bin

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
