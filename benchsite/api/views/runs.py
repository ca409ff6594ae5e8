from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite import runs
from benchsite.api.base import ProjectView, Strict
from benchsite.api.bodies import read_body
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.results import commits, corrections, samples
from benchsite.results.ingest import ingest
from benchsite.results.models import AnalysisMark, Result, Run
from benchsite.results.search import results_of


def _runs(project: Project) -> QuerySet[Run]:
    related = project.runs.select_related("testbed__device__machine", "setup", "commit", "branch")
    return related.annotate(waiting=Exists(AnalysisMark.objects.filter(run=OuterRef("id"))))


def _run_json(run: Run) -> dict[str, Any]:
    testbed = run.testbed
    return {
        "id": run.key,
        "purpose": run.purpose,
        "started_at": run.started_at,
        "received_at": run.received_at,
        "machine": testbed.device.machine.name,
        "host": run.host,
        "device": testbed.device.key,
        "device_model": run.setup.model,
        "driver": testbed.driver,
        "driver_version": run.setup.driver_version or None,
        "variant": testbed.variant,
        "commit": run.commit.hash if run.commit else None,
        "branch": run.branch.name,
        "pull_request": run.pull_request,
        "result_count": run.result_count,
        "failure_count": run.failure_count,
        "analysed": not vars(run)["waiting"],
        "on_trend": run.on_trend,
        "invalid": run.invalid,
        "invalid_reason": run.invalid_reason,
        "page": settings.BASE_URL + run.get_absolute_url(),
    }


def _result_json(result: Result) -> dict[str, Any]:
    series = result.series
    return {
        "series": series.id,
        "benchmark": series.benchmark,
        "params": series.params,
        "metric": series.metric,
        "unit": series.unit,
        "better": series.better or None,
        "status": result.get_status_display(),
        "value": result.value,
        "samples": samples.unpack(result.samples),
        "summary": result.summary or {},
        "flags": result.flags or [],
        **{name: str(getattr(result, name) or "") for name in ("version", "message", "command", "log")},
    }


class Runs(ProjectView):
    needs = {"GET": Right.READ, "POST": Right.UPLOAD}

    def get(self, request: Request, slug: str) -> Response:
        return self.page(_runs(self.project), ["-started_at", "-id"], _run_json)

    def post(self, request: Request, slug: str) -> Response:
        run, created = ingest(self.project, runs.decode_run(read_body(request)))
        shown = _run_json(_runs(self.project).get(id=run.id))
        return Response(shown, status.HTTP_201_CREATED if created else status.HTTP_200_OK)


class Validity(Strict):
    invalid = serializers.BooleanField()
    invalid_reason = serializers.CharField(max_length=500, allow_blank=True, default="")


class OneRun(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    def get(self, request: Request, slug: str, key: str) -> Response:
        run = _runs(self.project).get(key=key)
        details = {
            "environment": run.setup.environment,
            "components": run.setup.components,
            "telemetry": run.telemetry,
            "results": [_result_json(result) for result in results_of(run)],
        }
        return Response(_run_json(run) | details)

    def patch(self, request: Request, slug: str, key: str) -> Response:
        said = self.valid(Validity)
        corrections.set_validity(self.project.runs.get(key=key), said["invalid"], said["invalid_reason"])
        return self.get(request, slug, key)


class Commits(ProjectView):
    needs = {"POST": Right.UPLOAD}

    def post(self, request: Request, slug: str) -> Response:
        branch = commits.record_branch(self.project, runs.decode(read_body(request), runs.BranchDocument))
        assert branch.head
        return Response(
            {"branch": branch.name, "head": branch.head.hash, "dropped": branch.dropped_commits.count()}
        )
