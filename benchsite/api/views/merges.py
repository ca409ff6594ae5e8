"""Merging machines, drivers and benchmarks, and the aliases that merges leave."""

from typing import Any

from msgspec import Struct
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSetMixin

from benchsite import runs
from benchsite.api.base import ProjectView
from benchsite.api.bodies import read_body
from benchsite.api.schema import route
from benchsite.contract.queries import Paged
from benchsite.contract.results import Page
from benchsite.projects.access import Right
from benchsite.renames import merges
from benchsite.renames.merges import BenchmarkRequest, DriverRequest, MachineRequest


class Alias(Struct):
    id: int
    old: str | dict[str, Any]
    new: str | dict[str, Any]


class MachineMerge(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    @route("Merge one machine into another", body=MachineRequest, reply=merges.MergeReport)
    def post(self, request: Request, slug: str) -> Response:
        return Response(merges.merge_machine(self.project, runs.decode(read_body(request), MachineRequest)))


class DriverMerge(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    @route("Merge a driver's former name into its new one", body=DriverRequest, reply=merges.MergeReport)
    def post(self, request: Request, slug: str) -> Response:
        return Response(merges.merge_driver(self.project, runs.decode(read_body(request), DriverRequest)))


class BenchmarkMerge(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    @route("Merge one benchmark into another", body=BenchmarkRequest, reply=merges.MergeReport)
    def post(self, request: Request, slug: str) -> Response:
        return Response(
            merges.merge_benchmark(self.project, runs.decode(read_body(request), BenchmarkRequest))
        )


class AliasViewSet(ViewSetMixin, ProjectView):
    needs = {"GET": Right.READ, "DELETE": Right.MAINTAIN}
    relation: str

    @route("List the old names that merges have left", query=Paged, reply=Page[Alias])
    def list(self, request: Request, slug: str) -> Response:
        aliases = getattr(self.project, self.relation).order_by("id")
        return self.page(aliases, self.params(Paged), lambda one: Alias(one.id, one.old, one.new))

    @route("Free an old name", statuses=(204,))
    def destroy(self, request: Request, slug: str, alias_id: int) -> Response:
        getattr(self.project, self.relation).get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class MachineAliases(AliasViewSet):
    relation = "machine_aliases"


class DriverAliases(AliasViewSet):
    relation = "driver_aliases"


class BenchmarkAliases(AliasViewSet):
    relation = "benchmark_aliases"
