"""Deleting a run, a machine or a project, and correcting a run's commit. Each is one transaction."""

import msgspec
from django.db import transaction

from benchsite import runs
from benchsite.attachments import contents
from benchsite.deletion import alerts, cascade, findings, leftovers, silences
from benchsite.deletion.extent import Extent
from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions import analysis
from benchsite.results.commits import branches, graph, hashes
from benchsite.results.models import Device, Machine, Run, Series, Testbed
from benchsite.storage import bulk


@transaction.atomic
def delete_run(project: Project, key: str, actor: str) -> None:
    """Deletes the run, and any series, device or machine that it leaves empty."""
    _keep_others_out(project)
    _delete(Extent.of_run(project.runs.get(key=key)), actor, "run_deleted")


@transaction.atomic
def delete_machine(project: Project, machine_id: int, actor: str) -> None:
    _keep_others_out(project)
    _delete(Extent.of_machine(project.machines.get(id=machine_id)), actor, "machine_deleted")


@transaction.atomic
def delete_project(project: Project, confirm: str) -> None:
    """Raises `InputError` unless `confirm` is the project's slug."""
    if confirm != project.slug:
        raise InputError(f"to delete this project and all that it holds, give its slug, {project}", "confirm")
    _keep_others_out(project)
    cascade.delete(Project.objects.filter(id=project.id))
    transaction.on_commit(contents.remove_unused, robust=True)


def _keep_others_out(project: Project) -> None:
    analysis.interrupt(project)
    project.lock()


def _delete(extent: Extent, actor: str, action: str) -> None:
    machines = Machine.objects.filter(id__in=extent.machines)
    with alerts.judged_again(extent, actor, action), silences.rewritten(extent), leftovers.removed(extent):
        findings.remove_jobs(extent)
        for machine in machines:
            names = [machine.name, *machine.aliases.values_list("name", flat=True)]
            cascade.delete(extent.project.failed_builds.filter(machine__in=names))
        cascade.delete(extent.stored_runs())
        cascade.delete(Series.objects.filter(id__in=bulk.among(extent.series)))
        cascade.delete(Testbed.objects.filter(id__in=extent.testbeds))
        cascade.delete(Device.objects.filter(id__in=extent.devices))
        cascade.delete(machines)
    transaction.on_commit(contents.remove_unused, robust=True)


@transaction.atomic
def correct_commit(project: Project, key: str, spelling: str, actor: str) -> Run:
    """Moves a run to another commit. One that the site does not know is placed by the run's time."""
    _keep_others_out(project)
    run = project.runs.get(key=key)
    known = hashes.named(project, spelling)
    if [commit.id for commit in known] == [run.commit_id]:
        return run
    if not known and run.commit and hashes.is_hash(run.commit.hash) and not hashes.is_hash(spelling):
        raise InputError(f"{spelling} is neither a hash nor a tag that the site knows", "commit")
    document = _claiming(run, known[0].hash if len(known) == 1 else spelling)
    wrong_id = run.commit_id
    with alerts.judged_again(Extent(project, [run.id]), actor, "commit_corrected"):
        commit, _ = graph.record_run_commits(project, document)
        assert commit
        if not run.only_compared:
            branches.place_commit(run.branch, commit, run.testbed)
        run.commit, run.position = commit, commit.position
        run.dropped, run.off_setup = branches.is_left_out(run.branch, commit), False
        run.save(update_fields=["commit", "position", "dropped", "off_setup"])
        leftovers.remove_commits(project, [wrong_id] if wrong_id else [])
    return run


def _claiming(run: Run, spelling: str) -> runs.RunDocument:
    """A document in which the run names the commit, checked as that of an upload is."""
    stated = {
        "id": run.key,
        "started_at": run.started_at,
        "machine": {"name": run.testbed.device.machine.name},
        "device": {"id": run.testbed.device.key},
        "driver": {"name": run.testbed.driver},
        "commit": {"hash": spelling},
        "results": [],
    }
    try:
        return runs.decode_run(msgspec.json.encode(stated))
    except InputError as error:
        raise InputError(error.cause, "commit") from None
