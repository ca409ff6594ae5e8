PYTHON ?= python3
BIN := .venv/bin
# Checks load the Django settings, which would otherwise create a site in your home folder.
SCRATCH_SITE := BENCHSITE_DATA_DIR=.venv/scratch-site

# The tests start hundreds of processes, and each would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-postgresql lint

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

# The rest mostly repeats the same SQL, and is left to `make test-postgresql`.
ALSO_ON_POSTGRESQL := api lab/test_queue.py lab/test_silence.py reports results storage web/test_pages.py notifications/test_delivery.py \
	regressions/test_life.py regressions/test_merges.py
ON_POSTGRESQL := BENCHSITE_TEST_DATABASE=postgresql $(BIN)/pytest -n 2 --dist worksteal -m django_db

test: lint
	@$(BIN)/python scripts/prepare_machine.py test
	$(BIN)/pytest -n 2 --dist worksteal
	$(ON_POSTGRESQL) $(ALSO_ON_POSTGRESQL:%=tests/%)

test-postgresql: .venv/installed-dev
	@$(BIN)/python scripts/prepare_machine.py test
	$(ON_POSTGRESQL)
