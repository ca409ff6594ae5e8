"""Reads that are too slow through the ORM. `python -m tests.perf.storage` measures what each one saves."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Func, Model, QuerySet, TextField
from numpy.typing import NDArray

Rows = NDArray[np.void]

_PACKERS = {"i2": "int2send", "i4": "int4send", "i8": "int8send", "f8": "float8send"}
# Each thread has its own connection.
_keeping = threading.local()

M = TypeVar("M", bound=Model)

_UNUSED = 2**31 - 100


class IsoTime(Func):
    """A time as text for `datetime.fromisoformat`."""

    template = "%(expressions)s::text"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="%(expressions)s || 'Z'", **context)


def raw_rows(query: QuerySet[Any, Any]) -> Iterable[tuple[Any, ...]]:
    """The rows of a `values_list` as the driver gives them, for plain numbers and text."""
    with connection.cursor() as cursor, suppress(EmptyResultSet):
        cursor.execute(*query.query.sql_with_params())
        while rows := cursor.fetchmany(20_000):
            yield from rows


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


class FixedQuery(Generic[M]):
    """A query of the busiest routes, whose SQL is built only once.

    `build` is called with placeholders, so it may use its arguments only as values to compare with.
    """

    def __init__(self, build: Callable[..., QuerySet[M, Any]], *kinds: type[int] | type[str]) -> None:
        self._build = build
        self._placeholders = [kind(_UNUSED + place) for place, kind in enumerate(kinds)]

    @cached_property
    def _compiled(self) -> tuple[type[M], str, tuple[Any, ...]]:
        query = self._build(*self._placeholders)
        return query.model, *query.query.sql_with_params()

    def _parameters(self, values: tuple[int | str, ...]) -> list[Any]:
        given = dict(zip(self._placeholders, values, strict=True))
        return [given.get(one, one) for one in self._compiled[2]]

    def objects(self, *values: int | str) -> list[M]:
        model, sql, _ = self._compiled
        return list(model._default_manager.raw(sql, self._parameters(values)))

    def rows(self, *values: int | str, limit: int) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(f"{self._compiled[1]} LIMIT {limit:d}", self._parameters(values))
            return list(cursor.fetchall())
