"""Request and response bodies: JSON through msgspec, within the size limit."""

import gzip
import zlib
from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from rest_framework import status
from rest_framework.exceptions import APIException
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from benchsite import runs
from benchsite.runs import limits


class TooLarge(APIException):
    status_code = status.HTTP_413_REQUEST_ENTITY_TOO_LARGE
    default_detail = f"the body is larger than {limits.BODY_BYTES // 2**20} MiB"


def read_body(request: Request) -> bytes:
    if request.stream is None:
        raise runs.DocumentError("the body is empty, or was sent without a Content-Length")
    if int(request.headers["Content-Length"]) > limits.BODY_BYTES:
        raise TooLarge
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise runs.DocumentError("only gzip is understood", "Content-Encoding")
    stream = gzip.GzipFile(fileobj=request.stream, mode="rb") if encoding == "gzip" else request.stream
    try:
        body: bytes = stream.read(limits.BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise runs.DocumentError(f"the body cannot be read: {error}") from None
    if len(body) > limits.BODY_BYTES:
        raise TooLarge
    return body


class ObjectParser(BaseParser):
    """Whatever the Content-Type says, since `curl -d` labels JSON as a form."""

    media_type = "*/*"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        assert parser_context
        return runs.decode(read_body(parser_context["request"]), dict[str, Any])


class FirstChoice(DefaultContentNegotiation):
    """Each route has one format, so `Accept` and `?format=` decide nothing."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        # DRF wraps text in subclasses of str, which msgspec does not know.
        return b"" if data is None else msgspec.json.encode(data, enc_hook=str)
