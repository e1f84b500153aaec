# Each target sets up what it needs in .venv, from Python 3.11 or later and make alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint validate experiments bench clean

demo: $(VENV)/.core
	$(BIN)/gwsolve demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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

# The version that CI tests, and that the figures in the docs were measured with.
$(VENV)/.torch: | $(BIN)/python
	$(INSTALL) torch==2.13.0
	touch $@

$(VENV)/.bench: pyproject.toml $(VENV)/.torch
	$(INSTALL) -e .
	$(INSTALL) --no-deps dro==0.4.3 sqwash==0.1.0
	touch $@
