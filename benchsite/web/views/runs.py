from typing import TypedDict

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from benchsite.contract.figures import scale
from benchsite.contract.queries import Id, RunFilter
from benchsite.deletion import actions
from benchsite.projects.access import Right, may_read_logs
from benchsite.projects.models import Project
from benchsite.reports.charts import sizes
from benchsite.reports.records import public_environment, public_result, result_reply
from benchsite.results import corrections, samples
from benchsite.results.models import Run
from benchsite.results.search import (
    MOST_WORDS,
    containing,
    find_runs,
    find_testbeds,
    notes_of,
    resolve_series,
    results_of,
)
from benchsite.web.access import page_of, project_page, query_params
from benchsite.web.forms import NoteForm, ValidityForm, refusals_on, report_errors
from benchsite.web.forms.corrections import CommitForm
from benchsite.web.views import benchmarks

RUNS_PER_PAGE = 50
RESULTS_PER_PAGE = 100


@project_page()
def runs(request: HttpRequest, project: Project) -> HttpResponse:
    query, testbeds = query_params(request, RunFilter), list(find_testbeds(project, {}))
    others = ("branch", "driver_version", "commit", "pull_request", "since", "until")
    context = {
        "page": page_of(request, find_runs(project, query).order_by("-started_at", "-id"), RUNS_PER_PAGE),
        "facets": [
            *benchmarks.testbed_facets(testbeds, query),
            benchmarks.facet("purpose", Run.Purpose.values, query),
            *(benchmarks.facet(name, [], query) for name in others if name in query),
        ],
        "measured": bool(testbeds),
    }
    return TemplateResponse(request, "web/runs.html", context)


class _RunView(TypedDict, total=False):
    series: Id
    param: str
    q: str


@project_page(to_post=Right.MAINTAIN)
def run(request: HttpRequest, project: Project, key: str) -> HttpResponse:
    shown, view = find_runs(project, {}).get(key=key), query_params(request, _RunView)
    corrects = "commit" in request.POST
    stored = {"commit": shown.commit.hash if shown.commit else ""}
    commit_form = CommitForm(request.POST if corrects else None, initial=stored)
    if commit_form.is_valid():
        with refusals_on(commit_form):
            _correct_commit(request, shown, commit_form.cleaned_data["commit"])
            return redirect(shown)
    form = ValidityForm(None if corrects else request.POST or None)
    if form.is_valid():
        if form.cleaned_data["invalid"] == shown.invalid:
            messages.warning(request, "Nothing was changed: meanwhile somebody has done the same.")
        else:
            corrections.set_validity(shown, **form.cleaned_data)
        return redirect(shown)
    results = results_of(shown)
    for word in view.get("q", "").split()[:MOST_WORDS]:
        results = results.filter(containing("series__label", word))
    reads_logs = may_read_logs(request.user, project)
    environment = shown.setup.environment if reads_logs else public_environment(shown.setup.environment)
    context = {
        "run": shown,
        "form": form,
        "commit_form": commit_form,
        "query": view,
        "page": page_of(request, results, RESULTS_PER_PAGE),
        "notes": shown.notes.order_by("id"),
        "attachments": shown.attachments.order_by("name") if reads_logs else None,
        "attachments_withheld": not reads_logs and shown.attachments.exists(),
        "facts": {
            "Environment": sorted(environment.items()),
            "Components": sorted(shown.setup.components.items()),
            "Telemetry": sorted(shown.telemetry.items()),
        },
    }
    if "series" in view:
        result = results_of(shown).get(series=resolve_series(project, view["series"]))
        reply, against = result_reply(result), sizes(shown, result.series, view.get("param"))
        shown_in = scale(reply.unit, reply.value)
        chart = {
            "samples": reply.samples,
            "unit": shown_in.unit,
            "factor": shown_in.factor,
            "better": reply.better,
            "value": reply.value,
            "sizes": against,
        }
        context |= {
            "result": reply if reads_logs else public_result(reply),
            "logs_withheld": not reads_logs and bool(reply.command or reply.log),
            "label": result.series.label,
            "result_scale": shown_in,
            "summary": samples.scaled_summary(reply.summary, shown_in.factor),
            "sizes": against,
            "chart": msgspec.to_builtins(chart),
        }
    return TemplateResponse(request, "web/run.html", context)


def _correct_commit(request: HttpRequest, shown: Run, spelling: str) -> None:
    commit = actions.correct_commit(shown.project, shown.key, spelling, str(request.user)).commit
    if commit is None or commit == shown.commit:
        messages.info(request, "Nothing was changed: the run has that commit already.")
    elif commit.time or commit.parent_id:
        messages.success(request, f"Moved this run to the commit {commit}.")
    else:
        messages.success(
            request,
            f"Moved this run to {commit}. The site has no date for that commit, so it goes by its runs.",
        )


@project_page(to_post=Right.MAINTAIN)
@require_POST
def add_note(request: HttpRequest, project: Project, key: str) -> HttpResponse:
    noted, form = project.runs.get(key=key), NoteForm(request.POST)
    if form.is_valid():
        noted.notes.create(author=str(request.user), **form.cleaned_data)
    report_errors(request, form)
    return redirect(noted)


@project_page(to_post=Right.MAINTAIN)
@require_POST
def delete_note(request: HttpRequest, project: Project, note_id: int) -> HttpResponse:
    note = notes_of(project).get(id=note_id)
    note.delete()
    return redirect(note.run)
