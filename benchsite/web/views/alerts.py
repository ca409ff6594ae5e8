from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse

from benchsite.comparisons.explanation import explain
from benchsite.contract.queries import AlertSearch, ChangeFilter
from benchsite.projects.access import Right, is_outsider, may_read_logs
from benchsite.projects.models import Project
from benchsite.projects.names import public_name
from benchsite.regressions.alerts import queries, search
from benchsite.regressions.alerts.triage import SETTABLE_STATES, triage
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.reports.alerts import failure_messages, reproduction
from benchsite.results.models import Series, Testbed
from benchsite.results.search import find_testbeds
from benchsite.web.access import page_of, project_page, query_params
from benchsite.web.forms import report_errors
from benchsite.web.forms.triage import BulkTriageForm, TriageForm
from benchsite.web.investigations import inquiries, offered
from benchsite.web.views.benchmarks import Facet, facet
from benchsite.web.views.code import excerpt

ALERTS_PER_PAGE = 30
CHANGES_PER_PAGE = 25
MOST_CHARTS = 3
MOST_EVENTS = 50


@project_page(to_post=Right.MAINTAIN)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        form = BulkTriageForm(request.POST)
        if form.is_valid():
            _report(
                request,
                project,
                triage(project, form.cleaned_data["ids"], str(request.user), form.edits),
                form.edits,
            )
        report_errors(request, form)
        return redirect(request.get_full_path())
    query = query_params(request, AlertSearch)
    named = public_name if is_outsider(request.user, project) else str
    if "assignee" in query:
        query["assignee"] = named(query["assignee"])
    assignees = sorted(map(named, search.assignees(project)))
    kinds = [(queries.PROBLEM, "any problem"), *((kind, kind) for kind in Kind.values)]
    suites = Series.objects.filter(testbed__project=project).values_list("suite", flat=True).distinct()
    since = {"since": request.GET.get("since", "")}
    testbeds = find_testbeds(project, {})
    facets = [
        facet("kind", [], query)._replace(options=kinds),
        facet("state", queries.STATES, query),
        *_place_facets(testbeds, suites, query),
        facet("suspect", ["commit", "driver", "machine", "benchmark"], query),
        facet("assignee", assignees, query),
        facet("since", [], since)._replace(title="date"),
    ]
    page = page_of(request, queries.listed_alerts(project, query), ALERTS_PER_PAGE)
    context = {
        "query": query,
        "page": page,
        "alerts": queries.as_matched(page),
        "narrowing": urlencode(query_params(request, ChangeFilter)),
        "facets": [one for one in facets if one.options],
        "orders": [("rank", "Most important first"), ("newest", "Newest first")],
        "measured": bool(testbeds),
        "settable_states": SETTABLE_STATES,
    }
    return TemplateResponse(request, "web/alerts.html", context)


def _place_facets(
    testbeds: Iterable[Testbed], suites: Iterable[str], query: Mapping[str, object]
) -> list[Facet]:
    """The drop-downs that choose among changes, where there is a choice."""
    devices = [testbed.device for testbed in testbeds]
    values = {
        "suite": set(suites),
        "device": set(map(str, devices)),
        "machine": {device.machine.name for device in devices},
        **{name: set() for name in ("benchmark", "metric", "driver", "variant", "testbed", "ungrouped")},
    }
    return [facet(name, sorted(own), query) for name, own in values.items() if len(own) > 1 or name in query]


def _report(request: HttpRequest, project: Project, ids: list[int], edits: Mapping[str, str]) -> None:
    """Says what was set, and names the alerts whose results overrule the state that was asked for."""
    overruled = defaultdict(list)
    for one in project.alerts.filter(id__in=ids).order_by("id") if "state" in edits else ():
        if one.state != edits["state"]:
            overruled[one.state].append(str(one.id))
    counts = {name: len(ids) - sum(map(len, overruled.values())) * (name == "state") for name in edits}
    for name, text in edits.items():
        if counts[name]:
            messages.success(
                request, f"Set {name} to {text or 'nobody'} on {counts[name]} alert{pluralize(counts[name])}."
            )
    for state, own in overruled.items():
        subject = f"Alert {own[0]} is" if len(own) == 1 else f"Alerts {', '.join(own)} are"
        messages.warning(
            request, f"{subject} {state}, not {edits['state']}: only new results can change that."
        )


@project_page(to_post=Right.MAINTAIN)
def alert(request: HttpRequest, project: Project, alert_id: int) -> HttpResponse:
    if request.method == "POST":
        with transaction.atomic():
            # A colleague must not save between the form's check for conflicts and this save.
            project.lock()
            shown = queries.resolve(project, alert_id)
            form = TriageForm(request.POST, shown)
            if form.is_valid():
                _save(request, shown, form.edits)
                return redirect(shown)
    else:
        shown = queries.resolve(project, alert_id)
        form = TriageForm(None, shown)
        if shown.id != alert_id:
            return redirect(shown)
    changes, query = queries.changes_of(shown), query_params(request, ChangeFilter)
    reads_logs = may_read_logs(request.user, project)
    explanation = explain(shown, changes, reads_logs)
    matching = changes
    if found := search.match(project, query):
        ids = set(shown.changes.filter(found.changes).values_list("id", flat=True))
        matching = [change for change in changes if change.id in ids]
        queries.narrow(shown, found)
    page, charted = page_of(request, matching, CHANGES_PER_PAGE), _charted(shown, matching or changes)
    coded = [(change.series_id, change.series.label, answer) for change, answer in explanation.code.items()]
    series = [change.series for change in changes]
    context = {
        "alert": shown,
        "explanation": explanation,
        "code": excerpt(project, coded, reads_logs),
        "form": form,
        "query": query,
        "facets": _place_facets({one.testbed for one in series}, (one.suite for one in series), query),
        "page": page,
        "change_count": len(changes),
        "fixed_count": sum(bool(change.recovered_by_id) for change in matching),
        "failures": failure_messages([*page, *filter(None, [shown.title_change])]),
        "charted": charted,
        "commits": queries.commit_range(shown),
        "reproduce": reproduction(shown, reads_logs),
        "inquiries": inquiries(shown),
        "offered": offered(shown),
        "events": shown.events.order_by("-id")[: MOST_EVENTS + 1],
        "most_events": MOST_EVENTS,
    }
    return TemplateResponse(request, "web/alert.html", context)


def _save(request: HttpRequest, shown: Alert, edits: Mapping[str, str]) -> None:
    if not edits:
        messages.info(request, f"Nothing was changed. The alert is {shown.state}.")
        return
    triage(shown.project, [shown.id], str(request.user), edits)
    shown.refresh_from_db(fields=["triage"])
    if edits.get("state", shown.state) == shown.state:
        messages.success(request, "Saved.")
    else:
        messages.warning(request, f"Saved, but the alert is {shown.state}: only new results can change that.")


def _charted(shown: Alert, changes: list[Change]) -> list[Change]:
    """The change of the title, the one that gave the range, then the largest of other benchmarks."""
    ranked = sorted(
        changes, key=lambda one: (one.id != shown.title_change_id, one.id != shown.primary_change_id)
    )
    firsts: dict[str, Change] = {}
    for change in ranked:
        firsts.setdefault(change.series.benchmark, change)
    return list(firsts.values())[:MOST_CHARTS]
