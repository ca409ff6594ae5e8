from functools import cache

import msgspec
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator


@cache
def _encoded() -> bytes:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return msgspec.json.encode(schema, enc_hook=str)


@require_safe
def document(request: HttpRequest) -> HttpResponse:
    """Open to anyone: it describes the routes, and no project."""
    return HttpResponse(_encoded(), "application/json")
