"""Django's PostgreSQL backend, with the site's settings made in a way that connection poolers pass on.

PgBouncer refuses the `options` start-up parameter, so the settings are made with SQL.
"""

from typing import Any

from django.db import Error
from django.db.backends.postgresql import base

_SETTINGS = {
    # A process that freezes, or whose host drops off the network, must not keep its locks.
    "idle_in_transaction_session_timeout": "30s",
    # Compiling a query takes longer than running any of ours.
    "jit": "off",
}


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        super().init_connection_state()
        self._apply_settings("SESSION")

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Applies the settings as a transaction begins, since a pooler may run it on any session."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit:
            self._apply_settings("LOCAL")

    def _apply_settings(self, scope: str) -> None:
        """Makes each setting, unless the `options` of the database's URL choose its value."""
        chosen = self.settings_dict["OPTIONS"].get("options", "")
        wanted = (
            f"SET {scope} {name} = '{to}'" for name, to in _SETTINGS.items() if f"{name}=" not in chosen
        )
        try:
            with self.wrap_database_errors:
                self.connection.execute("; ".join(wanted))
        except Error:
            # Django does not undo a transaction that failed to begin.
            self.close()
            raise
