from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions import queries
from benchsite.regressions.models import Alert, Kind
from benchsite.regressions.triage import SETTABLE_STATES, triage
from benchsite.results import trend
from benchsite.web import timeline
from benchsite.web.access import project_page
from benchsite.web.forms import BulkTriageForm, TriageForm

ALERTS_PER_PAGE = 50
CHANGES_PER_PAGE = 50
# The chart on an alert's page shows this many runs after its step, and up to as many before.
RUNS_AROUND = 60


@project_page(to_post=Right.MAINTAIN)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        form = BulkTriageForm(request.POST, list(project.alerts.values_list("id", flat=True)))
        if form.is_valid():
            state = form.cleaned_data["state"]
            ids = triage(project, form.cleaned_data["ids"], str(request.user), {"state": state})
            messages.success(request, f"Marked {len(ids)} as {state}.")
        for errors in form.errors.values():
            messages.error(request, str(errors[0]))
        return redirect(request.get_full_path())
    kind, state = request.GET.get("kind", ""), request.GET.get("state", "")
    found = queries.listed_alerts(project, kind, state).order_by(*queries.BY_RANK)
    context = {
        "page": Paginator(found, ALERTS_PER_PAGE).get_page(request.GET.get("page")),
        "filters": [("kind", kind, Kind.values), ("state", state, queries.STATES)],
        "filtered": bool(kind or state),
        "settable_states": SETTABLE_STATES,
    }
    return TemplateResponse(request, "web/alerts.html", context)


@project_page(to_post=Right.MAINTAIN)
def alert(request: HttpRequest, project: Project, alert_id: int) -> HttpResponse:
    shown = queries.resolve(project, alert_id)
    said = {name: getattr(shown, name) for name in Alert.TRIAGE_FIELDS} | {"state": shown.triage or "open"}
    form = TriageForm(request.POST or None, initial=said)
    if form.is_valid():
        triage(project, [shown.id], str(request.user), form.cleaned_data)
    if form.is_valid() or shown.id != alert_id:
        return redirect(shown)
    context = {
        "alert": shown,
        "form": form,
        "page": Paginator(queries.changes_of(shown), CHANGES_PER_PAGE).get_page(request.GET.get("page")),
        "commits": queries.commit_range(shown),
        "events": shown.events.order_by("-id"),
        "chart": _chart(project, shown),
    }
    return TemplateResponse(request, "web/alert.html", context)


def _chart(project: Project, shown: Alert) -> dict[str, object] | None:
    if (change := shown.headliner) is None:
        return None
    line = trend.Trend.of(change.branch)
    later = line.runs().filter(trend.not_earlier_than(change.first_bad), results__series=change.series)
    cut = later.order_by(*trend.OLDEST_FIRST)[RUNS_AROUND:].first()
    return timeline.chart_data(project, change.series, line, 2 * RUNS_AROUND, before=cut)
