"""Machines, merging them and benchmarks, and the aliases that merges leave."""

from typing import Any

from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite import runs
from benchsite.api.base import ProjectView
from benchsite.api.bodies import read_body
from benchsite.notifications import merges
from benchsite.projects.access import Right
from benchsite.results.merging.requests import BenchmarkRequest, MachineRequest
from benchsite.results.models import Machine


def _machine_json(machine: Machine) -> dict[str, Any]:
    return {
        "name": machine.name,
        "aliases": sorted(alias.name for alias in machine.aliases.all()),
        "devices": [
            {"id": device.key, "model": device.model, "last_run_at": device.last_run_at}
            for device in sorted(machine.devices.all(), key=lambda device: device.key)
        ],
    }


class Machines(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        return self.page(
            self.project.machines.prefetch_related("aliases", "devices"), ["name"], _machine_json
        )


class MachineMerge(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    def post(self, request: Request, slug: str) -> Response:
        return Response(merges.merge_machine(self.project, runs.decode(read_body(request), MachineRequest)))


class BenchmarkMerge(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    def post(self, request: Request, slug: str) -> Response:
        return Response(
            merges.merge_benchmark(self.project, runs.decode(read_body(request), BenchmarkRequest))
        )


class MachineAliases(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        aliases = self.project.machine_aliases.select_related("machine")
        return self.page(
            aliases, ["id"], lambda one: {"id": one.id, "old": one.name, "new": one.machine.name}
        )


class OneMachineAlias(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    def delete(self, request: Request, slug: str, alias_id: int) -> Response:
        self.project.machine_aliases.get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class BenchmarkAliases(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        aliases = self.project.benchmark_aliases.all()
        return self.page(aliases, ["id"], lambda one: {"id": one.id, "old": one.old, "new": one.new})


class OneBenchmarkAlias(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    def delete(self, request: Request, slug: str, alias_id: int) -> Response:
        self.project.benchmark_aliases.get(id=alias_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)
