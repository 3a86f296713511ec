# Each target sets up what it needs: in .venv, with the versions in constraints.txt, or for a tour in build/.
SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TORCH ?= $(shell grep '^torch==' constraints.txt)

.PHONY: demo test test-quick test-matrix tour tour-lowest lint bench reference

demo: $(VENV)/.has-tables
	$(BIN)/seqlab train -m data=digits model=simple_rnn,lstm,gru,vit seed=1,2,3

test: $(VENV)/.has-dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-quick: $(VENV)/.has-dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'not slow' $(ARGS)

test-matrix: $(VENV)/.has-dev
	SEQLAB_TEST_MATRIX=1 $(BIN)/pytest -n 2 --dist worksteal tests/test_every_job.py $(ARGS)

# The main jobs, on a wheel that is installed as the README says: with the newest versions that pyproject.toml allows,
# or with the lowest. Only torch is chosen beforehand, because of its size. Name another as in TORCH=torch==2.11.0.
tour-lowest: PINS = --constraint <($(PYTHON) .ci/lowest.py torch)
tour tour-lowest:
	$(PYTHON) -m venv --clear build/$@
	build/$@/bin/python -m pip install --quiet --no-compile '$(TORCH)'
	build/$@/bin/python -m pip install --quiet --no-compile '.[all]' $(PINS)
	build/$@/bin/python -I .ci/tour.py $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-dev
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/.has-dev
	$(BIN)/seqlab list --markdown > docs/reference.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11, 4) <= sys.version_info < (3, 14))' \
		|| { echo "seqlab needs Python 3.11.4 to 3.13. Name one, as in: make demo PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet '$(TORCH)'
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
