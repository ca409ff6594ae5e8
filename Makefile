PYTHON ?= python3
BIN := .venv/bin
# Most modules of the dependencies are never imported, so only those that are get compiled.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Checks load the Django settings, which would otherwise create a site in your home folder.
SCRATCH_SITE := BENCHSITE_DATA_DIR=.venv/scratch-site

# The tests start hundreds of processes, and each would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo lint test test-packages test-main test-deployment test-storage test-postgresql

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) scripts/prepare_machine.py python
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	@touch $@

demo: setup
	@$(BIN)/python scripts/prepare_machine.py demo
	@exec $(BIN)/python scripts/demo/run.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH_SITE) $(BIN)/mypy
	$(BIN)/lint-imports

# OpenBLAS's threads would spin in each process that imports numpy.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet
ON_POSTGRESQL := BENCHSITE_TEST_DATABASE=postgresql $(PYTEST) -m django_db
# The rest mostly repeats the same SQL, and is left to `make test-postgresql`.
ALSO_ON_POSTGRESQL := api lab/test_queue.py lab/test_silence.py operations reports results storage \
	notifications/test_delivery.py regressions/test_merges.py security/test_guessing.py web/test_pages.py

# The deployment tests mostly wait for a lease or a retry, so they run beside the others.
test: setup
	@$(MAKE) --no-print-directory --jobs 2 lint test-packages
	@echo "Testing takes some minutes. Each of the three parts reports when it ends."
	@$(MAKE) --no-print-directory --jobs 2 --output-sync test-main test-deployment test-storage

test-packages: setup
	@$(BIN)/python scripts/prepare_machine.py test

test-main: .venv/installed-dev
	$(PYTEST) -n 2 --dist worksteal --ignore tests/deployment

test-deployment: .venv/installed-dev
	$(PYTEST) tests/deployment

test-storage: .venv/installed-dev
	$(ON_POSTGRESQL) $(ALSO_ON_POSTGRESQL:%=tests/%)

test-postgresql: .venv/installed-dev test-packages
	$(ON_POSTGRESQL) -n 2 --dist worksteal
