"""Storing a run document: one transaction and a fixed number of queries, whatever its size.

Uploads to different testbeds run side by side. Each writes its results first and the rows that testbeds share
last, so that two that bring the same new row wait for each other only at the end. All take their locks in one
order: project, run id, device name, testbed, texts, listings, machine, commits, branch, setup, device. Code
that changes what other uploads rely on, such as the order of commits, calls `project.lock()` first.
"""

from copy import copy
from datetime import datetime, timedelta
from functools import partial

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results import code, pairings, suites
from benchsite.results.commits import branches, graph, ordering
from benchsite.results.ingest import clocks, labels, reimports, testbeds, unnamed_devices
from benchsite.results.ingest.results import store_results
from benchsite.results.models import Run, Setup, Testbed
from benchsite.results.names.identity import fingerprint
from benchsite.results.names.spelling import branch_named
from benchsite.results.pending import request_analysis, request_analysis_of_new_run
from benchsite.runs.document import as_strings
from benchsite.storage import bulk, locks
from benchsite.storage.fast_reads import FixedQuery

_RUN = FixedQuery(lambda project_id, key: Run.objects.filter(project=project_id, key=key), int, str)
_SETUP = FixedQuery(
    lambda project_id, digest: Setup.objects.filter(project=project_id, digest=digest), int, str
)


class RunConflictError(Exception):
    """Another document is stored under this id, or this imported one under another."""


def ingest(project: Project, document: runs.RunDocument, sent_at: datetime | None = None) -> tuple[Run, bool]:
    """The run, and whether it is new. A `DocumentError` or `RunConflictError` leaves no run stored.

    `sent_at` is the time of sending by the clock that dated the run, if the client tells it.
    """
    digest = runs.digest(document)
    try:
        return project.with_shared_lock(lambda: _ingest(project, document, digest, sent_at))
    except RunConflictError:
        # An imported run's id comes from its numbers, so this is the same file, read by a newer reader.
        if reimports.is_imported(document):
            for stored in _RUN.objects(project.id, document.id):
                project.with_shared_lock(partial(labels.fill_in, stored, document))
        raise


def _ingest(
    project: Project, stated: runs.RunDocument, digest: str, sent_at: datetime | None
) -> tuple[Run, bool]:
    # The two sides of a pairing look for each other.
    keys = [stated.id, stated.pairing.base] if stated.pairing else [stated.id]
    locks.take(*(("run", project.id, key) for key in keys))
    for stored in _RUN.objects(project.id, stated.id):
        if stored.digest != digest:
            raise RunConflictError(f"run {stated.id} is already stored, with other content")
        labels.fill_in(stored, stated)
        return stored, False
    document = copy(stated)
    document.started_at, misdated = clocks.believable_start(stated.started_at, sent_at)
    testbed = testbeds.lock_testbed(project, document)
    missing = reimports.not_yet_stored(project, stated)
    if document.results and not missing:
        raise RunConflictError(f"the results of run {document.id} are already stored, under another id")
    unnamed_devices.claim_history(testbed, document)
    if not misdated:
        _redate_backlog(testbed, document.started_at)
    document.commit = document.commit and clocks.with_believable_time(document, testbed)

    (run_id,) = bulk.reserve_ids(Run)
    run = Run(
        id=run_id,
        project=project,
        key=document.id,
        digest=digest,
        testbed=testbed,
        purpose=document.purpose,
        pull_request=document.pull_request.number if document.pull_request else None,
        host=document.machine.host.strip(),
        telemetry=document.telemetry,
        started_at=document.started_at,
        misdated=misdated,
    )
    results = store_results(run, missing, document.commit)
    code.store_listings(project.id, document.code)
    run.result_count = len(results)
    run.failure_count = sum(result.status == "failed" for result in results)
    run.partial = _is_partial(testbed, document.purpose, len(results))

    testbeds.store_if_new(testbed, document)
    if run.purpose == Run.Purpose.TREND and not run.only_compared and any(one.suite for one in results):
        suites.compare_new(testbed)
    _place(run, document)
    run.setup = _setup(project, document)
    testbeds.update_device(testbed.device, document)
    run.save(force_insert=True)
    if document.only_compared:
        pairings.record(run, document.pairing)
    request_analysis_of_new_run(run)
    return run, True


def _place(run: Run, document: runs.RunDocument) -> None:
    """Gives the run its commit, branch and position."""
    project = run.project
    commit, run.pull_request_base = graph.record_run_commits(project, document)
    stated = (document.commit.branch or "") if document.commit else ""
    run.branch = branch_named(project, stated if stated.strip() else project.default_branch)
    run.commit = commit
    if commit is None:
        run.position = ordering.position_of(document.started_at)
        return
    if not document.only_compared:
        branches.place_commit(run.branch, commit, run.testbed)
    run.position, run.dropped = commit.position, branches.is_left_out(run.branch, commit)


def _redate_backlog(testbed: Testbed, before: datetime) -> None:
    """Move the runs that were queued ahead of this one, while the clock was wrong, back in front of it."""
    backlog = clocks.misdated_backlog(testbed, before)
    if not backlog:
        return
    testbed.project.lock()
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
    facts: dict[str, object] = {
        "driver_version": document.driver.version,
        "driver_from_commit": document.driver.from_commit,
        "model": document.device.model,
        "serial": document.device.serial,
        "environment": as_strings(document.environment),
        "components": as_strings(document.components),
    }
    # Left out when empty, so that the setups of earlier releases keep their digests.
    if pinned := sorted(document.components.keys() & set(document.components_from_commit)):
        facts["components_from_commit"] = pinned
    digest = fingerprint(facts)
    for stored in _SETUP.objects(project.id, digest):
        return stored
    return Setup.objects.get_or_create(project=project, digest=digest, defaults=facts)[0]
