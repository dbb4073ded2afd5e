PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST ?= $(VENV)-oldest
TESTS ?= -n 2

.PHONY: demo test test-oldest bench

demo: $(VENV)/installed
	$(BIN)/driftswarm run ladabpso moving-peaks --runs 10
	$(BIN)/driftswarm run dpsola sphere --problem dim=150 --runs 3

test: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -q -n 2 tests/methods/test_contract.py

# The tests again, with the oldest release of each dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install -q uv deap pandas pvlib pytest pytest-xdist
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) --resolution lowest-direct --reinstall -e ".[dask]"
	$(OLDEST)/bin/pytest -q $(TESTS)

bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
