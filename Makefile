PYTHON ?= python3
BIN := .venv/bin
# Checks load the Django settings, which would otherwise create a site in your home folder.
SCRATCH_SITE := BENCHSITE_DATA_DIR=.venv/scratch-site

# The tests start hundreds of processes, and each would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) scripts/prepare_machine.py python
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: setup
	@$(BIN)/python scripts/prepare_machine.py demo
	@exec $(BIN)/python scripts/demo/run.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH_SITE) $(BIN)/mypy
	$(BIN)/lint-imports

# The long stories about judging results add no SQL of their own, so PostgreSQL is spared them.
STORIES := arrival_order causes judging nothing_is_missed nothing_is_repeated

test: lint
	@$(BIN)/python scripts/prepare_machine.py test
	$(BIN)/pytest -n 2 --dist worksteal
	BENCHSITE_TEST_DATABASE=postgresql $(BIN)/pytest -n 3 --dist worksteal -m django_db \
		$(STORIES:%=--ignore tests/regressions/test_%.py)
