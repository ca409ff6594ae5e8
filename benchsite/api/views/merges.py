"""Merging machines, drivers and benchmarks, and the aliases that merges leave."""

from typing import Any

from msgspec import Struct
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite import runs
from benchsite.api.base import ProjectView
from benchsite.api.bodies import read_body
from benchsite.api.schema import route
from benchsite.contract.queries import Paged
from benchsite.contract.results import Page
from benchsite.merging import merges
from benchsite.merging.requests import BenchmarkRequest, DriverRequest, MachineRequest
from benchsite.projects.access import Right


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


class MachineAliases(ProjectView):
    needs = {"GET": Right.READ}

    @route("List the old names of machines", query=Paged, reply=Page[Alias])
    def get(self, request: Request, slug: str) -> Response:
        aliases = self.project.machine_aliases.select_related("machine").order_by("id")
        return self.page(aliases, self.params(Paged), lambda one: Alias(one.id, one.name, one.machine.name))


class OneMachineAlias(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    @route("Free an old name", statuses=(204,))
    def delete(self, request: Request, slug: str, alias_id: int) -> Response:
        self.project.machine_aliases.get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class DriverAliases(ProjectView):
    needs = {"GET": Right.READ}

    @route("List the old names of drivers", query=Paged, reply=Page[Alias])
    def get(self, request: Request, slug: str) -> Response:
        aliases = self.project.driver_aliases.order_by("id")
        return self.page(aliases, self.params(Paged), lambda one: Alias(one.id, one.old, one.new))


class OneDriverAlias(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    @route("Free an old name", statuses=(204,))
    def delete(self, request: Request, slug: str, alias_id: int) -> Response:
        self.project.driver_aliases.get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class BenchmarkAliases(ProjectView):
    needs = {"GET": Right.READ}

    @route("List the old names of benchmarks", query=Paged, reply=Page[Alias])
    def get(self, request: Request, slug: str) -> Response:
        aliases = self.project.benchmark_aliases.order_by("id")
        return self.page(aliases, self.params(Paged), lambda one: Alias(one.id, one.old, one.new))


class OneBenchmarkAlias(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    @route("Free an old name", statuses=(204,))
    def delete(self, request: Request, slug: str, alias_id: int) -> Response:
        self.project.benchmark_aliases.get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)
