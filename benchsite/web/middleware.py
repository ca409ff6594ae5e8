import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import escape_uri_path

from benchsite.operations.metrics import UPLOAD_SECONDS
from benchsite.projects.attempts import address_of

log = logging.getLogger(__name__)
request_log = logging.getLogger("benchsite.requests")

Handler = Callable[[HttpRequest], HttpResponse]

_PROBES = ("healthz", "readyz", "metrics")
# Plotly sets styles inline, and draws its PNG download from a blob.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'"


def observe(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds, status = time.perf_counter() - started, response.status_code
        route = request.resolver_match and request.resolver_match.url_name
        if (request.method, route) == ("POST", "upload"):
            UPLOAD_SECONDS.labels(status).observe(seconds)
        if request_log.isEnabledFor(logging.INFO) and (route not in _PROBES or status != 200):
            # The query is left out, as that of a sign-on holds a credential.
            path, client = escape_uri_path(request.path), address_of(request.META)
            facts = {"method": request.method, "path": path, "status": status, "client": client}
            request_log.info(
                "%s %s %s", request.method, path, status, extra=facts | {"seconds": round(seconds, 4)}
            )
        return response

    return middleware


def assume_tls(get_response: Handler) -> Handler:
    """Unless the proxy says otherwise. One that says nothing would be redirected to itself for ever."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.BEHIND_TLS:
            request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return middleware


class DatabaseOutage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        log.warning("the database is busy or unreachable: %s", error)
        return _refusal("the database is busy or unreachable; try again", 503, {"Retry-After": "5"})


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    return middleware


def refuse_nul(get_response: Handler) -> Handler:
    """Refuses an address with a NUL, since PostgreSQL raises an error on being asked for one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "%00" in request.get_full_path():
            return _refusal("the address may not hold a NUL character", 400)
        return get_response(request)

    return middleware


def _refusal(cause: str, status: int, headers: dict[str, str] | None = None) -> HttpResponse:
    """An error in the API's form, since these middlewares guard the API too."""
    return JsonResponse({"error": cause, "field": None}, status=status, headers=headers)
