"""Reading thousands of rows in a fraction of the time that the ORM, or even a tuple for each, takes."""

import threading
from typing import Any, cast

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Func, QuerySet, TextField
from numpy.typing import NDArray

Rows = NDArray[np.void]

_PACKERS = {"i2": "int2send", "i4": "int4send", "i8": "int8send", "f8": "float8send"}
# Each thread has its own connection.
_keeping = threading.local()


class IsoTime(Func):
    """A time as text for `datetime.fromisoformat`."""

    template = "%(expressions)s::text"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="%(expressions)s || 'Z'", **context)


def numbers(query: QuerySet[Any, Any], row: np.dtype[np.void]) -> Rows:
    """The rows of a `values_list` without NULLs, in no order.

    `row` has one `f8`, and integers of any width. Give ids an `i8`, which holds any that a database can.
    """
    kinds = {name: row[name].str[1:] for name in row.names or ()}
    try:
        sql, parameters = query.query.sql_with_params()
    except EmptyResultSet:
        return np.empty(0, row)

    def select(aggregates: str) -> tuple[Any, ...]:
        with connection.cursor() as cursor:
            cursor.execute(
                f"WITH given ({', '.join(kinds)}) AS ({sql}) SELECT {aggregates} FROM given", parameters
            )
            return tuple(cursor.fetchone())

    if connection.vendor == "postgresql":
        packed = " || ".join(f"{_PACKERS[kind]}({name})" for name, kind in kinds.items())
        return np.frombuffer(select(f"string_agg({packed}, '')")[0] or b"", row.newbyteorder(">")).astype(row)
    # As text, SQLite would round the floats.
    (floats := _keeper()).clear()
    texts = select(
        ", ".join(
            f"count(keep({name}))" if kind == "f8" else f"group_concat({name})"
            for name, kind in kinds.items()
        )
    )
    rows = np.empty(len(floats), row)
    for (name, kind), text in zip(kinds.items(), texts, strict=True):
        rows[name] = floats if kind == "f8" else np.fromstring(text or "", row[name], sep=",")
    floats.clear()
    return rows


def _keeper() -> list[float]:
    """Where the SQL function `keep` appends. Defining it anew discards SQLite's prepared statements."""
    connection.ensure_connection()
    if getattr(_keeping, "connection", None) is not connection.connection:
        _keeping.connection, _keeping.floats = connection.connection, []
        connection.connection.create_function("keep", 1, _keeping.floats.append)
    return cast(list[float], _keeping.floats)
