"""Undo what wrong clocks and stale clones did to the history that is already stored."""

from django.db import migrations
from django.db.models import F, Max, Min, OuterRef, Q, Subquery
from django.utils import timezone

from benchsite.results.commits import ordering


def cap_times(apps, schema_editor):
    runs, commits, devices, marks = (
        apps.get_model("results", name).objects for name in ("Run", "Commit", "Device", "AnalysisMark")
    )
    now = timezone.now()
    moved = {run.id: run for run in runs.filter(started_at__gt=F("received_at")).defer("telemetry")}
    for run in moved.values():
        run.started_at = run.received_at
        run.position = run.position if run.commit_id else ordering.position_of(run.started_at)
    runs.bulk_update(moved.values(), ["started_at", "position"], batch_size=200)
    for device in devices.filter(testbeds__in={run.testbed_id for run in moved.values()}).distinct():
        device.last_run_at = runs.filter(testbed__device=device).aggregate(at=Max("started_at"))["at"]
        device.save(update_fields=["last_run_at"])

    seen = commits.annotate(started=Min("runs__started_at"), received=Min("runs__received_at"))
    late = Q(time__gt=now) | Q(time__gt=F("received")) | Q(first_run_at__gt=F("started"))
    misdated = list(seen.filter(late))
    for commit in misdated:
        commit.first_run_at = commit.started
        if commit.time and commit.time > (commit.received or now):
            commit.time = commit.started
    commits.bulk_update(misdated, ["time", "first_run_at"], batch_size=200)

    for project_id in {commit.project_id for commit in misdated}:
        graph = commits.filter(project=project_id).defer("subject").in_bulk()
        for commit_id, position in ordering.positions(graph.values()).items():
            if graph[commit_id].position != position:
                commits.filter(id=commit_id).update(position=position)
        displaced = runs.filter(project=project_id, commit__isnull=False).exclude(
            position=F("commit__position")
        )
        moved |= {run.id: run for run in displaced.defer("telemetry")}
        displaced.update(position=Subquery(commits.filter(id=OuterRef("commit")).values("position")))
    marks.bulk_create(
        marks.model(project_id=run.project_id, run_id=run.id, due_at=now)
        for run in moved.values()
        if run.pull_request is None and run.purpose != "experiment"
    )


def doubt_drops(apps, schema_editor):
    """Any clone could drop commits, so any head that descends from them may bring them back."""
    for branch in apps.get_model("results", "Branch").objects.exclude(dropped_commits=None):
        branch.side_commits.set(branch.dropped_commits.all())
        branch.dropped_commits.clear()


class Migration(migrations.Migration):
    dependencies = [("results", "0007_wrong_clocks_and_heads")]

    operations = [
        migrations.RunPython(cap_times, migrations.RunPython.noop),
        migrations.RunPython(doubt_drops, migrations.RunPython.noop),
    ]
