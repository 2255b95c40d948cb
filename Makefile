PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PYTEST := pytest -q --numprocesses=auto --maxprocesses=8 --dist=loadfile

.PHONY: run test test-lowest lint bench install

run: install
	$(BIN)/kedro run

test: install
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST)

# The tests again, in an environment of its own with the oldest release that each dependency allows.
test-lowest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)-lowest
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable ".[dev]"
	OMP_NUM_THREADS=1 $(VENV)-lowest/bin/$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
