"""Pages that belong to no project."""

import gzip
from functools import cache
from importlib.resources import files

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.vary import vary_on_headers

from benchsite.projects.access import visible_projects
from benchsite.regressions.alerts.queries import needing_attention
from benchsite.web.forms.settings import NewProjectForm


def projects(request: HttpRequest) -> HttpResponse:
    visible = list(visible_projects(request.user).annotate(last_run_at=Max("testbeds__device__last_run_at")))
    attention = list(needing_attention().filter(project__in=visible).values_list("project", flat=True))
    rows = [(project, attention.count(project.id)) for project in sorted(visible, key=lambda one: one.slug)]
    return TemplateResponse(request, "web/projects.html", {"rows": rows})


@login_required
def new_project(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(form.save())
    return TemplateResponse(request, "web/new_project.html", {"form": form})


@cache
def _plotly_gzipped() -> bytes:
    return gzip.compress((files("plotly") / "package_data" / "plotly.min.js").read_bytes(), compresslevel=6)


@cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)
@vary_on_headers("Accept-Encoding")
def plotly_js(request: HttpRequest, version: str) -> HttpResponse:
    """From the installed wheel, because labs are often offline. The version in the address renews caches."""
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(_plotly_gzipped(), "text/javascript", headers={"Content-Encoding": "gzip"})
    return HttpResponse(gzip.decompress(_plotly_gzipped()), "text/javascript")
