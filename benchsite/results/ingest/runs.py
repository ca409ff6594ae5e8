"""Storing a run document: one transaction and a fixed number of queries, whatever its size."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime, timedelta

from django.db import transaction

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results import pairings
from benchsite.results.commits import branches, graph, ordering
from benchsite.results.ingest import clocks, former_names, reimports, unnamed_devices
from benchsite.results.ingest.results import spread, store_results
from benchsite.results.ingest.testbeds import testbed_for
from benchsite.results.models import Run, Setup, Testbed
from benchsite.results.names.aliases import Aliases
from benchsite.results.names.identity import fingerprint
from benchsite.results.names.spelling import branch_named, trimmed_results
from benchsite.results.pending import request_analysis, request_analysis_of_new_run
from benchsite.runs.document import as_strings
from benchsite.storage import bulk


class RunConflictError(Exception):
    """Another document is stored under this id, or this imported one under another."""


def ingest(project: Project, document: runs.RunDocument, sent_at: datetime | None = None) -> tuple[Run, bool]:
    """The run, and whether it is new. A `DocumentError` or `RunConflictError` leaves nothing stored.

    `sent_at` is the time of sending by the clock that dated the run, if the client tells it.
    """
    digest = runs.digest(document)
    with transaction.atomic():
        project.lock()
        if stored := project.runs.filter(key=document.id).first():
            if stored.digest != digest:
                raise RunConflictError(f"run {document.id} is already stored, with other content")
            return stored, False
        missing = reimports.not_yet_stored(project, document)
        if document.results and not missing:
            raise RunConflictError(f"the results of run {document.id} are already stored, under another id")
        document = copy(document)
        document.started_at, misdated = clocks.believable_start(document.started_at, sent_at)
        testbed = testbed_for(project, document)
        unnamed_devices.claim_history(testbed, document)
        if not misdated:
            _redate_backlog(testbed, document.started_at)
        document.commit = document.commit and clocks.with_believable_time(document, testbed)
        results = spread(testbed, _under_stored_names(testbed, missing))
        run = _store_run(testbed, document, digest, results, misdated)
        store_results(run, results)
        if document.only_compared:
            pairings.record(run, document.pairing)
        request_analysis_of_new_run(run)
    return run, True


def _under_stored_names(testbed: Testbed, results: Sequence[runs.Result]) -> Sequence[runs.Result]:
    aliases = Aliases.of(testbed.project)
    # An alias may have been made for a name with or without the spaces around it.
    renamed = aliases.applied_to(results)
    tidy = trimmed_results(testbed, renamed)
    return former_names.continued(testbed, renamed if tidy is renamed else aliases.applied_to(tidy))


def _store_run(
    testbed: Testbed, document: runs.RunDocument, digest: str, results: Sequence[runs.Result], misdated: bool
) -> Run:
    project = testbed.project
    commit, base = graph.record_run_commits(project, document)
    stated = (document.commit.branch or "") if document.commit else ""
    branch = branch_named(project, stated if stated.strip() else project.default_branch)
    if commit and not document.only_compared:
        branches.place_commit(branch, commit, testbed)
    return project.runs.create(
        key=document.id,
        digest=digest,
        testbed=testbed,
        setup=_setup(project, document),
        branch=branch,
        commit=commit,
        purpose=document.purpose,
        pull_request=document.pull_request.number if document.pull_request else None,
        pull_request_base=base,
        host=document.machine.host.strip(),
        telemetry=document.telemetry,
        result_count=len(results),
        failure_count=sum(result.status == "failed" for result in results),
        partial=_is_partial(testbed, document.purpose, len(results)),
        started_at=document.started_at,
        misdated=misdated,
        position=commit.position if commit else ordering.position_of(document.started_at),
        dropped=bool(commit and branches.is_left_out(branch, commit)),
    )


def _redate_backlog(testbed: Testbed, before: datetime) -> None:
    """Move the runs that were queued ahead of this one, while the clock was wrong, back in front of it."""
    backlog = clocks.misdated_backlog(testbed, before)
    if not backlog:
        return
    for steps, run in enumerate(reversed(backlog), 1):
        run.started_at = before - timedelta(milliseconds=steps)
        run.position = run.position if run.commit_id else ordering.position_of(run.started_at)
    bulk.update(Run, ["started_at", "position"], backlog)
    graph.redate(testbed.project, backlog)
    request_analysis(Run.objects.filter(id__in=[run.id for run in backlog]))


def _is_partial(testbed: Testbed, purpose: str, result_count: int) -> bool:
    if purpose not in (Run.Purpose.CONFIRM, Run.Purpose.BISECT):
        return False
    usual = testbed.runs.filter(purpose=Run.Purpose.TREND).order_by("-position", "-started_at")
    return result_count < (usual.values_list("result_count", flat=True).first() or 0)


def _setup(project: Project, document: runs.RunDocument) -> Setup:
    facts = {
        "driver_version": document.driver.version,
        "driver_from_commit": document.driver.from_commit,
        "model": document.device.model,
        "serial": document.device.serial,
        "environment": as_strings(document.environment),
        "components": as_strings(document.components),
    }
    return Setup.objects.get_or_create(project=project, digest=fingerprint(facts), defaults=facts)[0]
