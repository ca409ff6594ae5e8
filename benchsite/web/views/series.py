from collections import defaultdict
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from benchsite.contract.queries import MOST_LINES
from benchsite.errors import InputError
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions.alerts import queries
from benchsite.regressions.rules import Rules
from benchsite.reports.timeline.points import named_line, page_address
from benchsite.results import corrections, trend
from benchsite.results.models import Series
from benchsite.results.search import ON_TREND, series_of
from benchsite.web.access import project_page
from benchsite.web.forms import CorrectionForm

MOST_CHANGES = 50
MOST_SUGGESTIONS = 24


class Drawn(NamedTuple):
    name: str
    series: Series
    trend: trend.Trend


@project_page(to_post=Right.MAINTAIN)
def series(request: HttpRequest, project: Project, series_id: int) -> HttpResponse:
    """The timeline page. It says which series to draw, and the chart itself comes from the API."""
    form = CorrectionForm(request.POST or None)
    if form.is_valid():
        corrections.correct_series(project, series_id, **form.cleaned_data)
        messages.success(request, "Saved. The history is being judged again.")
        return redirect(request.get_full_path())
    branch = request.GET.get("branch")
    names = [
        f"{series_id}@{branch}" if branch else str(series_id),
        *filter(None, request.GET.getlist("with")),
    ]
    if len(names := list(dict.fromkeys(names))) > MOST_LINES:
        raise InputError(f"a timeline takes up to {MOST_LINES} lines", "with")
    lines = [Drawn(name, *named_line(project, name)) for name in names]
    first = lines[0]
    suggestions = _suggestions(project, lines)[:MOST_SUGGESTIONS] if len(lines) < MOST_LINES else []
    changes = list(queries.changes_along(first.series, first.trend).reverse()[: MOST_CHANGES + 1])
    context = {
        "series": first.series,
        "branch": first.trend.branch,
        "chart": {"lines": names, "full": len(names) == MOST_LINES},
        "lines": [(line, _address(project, [name for name in names if name != line.name])) for line in lines],
        "suggestions": [(title, _address(project, [*names, name])) for name, title in suggestions],
        "with_all": _address(project, [*names, *(name for name, _ in suggestions)][:MOST_LINES]),
        "changes": changes[:MOST_CHANGES],
        "has_older_changes": len(changes) > MOST_CHANGES,
        "threshold": Rules(project).of(first.series),
        "dashboards": project.dashboards.values_list("name", flat=True).order_by("name"),
        "downloads": _downloads(lines),
        "api_query": urlencode({"line": names}, doseq=True),
    }
    return TemplateResponse(request, "web/series.html", context)


def _downloads(lines: list[Drawn]) -> list[tuple[str, str]]:
    """A query for each branch that is drawn, as one export follows one branch."""
    ids = defaultdict(list)
    for line in lines:
        ids[line.trend.branch.name].append(line.series.id)
    return [(name, urlencode({"series": listed, "branch": name}, doseq=True)) for name, listed in ids.items()]


def _suggestions(project: Project, lines: list[Drawn]) -> list[tuple[str, str]]:
    """The same case on the trends of other testbeds, and this series on other branches."""
    first, drawn = lines[0].series, {(line.series.id, line.trend.branch.id) for line in lines}
    same_case = (
        series_of(project)
        .filter(ON_TREND, case=first.case, archived=False)
        .exclude(id__in=[one for one, _ in drawn])
    )
    return [
        *sorted(((str(other.id), str(other.testbed)) for other in same_case), key=lambda pair: pair[1]),
        *(
            (f"{first.id}@{one}", f"branch {one}")
            for one in trend.branches_of(first)
            if (first.id, one.id) not in drawn
        ),
    ]


def _address(project: Project, names: list[str]) -> str:
    return page_address(project, names) if names else ""
