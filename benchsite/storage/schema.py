"""Which migrations a database has, against those that this release knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

Migrations = frozenset[tuple[str, str]]

_ADVISORY_LOCK = int.from_bytes(b"benchsit")


class SchemaError(Exception):
    pass


@cache
def known() -> Migrations:
    return frozenset(MigrationLoader(None).graph.nodes)


def applied() -> Migrations:
    return frozenset(MigrationRecorder(connection).applied_migrations())


def require_known(migrations: Migrations, what: str) -> None:
    if unknown := migrations - known():
        raise SchemaError(
            f"{what} comes from a newer benchsite (it has {'.'.join(min(unknown))}): upgrade this one"
        )


def migrate() -> None:
    """Any number of processes may call this at once."""
    with _exclusively():
        require_known(have := applied(), "the database")
        if have != known():
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def _exclusively() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
