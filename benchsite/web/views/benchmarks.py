"""The list of series, with the drop-down filters above it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from benchsite.contract.queries import SeriesSearch
from benchsite.projects.models import Project
from benchsite.regressions.alerts.queries import listed_series
from benchsite.reports.charts import size_of
from benchsite.results.models import Series, Testbed
from benchsite.results.search import find_testbeds
from benchsite.storage import bulk, fast_reads
from benchsite.web.access import page_of, project_page, query_params

PER_PAGE = 48
ORDERS = [
    ("name", "By name"),
    ("worse", "Got worse first"),
    ("better", "Got better first"),
    ("noise", "Noisiest first"),
]

_MOST_PARAMS = 6
_MOST_VALUES = 60


@project_page()
def benchmarks(request: HttpRequest, project: Project) -> HttpResponse:
    query = query_params(request, SeriesSearch)
    # Reading every label is the costly part, so it is done once for the count, the page and the facets.
    found = list(
        fast_reads.raw_rows(listed_series(project, query, default_order="name").values_list("id", "case"))
    )
    page = page_of(request, [series_id for series_id, _ in found], PER_PAGE)
    shown = Series.objects.filter(id__in=page).select_related("summary").in_bulk()
    testbeds = find_testbeds(project, {}).in_bulk()
    for series in shown.values():
        series.testbed = testbeds[series.testbed_id]
    one_of_each = Series.objects.filter(id__in=bulk.among({case: one for one, case in found}.values()))
    context = {
        "query": query,
        "page": Page([shown[one] for one in page if one in shown], page.number, page.paginator),
        "facets": [
            *(facet(name, [], query) for name in ("benchmark", "metric") if name in query),
            *testbed_facets(list(testbeds.values()), query),
            *param_facets(one_of_each, query.get("param", [])),
        ],
        "orders": ORDERS,
        "measured": bool(testbeds),
    }
    return TemplateResponse(request, "web/benchmarks.html", context)


class Facet(NamedTuple):
    name: str
    title: str
    options: Sequence[tuple[str, str]]
    chosen: str


def facet(name: str, values: Iterable[str], params: Mapping[str, object]) -> Facet:
    """One drop-down filter. It always offers the chosen value, so that the choice can be taken back."""
    chosen = str(params.get(name, ""))
    options = [(value, value) for value in dict.fromkeys([*values, chosen]) if value]
    return Facet(name, name.replace("_", " "), options, chosen)


def testbed_facets(testbeds: Sequence[Testbed], params: Mapping[str, object]) -> list[Facet]:
    values = {
        "machine": {one.device.machine.name for one in testbeds},
        "device": {str(one.device) for one in testbeds},
        "driver": {one.driver for one in testbeds},
        "variant": {one.variant for one in testbeds},
    }
    facets = [
        facet(name, sorted(known), params)
        for name, known in values.items()
        if len(known) > 1 or name in params
    ]
    if "testbed" not in params:
        return facets
    chosen = str(params["testbed"])
    labels = {chosen: chosen} | {str(one.id): str(one) for one in testbeds}
    return [Facet("testbed", "testbed", sorted(labels.items(), key=lambda pair: pair[1]), chosen), *facets]


def param_facets(series: QuerySet[Series], chosen: Sequence[str]) -> list[Facet]:
    """The params that tell most of these series apart."""
    seen = defaultdict(list)
    for params in series.order_by().values_list("params", flat=True).distinct():
        for name, value in params.items():
            seen[name].append(value)
    fixed = [pair.partition("=") for pair in dict.fromkeys(chosen)]
    facets = [Facet("param", name, [(f"{name}={value}",) * 2], f"{name}={value}") for name, _, value in fixed]
    varied = (name for name, values in seen.items() if 1 < len(set(values)) <= _MOST_VALUES)
    for name in sorted(varied, key=lambda name: (-len(seen[name]), name))[:_MOST_PARAMS]:
        values = sorted(set(seen[name]), key=lambda value: (size_of(value) or 0, value))
        facets.append(Facet("param", name, [(f"{name}={value}",) * 2 for value in values], ""))
    return facets
