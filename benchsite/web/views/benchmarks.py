from django.core.paginator import Page
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from benchsite.contract.queries import SeriesSearch
from benchsite.projects.models import Project
from benchsite.regressions.alerts.queries import listed_series
from benchsite.results.models import Series
from benchsite.results.search import find_testbeds
from benchsite.storage import bulk, fast_reads
from benchsite.web import facets
from benchsite.web.access import page_of, params, project_page

PER_PAGE = 48
ORDERS = [
    ("name", "By name"),
    ("worse", "Got worse first"),
    ("better", "Got better first"),
    ("noise", "Noisiest first"),
]


@project_page()
def benchmarks(request: HttpRequest, project: Project) -> HttpResponse:
    query = params(request, SeriesSearch)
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
            *(facets.facet(name, [], query) for name in ("benchmark", "metric") if name in query),
            *facets.testbed_facets(list(testbeds.values()), query),
            *facets.param_facets(one_of_each, query.get("param", [])),
        ],
        "orders": ORDERS,
        "measured": bool(testbeds),
    }
    return TemplateResponse(request, "web/benchmarks.html", context)
