from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import MOST_PER_PAGE, ProjectView, Strict
from benchsite.projects.access import Right
from benchsite.results import corrections, trend
from benchsite.results.models import Series
from benchsite.results.search import resolve_series, search_series


def _series_json(series: Series) -> dict[str, Any]:
    testbed = series.testbed
    return {
        "id": series.id,
        "benchmark": series.benchmark,
        "params": series.params,
        "metric": series.metric,
        "unit": series.unit,
        "better": series.better or None,
        "machine": testbed.device.machine.name,
        "device": testbed.device.key,
        "device_model": testbed.device.model,
        "driver": testbed.driver,
        "variant": testbed.variant,
        "archived": series.archived,
        "advice": testbed.advice or None,
    }


class SeriesList(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        archived = self.query("archived", serializers.BooleanField(required=False), False)
        found = search_series(self.project, request.query_params.get("q", ""), archived)
        if benchmark := request.query_params.get("benchmark"):
            found = found.filter(benchmark=benchmark)
        return self.page(found, ["id"], _series_json)


class Correction(Strict):
    better = serializers.ChoiceField(Series.Better.values, required=False)
    archived = serializers.BooleanField(required=False)


class OneSeries(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    def get(self, request: Request, slug: str, series_id: int) -> Response:
        return Response(_series_json(resolve_series(self.project, series_id)))

    def patch(self, request: Request, slug: str, series_id: int) -> Response:
        series = corrections.correct_series(self.project, series_id, **self.valid(Correction))
        return Response(_series_json(series))


class Points(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str, series_id: int) -> Response:
        series = resolve_series(self.project, series_id)
        line = trend.chosen_trend(self.project, series, request.query_params.get("branch", ""))
        before = request.query_params.get("before")
        limit = self.limit(MOST_PER_PAGE)
        points = trend.points(series, line, limit + 1, self.project.runs.get(key=before) if before else None)
        shown = points[-limit:]
        return Response(
            {
                "branch": line.branch.name,
                "results": [point._asdict() for point in shown],
                "next": self.link("before", shown[0].run) if len(points) > limit else None,
            }
        )
