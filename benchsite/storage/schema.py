"""Which migrations a database has, against those that this release knows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, InterfaceError, connection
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
    # On SQLite, two processes that both open a new file collide before any statement.
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        if applied() != known():
            with locked():
                require_known(applied(), "the database")
                call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def locked(shared: bool = False) -> Iterator[None]:
    """Against migrations and restores. To a PostgreSQL snapshot, a table that they rewrite looks empty."""
    if connection.vendor == "sqlite":
        yield
        return
    kind = "_shared" if shared else ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_lock{kind}(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            # A connection that was lost has let go already.
            with suppress(DatabaseError, InterfaceError):
                cursor.execute(f"SELECT pg_advisory_unlock{kind}(%s)", [_ADVISORY_LOCK])
