"""The embedded broker: kombu's SQLAlchemy transport on a SQLite file of its own."""

import sqlite3
from contextlib import closing
from json import loads
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy
from sqlalchemy import URL, create_engine, event
from sqlalchemy.engine import Engine


def empty() -> None:
    """Drops every message and gives the file's space back. The sweep finds any work that was waiting."""
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30, isolation_level=None)) as file:
        # Debian's SQLite would first overwrite each page, by way of a log as large as the file.
        file.executescript(
            "PRAGMA secure_delete=OFF; DELETE FROM kombu_message; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
        )


def _skip_fsync(connection: Any, _: object) -> None:
    """Turns off syncing to disk. A lost message does no harm, as the database records the work."""
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Engine:
        engine = create_engine(URL.create("sqlite", database=str(settings.BROKER_FILE)))
        event.listen(engine, "connect", _skip_fsync)
        return engine

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Delete the message as it is taken. kombu only hides it, so its file grows for ever."""
        try:
            waiting = self._query_all(queue)  # type: ignore[attr-defined]
            message = waiting.order_by(self.message_cls.id).first()
            if message is None:
                raise Empty
            payload = message.payload
            if not self.session.query(self.message_cls).filter_by(id=message.id).delete():
                raise Empty
            return loads(payload)
        finally:
            self.session.commit()


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.15
