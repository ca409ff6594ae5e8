"""From a query string to one of the types in `queries`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from benchsite.runs.codec import DocumentError, located

T = TypeVar("T")


def read_query(given: Iterable[tuple[str, list[str]]], shape: type[T], *, strict: bool) -> T:
    """An empty parameter counts as absent, since forms send those. `strict` refuses unknown ones."""
    kinds, asked = _kinds(cast(Any, shape)), {}
    for name, spellings in given:
        if name not in kinds and strict:
            raise DocumentError(f"unknown parameter; expected {', '.join(kinds) or 'none'}", name[:100])
        if name in kinds and (texts := [text for text in spellings if text]):
            asked[name] = _value(name, texts, kinds[name])
    try:
        return msgspec.convert(asked, shape, strict=False)
    except msgspec.ValidationError as error:
        problem = located(error)
        raise DocumentError(_plainly(problem.cause, kinds.get(problem.field)), problem.field) from None


@cache
def _kinds(shape: Any) -> dict[str, inspect.Type]:
    described = inspect.type_info(shape)
    assert isinstance(described, inspect.TypedDictType)
    return {
        field.name: field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        for field in described.fields
    }


def _value(name: str, texts: list[str], kind: inspect.Type) -> object:
    if isinstance(kind, inspect.ListType):
        numbers = isinstance(kind.item_type, inspect.IntType)
        return ",".join(texts).split(",") if numbers else texts
    if len(set(texts)) > 1:
        raise DocumentError("it may be given only once", name)
    return _moment(name, texts[0]) if isinstance(kind, inspect.DateTimeType) else texts[0]


def _moment(name: str, text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise DocumentError("expected 2026-03-09 or 2026-03-09T01:30:00Z, with any + as %2B", name) from None


def _plainly(cause: str, kind: inspect.Type | None) -> str:
    if cause.startswith("Object missing"):
        return "this parameter is required"
    if isinstance(kind, inspect.LiteralType):
        return f"expected one of {', '.join(map(str, kind.values))}"
    return cause.removesuffix(", got `str`")
