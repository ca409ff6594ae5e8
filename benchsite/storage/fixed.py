"""Queries of the busiest routes, whose SQL takes longer to build than to run."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

_UNUSED = 2**31 - 100


class FixedQuery(Generic[M]):
    """`build` is called once, with stand-ins. It may use its arguments only as values to compare with."""

    def __init__(self, build: Callable[..., QuerySet[M, Any]], *kinds: type[int] | type[str]) -> None:
        self._build = build
        self._stand_ins = [kind(_UNUSED + place) for place, kind in enumerate(kinds)]

    @cached_property
    def _compiled(self) -> tuple[type[M], str, tuple[Any, ...]]:
        query = self._build(*self._stand_ins)
        return query.model, *query.query.sql_with_params()

    def _parameters(self, values: tuple[int | str, ...]) -> list[Any]:
        given = dict(zip(self._stand_ins, values, strict=True))
        return [given.get(one, one) for one in self._compiled[2]]

    def objects(self, *values: int | str) -> list[M]:
        model, sql, _ = self._compiled
        return list(model._default_manager.raw(sql, self._parameters(values)))

    def rows(self, *values: int | str, limit: int) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(f"{self._compiled[1]} LIMIT {limit:d}", self._parameters(values))
            return list(cursor.fetchall())
