"""A project's series, their timelines, and its runs."""

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions import queries
from benchsite.results import corrections, trend
from benchsite.results.search import resolve_series, results_of, search_series
from benchsite.web import timeline
from benchsite.web.access import project_page
from benchsite.web.forms import ValidityForm

SERIES_PER_PAGE = 50
RESULTS_PER_PAGE = 200
TOP_ALERTS = 5


@project_page()
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    words = request.GET.get("q", "")
    found = search_series(project, words).order_by("label", "id")
    attention = queries.listed_alerts(project).filter(id__in=queries.needing_attention())
    context = {
        "words": words,
        "page": Paginator(found, SERIES_PER_PAGE).get_page(request.GET.get("page")),
        "alerts": [] if words else attention.order_by(*queries.BY_RANK)[:TOP_ALERTS],
        "base_url": settings.BASE_URL,
    }
    return TemplateResponse(request, "web/overview.html", context)


@project_page()
def series(request: HttpRequest, project: Project, series_id: int) -> HttpResponse:
    shown = resolve_series(project, series_id)
    line = trend.chosen_trend(project, shown, request.GET.get("branch", ""))
    before = project.runs.get(key=request.GET["before"]) if request.GET.get("before") else None
    chart = timeline.chart_data(project, shown, line, before=before)
    context = {
        "series": shown,
        "branch": line.branch,
        "branches": trend.branches_of(shown),
        "chart": chart,
        "older": chart["points"][0]["run"] if len(chart["points"]) == timeline.MOST_POINTS else None,
        "changes": queries.changes_along(shown, line).reverse(),
    }
    return TemplateResponse(request, "web/series.html", context)


@project_page(to_post=Right.MAINTAIN)
def run(request: HttpRequest, project: Project, key: str) -> HttpResponse:
    shown = project.runs.select_related("testbed__device__machine", "setup", "commit", "branch").get(key=key)
    form = ValidityForm(request.POST or None)
    if form.is_valid():
        corrections.set_validity(shown, **form.cleaned_data)
        return redirect(shown)
    context = {
        "run": shown,
        "form": form,
        "page": Paginator(results_of(shown), RESULTS_PER_PAGE).get_page(request.GET.get("page")),
        "facts": {
            "Environment": sorted(shown.setup.environment.items()),
            "Components": sorted(shown.setup.components.items()),
            "Telemetry": sorted(shown.telemetry.items()),
        },
    }
    return TemplateResponse(request, "web/run.html", context)
