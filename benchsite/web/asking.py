"""What a page's address asks for."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from benchsite.contract.query_strings import read_query

T = TypeVar("T")


def asked(request: HttpRequest, shape: type[T]) -> T:
    return read_query(request.GET.lists(), shape, strict=False)


def page_of(request: HttpRequest, rows: Sequence[T] | QuerySet[Any, T], size: int) -> Page[T]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
