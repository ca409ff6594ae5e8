from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from benchsite.contract.queries import SeriesSearch
from benchsite.projects.models import Project
from benchsite.regressions.queries import listed_series
from benchsite.results.search import find_series, find_testbeds
from benchsite.web import facets
from benchsite.web.access import project_page
from benchsite.web.asking import asked, page_of

PER_PAGE = 48
ORDERS = [
    ("name", "By name"),
    ("worse", "Got worse first"),
    ("better", "Got better first"),
    ("noise", "Noisiest first"),
]


@project_page()
def benchmarks(request: HttpRequest, project: Project) -> HttpResponse:
    query = asked(request, SeriesSearch)
    testbeds = list(find_testbeds(project, {}))
    context = {
        "query": query,
        "page": page_of(request, listed_series(project, query, default_order="name"), PER_PAGE),
        "facets": [
            *(facets.facet(name, [], query) for name in ("benchmark", "metric") if name in query),
            *facets.testbed_facets(testbeds, query),
            *facets.param_facets(find_series(project, query), query.get("param", [])),
        ],
        "orders": ORDERS,
        "measured": bool(testbeds),
    }
    return TemplateResponse(request, "web/benchmarks.html", context)
