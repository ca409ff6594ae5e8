"""Running a data migration on rows that a test has made."""

from contextlib import contextmanager
from importlib import import_module

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

# The last migration before tables and columns were renamed.
_OLD_NAMES = ("results", "0009_driver_aliases")


@contextmanager
def _old_tables():
    executor = MigrationExecutor(connection)
    yield executor.migrate([_OLD_NAMES]).apps
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def run_again(migration, function):
    """Takes the database back to the names that the function knows, runs it, and migrates forward again."""
    with _old_tables() as apps:
        getattr(import_module(migration), function)(apps, None)
