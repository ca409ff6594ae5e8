"""Storing a run document: one transaction and a fixed number of queries, whatever its size."""

from collections.abc import Sequence

from django.db import transaction

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results import commits, ordering, whole_failures
from benchsite.results.aliases import Aliases
from benchsite.results.identity import fingerprint
from benchsite.results.ingest_results import store_results
from benchsite.results.marks import mark_new_run
from benchsite.results.models import Machine, Run, Setup, Testbed
from benchsite.runs.document import as_strings


class RunConflictError(Exception):
    """Another document is stored under this id."""


def ingest(project: Project, document: runs.RunDocument) -> tuple[Run, bool]:
    """The run, and whether it is new. A `DocumentError` or `RunConflictError` leaves nothing stored."""
    digest = runs.digest(document)
    with transaction.atomic():
        project.lock()
        if stored := project.runs.filter(key=document.id).first():
            if stored.digest != digest:
                raise RunConflictError(f"run {document.id} is already stored, with other content")
            return stored, False
        testbed = _testbed(project, document)
        results = whole_failures.spread(testbed, Aliases.of(project).applied_to(document.results))
        run = _store_run(testbed, document, digest, results)
        store_results(run, results)
        mark_new_run(run)
    return run, True


def _store_run(
    testbed: Testbed, document: runs.RunDocument, digest: str, results: Sequence[runs.Result]
) -> Run:
    project = testbed.project
    commit, base = commits.record_run_commits(project, document)
    branch_name = (document.commit and document.commit.branch) or project.default_branch
    branch, _ = project.branches.get_or_create(name=branch_name)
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
        host=document.machine.host,
        telemetry=document.telemetry,
        result_count=len(results),
        failure_count=sum(result.status == "failed" for result in results),
        partial=_is_partial(testbed, document.purpose, len(results)),
        started_at=document.started_at,
        position=commit.position if commit else ordering.position_of(document.started_at),
        dropped=bool(commit and branch.head_id and branch.dropped_commits.filter(id=commit.id).exists()),
    )


def _is_partial(testbed: Testbed, purpose: str, result_count: int) -> bool:
    if purpose not in (Run.Purpose.CONFIRM, Run.Purpose.BISECT):
        return False
    usual = testbed.runs.filter(purpose=Run.Purpose.TREND).order_by("-position", "-started_at")
    return result_count < (usual.values_list("result_count", flat=True).first() or 0)


def known_machine(project: Project, name: str) -> Machine | None:
    return project.machines.filter(name=name).first() or project.machines.filter(aliases__name=name).first()


def machine_named(project: Project, name: str) -> Machine:
    """Call with the project's lock held."""
    return known_machine(project, name) or project.machines.create(name=name)


def _testbed(project: Project, document: runs.RunDocument) -> Testbed:
    known = project.testbeds.select_related("device__machine").filter(
        device__machine__name=document.machine.name,
        device__key=document.device.id,
        driver=document.driver.name,
        variant=document.variant,
    )
    testbed = next(iter(known), None) or _new_or_renamed_testbed(project, document)
    if document.started_at >= (device := testbed.device).last_run_at:
        device.last_run_at = document.started_at
        device.model = document.device.model or device.model
        device.properties = document.device.properties or device.properties
        device.save(update_fields=["last_run_at", "model", "properties"])
    return testbed


def _new_or_renamed_testbed(project: Project, document: runs.RunDocument) -> Testbed:
    machine = machine_named(project, document.machine.name)
    device, _ = machine.devices.get_or_create(
        key=document.device.id, defaults={"last_run_at": document.started_at}
    )
    return device.testbeds.get_or_create(
        project=project, driver=document.driver.name, variant=document.variant
    )[0]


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
