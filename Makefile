# On Windows this needs Git Bash, whose shell and `touch` it uses.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
VENV ?= .venv
BIN := $(VENV)/$(SCRIPTS)
OLDEST ?= $(VENV)-oldest
TESTS ?= -n 2

.PHONY: demo test test-oldest newest-numba bench

demo: $(VENV)/installed
	$(BIN)/python examples/demo.py

test: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -q -n 2 tests/methods/test_contract.py

# The tests again, with the oldest release of each dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/$(SCRIPTS)/python -m pip install -q uv deap pandas pvlib pytest pytest-xdist
	$(OLDEST)/$(SCRIPTS)/uv pip install -q --python $(OLDEST) --resolution lowest-direct --reinstall -e ".[dask,optuna]"
	$(OLDEST)/$(SCRIPTS)/pytest -q $(TESTS)

# The package refuses any Numba but one, so trying the newest means rewriting both pins.
newest-numba: | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q --upgrade numba
	$(BIN)/python .ci/pin_numba.py

bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/speed.py

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
