# Each target sets up what it needs in .venv, from Python 3.11 or later and make alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Left out at the lowest versions: slow tests, pickles made with later libraries, and a check that
# in scikit-learn 1.6 gives its two fits different binary labels.
NOT_AT_LOWEST := $(addprefix --ignore=tests/,test_process.py rules/test_properties.py testing \
	solvers/devices/test_gpu.py stored) -k "not (binary and sample_weight_equivalence)"

.PHONY: demo test lowest lint docs examples validate experiments bench clean

demo: $(VENV)/.core
	$(BIN)/gwsolve demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto

# Most of the tests again, with each dependency at its lower bound in pyproject.toml.
lowest: build/lowest/.installed
	CI= build/lowest/bin/python -m pytest -q -n auto $(NOT_AT_LOWEST)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: $(VENV)/.docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env -c docs/site . build/site

examples: $(VENV)/.core
	cd examples && for script in *.py; do $(abspath $(BIN))/python $$script || exit; done

validate: $(VENV)/.core
	$(BIN)/python -m validation theory $(ARGS)

experiments: $(VENV)/.torch $(VENV)/.experiments
	$(BIN)/python -m validation outliers stress training paper $(ARGS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[$*]"
	touch $@

build/lowest/.installed: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear build/lowest
	$(PYTHON) .ci/lowest.py > build/lowest/requirements.txt
	build/lowest/bin/python -m pip install --quiet -r build/lowest/requirements.txt
	touch $@

# NVIDIA's compiler, which needs no GPU. With it, the tests compile the CUDA kernels.
$(VENV)/.toolkit: $(VENV)/.test
	$(INSTALL) "numba-cuda[cu13]"
	touch $@

# The version that CI tests, and that the figures in the docs were measured with.
$(VENV)/.torch: | $(BIN)/python
	$(INSTALL) torch==2.13.0
	touch $@

$(VENV)/.bench: pyproject.toml $(VENV)/.torch
	$(INSTALL) -e . faiss-cpu==1.16.1 POT==0.9.7.post1
	$(INSTALL) --no-deps dro==0.4.3 sqwash==0.1.0
	touch $@
