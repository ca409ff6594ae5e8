from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypedDict, cast, get_args

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import Truncator

from benchsite.comparisons.matrix import matrix
from benchsite.comparisons.report import comparison
from benchsite.comparisons.sides.drivers import in_order
from benchsite.contract import figures
from benchsite.contract.comparisons import ComparedRow, Comparison, speed, to_explain
from benchsite.contract.markdown import comparison_markdown
from benchsite.contract.queries import Id, MatrixQuery, Sided, Sides, TestbedFilter, Verdict
from benchsite.errors import InputError
from benchsite.projects.access import may_read_logs
from benchsite.projects.models import Project
from benchsite.results import pairings, trend
from benchsite.results.commits import tags
from benchsite.results.models import Commit, Pairing, Run, Series, Setup, Testbed
from benchsite.results.search import find_runs, find_testbeds
from benchsite.results.setups import is_known
from benchsite.storage import bulk
from benchsite.web.access import page_of, project_page, query_params
from benchsite.web.views.benchmarks import Facet, facet, testbed_facets
from benchsite.web.views.code import excerpt

ROWS_PER_PAGE = 50
MOST_CHOICES = 40
MOST_CHARTED = 1500
_NAME_FIELDS = "project", "key", "started_at", "commit__hash", "commit__subject", "setup__driver_version"


class _View(TestbedFilter, total=False):
    by: Sides
    verdict: list[Verdict]
    suite: str
    metric: str
    q: str
    series: Id


@project_page()
def compare(request: HttpRequest, project: Project) -> HttpResponse:
    view = query_params(request, _View)
    by = view.get("by", "run")
    choices = choices_of(project, by)
    facets = case_facets(project, view)
    if by in ("commit", "driver"):
        facets += testbed_facets(list(find_testbeds(project, {})), view)
    origin = (
        Series.objects.filter(testbed__project=project, id=view["series"]).first()
        if "series" in view
        else None
    )
    context: dict[str, object] = {
        "by": by,
        "kinds": get_args(Sides),
        "choices": choices,
        "facets": facets,
        "origin": origin,
        "words": view.get("q", ""),
    }
    if not request.GET.get("head"):
        # The newest commit is a better offer than the newest tag, which may not have been measured.
        offered = choices[min(project.tags.count(), MOST_CHOICES) :] if by == "commit" else choices
        head, base, *_ = [*(value for value, _ in offered), "", ""]
        context |= {"head": head, "base": "" if by in ("run", "commit", "pairing") else base}
        return TemplateResponse(request, "web/compare.html", context)
    query = query_params(request, Sided)
    context |= {"head": query["head"], "base": query.get("base", "")}
    reads_logs = may_read_logs(request.user, project)
    try:
        compared = comparison(project, query, reads_logs)
    except (ObjectDoesNotExist, InputError) as error:
        status = 400 if isinstance(error, InputError) else 404
        return TemplateResponse(request, "web/compare.html", context | {"problem": str(error)}, status=status)
    chosen, words = view.get("verdict"), view.get("q", "").strip()
    shown, folded = [], Counter[str]()
    for row in (row for row in compared.results if not words or row.matches(words)):
        telling = words or row.prominent or (row.paired and row.verdict == "unsure")
        if row.verdict in chosen if chosen else telling:
            shown.append(row)
        else:
            folded[row.verdict] += 1
    coded = [(row.series, row.label, row.code) for row in to_explain(compared.results)[0] if row.code]
    context |= {
        "comparison": compared,
        "chosen": chosen,
        "runs": _runs_named(project, compared),
        "speeds": _speeds(compared),
        "origin_rows": [row for row in compared.results if origin and row.label == origin.label],
        "kept": [
            (name, value)
            for name, values in request.GET.lists()
            for value in values
            if name not in ("q", "page")
        ],
        "paired": any(row.paired for row in compared.results),
        "shows_pairs": any(row.paired for row in shown),
        "folded": dict(folded),
        "page": page_of(request, shown, ROWS_PER_PAGE),
        "markdown": comparison_markdown(compared),
        "profiled": any(row.profile for row in compared.results),
        "chart": _chart(compared),
        "code": excerpt(project, coded, reads_logs),
    }
    return TemplateResponse(request, "web/compare.html", context)


def case_facets(project: Project, params: Mapping[str, object]) -> list[Facet]:
    """The filters by suite and by metric, where the project has more than one to choose from."""
    known = (
        Series.objects.filter(testbed__project=project, archived=False)
        .values_list("suite", "metric")
        .distinct()
    )
    suites, metrics = ({row[column] for row in known} for column in (0, 1))
    return [
        facet(name, sorted(values, key=str.casefold), params)
        for name, values in (("suite", suites), ("metric", metrics))
        if len(values) > 1 or name in params
    ]


def _speeds(compared: Comparison) -> list[tuple[str, str]]:
    """The overall speed-up, and then each suite's if there are several, slowest first."""
    if compared.speedup is None:
        return []
    suites = sorted(compared.suites, key=lambda one: one.speedup) if len(compared.suites) > 1 else []
    return [("", speed(compared.speedup)), *((one.suite, speed(one.speedup)) for one in suites)]


def _runs_named(project: Project, compared: Comparison) -> dict[str, str]:
    """What people know each of the compared runs by, under its id."""
    keys = [key for pair in compared.pairs for key in (*pair.base, *pair.head)]
    runs = project.runs.filter(key__in=bulk.among(keys)).select_related("commit", "setup")
    return {run.key: _run_name(run) for run in runs.only(*_NAME_FIELDS)}


def _run_name(run: Run) -> str:
    commit = f"{run.commit} {Truncator(run.commit.subject).chars(60)}".strip() if run.commit else ""
    version = f"driver {run.setup.driver_version}" * is_known(run.setup.driver_version)
    return " · ".join(filter(None, (f"{run.started_at:%Y-%m-%d %H:%M}", commit, version)))


def choices_of(project: Project, by: Sides) -> list[tuple[str, str]]:
    """What each side may be, newest first."""
    if by == "pairing":
        newest = (
            pairings.valid()
            .filter(project=project)
            .select_related("base__commit", "base__testbed", "head__commit", "head__testbed")
        )
        return list({one.key: _sides_named(one) for one in newest.order_by("-id")[:MOST_CHOICES]}.items())
    if by == "device":
        return [(str(one.id), str(one)) for one in find_testbeds(project, {})]
    if by == "driver":
        used = (
            Setup.objects.filter(project=project)
            .values("driver_version")
            .annotate(first=Min("runs__started_at"))
        )
        recent = used.order_by("-first").values_list("driver_version", flat=True)[: 5 * MOST_CHOICES]
        ordered = in_order(list(filter(is_known, recent))[::-1])
        return [(version, version) for version in reversed(ordered)]
    if by == "commit":
        measured = Commit.objects.filter(project=project).exclude(first_run_at=None).order_by("-position")
        named = [
            (tag.name, f"{tag.commit} {tag.commit.subject}")
            for tag in tags.newest_first(project)[:MOST_CHOICES]
        ]
        return named + [
            (commit.hash, f"{commit.time or commit.first_run_at:%Y-%m-%d} {commit.subject}")
            for commit in measured[:MOST_CHOICES]
        ]
    runs = find_runs(project, {}).order_by("-started_at")[:MOST_CHOICES]
    return [(run.key, f"{_run_name(run)} · {run.testbed}") for run in runs]


def _sides_named(pairing: Pairing) -> str:
    base, head = pairing.base, pairing.head
    assert base
    names = (
        run.commit if base.commit != head.commit else run.testbed.variant or run.testbed.driver
        for run in (head, base)
    )
    return f"{head.started_at:%Y-%m-%d %H:%M} {' against '.join(map(str, names))}"


def _chart(compared: Comparison) -> list[dict[str, object]]:
    def shown(row: ComparedRow) -> dict[str, object]:
        return {
            name: getattr(row, name)
            for name in ("series", "label", "where", "better", "percent", "interval", "verdict")
        }

    judged = [row for row in compared.results if row.percent is not None and row.percent > -100]
    return list(map(shown, sorted(judged, key=lambda row: -figures.magnitude(row.percent))[:MOST_CHARTED]))


class _MatrixView(TypedDict, total=False):
    testbed: Id
    baseline: str
    suite: str
    metric: str
    q: str


def _most_telling(project: Project, testbeds: Sequence[Testbed]) -> Testbed:
    """The first testbed that has a trend, preferring one in use, and then one that has seen an upgrade."""
    runs = trend.analysable_runs().filter(project=project).values_list("testbed")
    versions = dict(runs.annotate(versions=Count("setup__driver_version", distinct=True)))
    return min(
        testbeds,
        key=lambda one: (one.id not in versions, one.device.machine.retired, versions.get(one.id, 0) < 2),
    )


@project_page()
def drivers(request: HttpRequest, project: Project) -> HttpResponse:
    testbeds = list(find_testbeds(project, {}))
    if not testbeds:
        return TemplateResponse(request, "web/drivers.html", {})
    view = query_params(request, _MatrixView)
    chosen = view["testbed"] if "testbed" in view else _most_telling(project, testbeds).id
    query = cast(MatrixQuery, {**view, "testbed": chosen, "baseline": ""})
    try:
        table = matrix(project, query | {"baseline": view.get("baseline", "")})
    except InputError:
        # The form keeps its baseline when another testbed is chosen, which may never have run that version.
        table = matrix(project, query)
    testbed = next(one for one in testbeds if one.id == table.testbed)
    installs = [one for one in testbeds if one.device_id == testbed.device_id]
    context = {
        "testbeds": testbeds,
        "testbed": testbed,
        "installs": installs,
        "other_install": next((one for one in installs if one != testbed), None),
        "query": view,
        "facets": case_facets(project, view),
        "narrowed": any(name in view for name in ("q", "suite", "metric")),
        "matrix": table,
        "newest": table.columns[-1] if table.columns else None,
        "page": page_of(request, table.results, ROWS_PER_PAGE),
    }
    return TemplateResponse(request, "web/drivers.html", context)
