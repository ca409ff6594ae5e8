from itertools import islice

from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict, bad_cursor
from benchsite.api.schema import route
from benchsite.contract import results as contract
from benchsite.contract.queries import MOST_PER_PAGE, HistoryPage, PointFilter, PointPage, SeriesPage
from benchsite.projects.access import Right
from benchsite.regressions.alerts.queries import listed_series
from benchsite.reports.export import Export, Resume
from benchsite.reports.records import series_reply
from benchsite.results import corrections, trend
from benchsite.results.models import Run, Series
from benchsite.results.search import in_history, resolve_series


class SeriesList(ProjectView):
    needs = {"GET": Right.READ}

    @route("List series", query=SeriesPage, reply=contract.Page[contract.Series])
    def get(self, request: Request, slug: str) -> Response:
        params = self.params(SeriesPage)
        return self.page(listed_series(self.project, params), params, series_reply)


class Correction(Strict):
    better = serializers.ChoiceField(Series.Better.values, required=False)
    archived = serializers.BooleanField(required=False)


class OneSeries(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    @route("Read a series. A merged one's id stands for the one it joined", reply=contract.Series)
    def get(self, request: Request, slug: str, series_id: int) -> Response:
        return Response(series_reply(resolve_series(self.project, series_id)))

    @route("Correct a series' direction, or archive it", body=Correction, reply=contract.Series)
    def patch(self, request: Request, slug: str, series_id: int) -> Response:
        series = corrections.correct_series(self.project, series_id, **self.valid(Correction))
        return Response(series_reply(series))


class Points(ProjectView):
    needs = {"GET": Right.READ}

    @route(
        "Read a series' newest points. `next` goes back in time",
        query=HistoryPage,
        reply=contract.SeriesPoints,
    )
    def get(self, request: Request, slug: str, series_id: int) -> Response:
        series, params = resolve_series(self.project, series_id), self.params(HistoryPage)
        chosen_trend = trend.chosen_trend(self.project, series, params.get("branch", ""))
        chosen, limit = in_history(self.project, params), params.get("limit", MOST_PER_PAGE)
        if "before" in params:
            chosen &= trend.earlier_than(self.project.runs.get(key=params["before"]))
        points = trend.points(series, chosen_trend, limit + 1, chosen)
        shown = points[-limit:]
        older = self.link("before", shown[0].run) if len(points) > limit else None
        return Response(contract.SeriesPoints(shown, older, chosen_trend.branch.name))


class ManyPoints(ProjectView):
    needs = {"GET": Right.READ}

    @route("Read the points of many series", query=PointPage, reply=contract.Page[contract.LabelledPoint])
    def get(self, request: Request, slug: str) -> Response:
        params = self.params(PointPage)
        limit, after = params.get("limit", MOST_PER_PAGE), self._resume(params.get("cursor"))
        points = list(islice(Export(self.project, params).points(after), limit + 1))
        shown = points[:limit]
        more = self.link("cursor", f"{shown[-1].series}:{shown[-1].run}") if len(points) > limit else None
        return Response(contract.Page(shown, more))

    def _resume(self, cursor: str | None) -> Resume | None:
        series, _, key = (cursor or "").partition(":")
        try:
            return Resume(self.project.runs.get(key=key), int(series)) if cursor else None
        except (Run.DoesNotExist, ValueError):
            raise bad_cursor() from None


class PointsCsv(ProjectView):
    needs = {"GET": Right.READ}

    @route("Stream the points of many series as CSV", query=PointFilter, reply=str, media="text/csv")
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        return StreamingHttpResponse(
            Export(self.project, self.params(PointFilter)).csv(),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="{self.project.slug}.csv"'},
        )
