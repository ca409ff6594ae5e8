from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView
from benchsite.api.schema import route
from benchsite.contract.charts import Sizes, Timeline
from benchsite.contract.queries import SizesQuery, TimelineQuery
from benchsite.projects.access import Right
from benchsite.reports.sizes import sizes
from benchsite.reports.timeline import timeline
from benchsite.results.search import resolve_series


class Timelines(ProjectView):
    needs = {"GET": Right.READ}

    @route("Read series with their levels, marks and notes, thinned", query=TimelineQuery, reply=Timeline)
    def get(self, request: Request, slug: str) -> Response:
        return Response(timeline(self.project, self.params(TimelineQuery)))


class RunSizes(ProjectView):
    needs = {"GET": Right.READ}

    @route("Read a run's results of one benchmark against a size", query=SizesQuery, reply=Sizes)
    def get(self, request: Request, slug: str, key: str) -> Response:
        params = self.params(SizesQuery)
        series = resolve_series(self.project, params["series"])
        return Response(sizes(self.project.runs.get(key=key), series, params.get("param")))
