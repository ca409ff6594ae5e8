"""Which migrations a database has, against those that this release knows."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

Migrations = frozenset[tuple[str, str]]

_ADVISORY_LOCK = int.from_bytes(b"benchsit")
_RETRY_SECONDS = 0.1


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
    """Brings the database up to date. Any number of processes may call this at once."""
    # On SQLite, two processes that both open a new file collide before any statement.
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        _create_private_file()
        if applied() != known():
            with locked():
                require_known(applied(), "the database")
                call_command("migrate", interactive=False, verbosity=0)


def _create_private_file() -> None:
    """Creates SQLite's file for its owner alone, as it holds everyone's sessions."""
    if connection.vendor == "sqlite":
        # An existing file must not be opened, as closing it would drop this process's locks on it.
        with suppress(FileExistsError):
            Path(connection.settings_dict["NAME"]).touch(mode=0o600, exist_ok=False)


@contextmanager
def locked(shared: bool = False) -> Iterator[None]:
    """Keeps migrations and restores out, as a table that they rewrite looks empty to a snapshot.

    The lock belongs to a transaction on a second connection. Behind a pooler, one that belonged to a session
    could not be released. Blocks must not be nested.
    """
    if connection.vendor == "sqlite":
        yield
        return
    attempt = f"SELECT pg_try_advisory_xact_lock{'_shared' if shared else ''}(%s)"
    with closing(connection.copy()) as holder:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            # Waiting inside a transaction could take the pooler's last connection from the lock's owner.
            while not cursor.execute(attempt, [_ADVISORY_LOCK]).fetchone()[0]:
                holder.rollback()
                time.sleep(_RETRY_SECONDS)
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield
        finally:
            # A connection that was lost has let go already.
            with suppress(DatabaseError, InterfaceError):
                holder.rollback()
