"""The data behind the charts, and the notes that people put on timelines."""

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict
from benchsite.api.schema import route
from benchsite.contract import results as contract
from benchsite.contract.charts import Sizes, Timeline
from benchsite.contract.queries import Paged, SizesQuery, TimelineQuery
from benchsite.projects.access import Right
from benchsite.reports.charts import sizes
from benchsite.reports.records import note_reply
from benchsite.reports.timeline import timeline
from benchsite.results.models import Note
from benchsite.results.search import notes_of, resolve_series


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


class NewNote(Strict, serializers.ModelSerializer[Note]):
    run = serializers.CharField(max_length=128)

    class Meta:
        model = Note
        fields = ["run", "text", "everywhere"]


class Notes(ProjectView):
    needs = {"GET": Right.READ, "POST": Right.MAINTAIN}

    @route("List the notes on timelines", query=Paged, reply=contract.Page[contract.Note])
    def get(self, request: Request, slug: str) -> Response:
        return self.page(notes_of(self.project).order_by("-id"), self.params(Paged), note_reply)

    @route("Put a note at a run's place", body=NewNote, reply=contract.Note, statuses=(201,))
    def post(self, request: Request, slug: str) -> Response:
        validated_data = self.valid(NewNote)
        note = self.project.runs.get(key=validated_data.pop("run")).notes.create(
            author=self.actor, **validated_data
        )
        return Response(note_reply(note), status.HTTP_201_CREATED)


class OneNote(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    @route("Remove a note", statuses=(204,))
    def delete(self, request: Request, slug: str, note_id: int) -> Response:
        notes_of(self.project).get(id=note_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)
