"""What load balancers and monitoring ask."""

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST

from benchsite.operations.metrics import exposition, seconds_since_sweep
from benchsite.projects import attempts
from benchsite.projects.models import Project
from benchsite.storage import schema

_SWEEPS_STOPPED_SECONDS = 60
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Uploads need the database and nothing else."""
    try:
        Project.objects.exists()
    except DatabaseError:
        return HttpResponse("the database is not ready\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    """Stalled workers are told of, but are no reason to turn uploads away."""
    try:
        if schema.applied() != schema.known():
            return JsonResponse({"ready": False, "database": "not migrated to this release"}, status=503)
        working = seconds_since_sweep() < _SWEEPS_STOPPED_SECONDS
    except DatabaseError:
        return JsonResponse({"ready": False, "database": "unreachable"}, status=503)
    return JsonResponse({"ready": True, "database": "ok", "workers": "ok" if working else "stalled"})


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    given = request.headers.get("Authorization", "")
    if request.user.is_superuser or (
        settings.METRICS_TOKEN and constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}")
    ):
        return HttpResponse(exposition(), CONTENT_TYPE_LATEST)
    try:
        attempts.count_bad_token(attempts.address_of(request.META))
    except attempts.TooManyAttemptsError as error:
        return HttpResponse(
            f"{error}\n", "text/plain", 429, headers=_CHALLENGE | {"Retry-After": str(error.seconds)}
        )
    advice = "set BENCHSITE_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`\n"
    return HttpResponse(advice, "text/plain", 401, headers=_CHALLENGE)
