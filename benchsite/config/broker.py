"""The embedded broker: kombu's SQLAlchemy transport on a SQLite file of its own."""

from json import loads
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy
from sqlalchemy import event
from sqlalchemy.engine import Engine


def _skip_fsync(connection: Any, _: object) -> None:
    """A power cut may lose messages, since the work itself is recorded in the site's database."""
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Engine:
        engine: Engine = super()._engine_from_config()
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
