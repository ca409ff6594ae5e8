"""Saying what a deletion would take. It only reads."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import SET_NULL, Model, Q, QuerySet

from benchsite.attachments.models import Attachment
from benchsite.contract import figures
from benchsite.contract.deletion import Loss, Losses
from benchsite.dashboards.models import Pin
from benchsite.deletion import cascade, findings
from benchsite.deletion.extent import Extent
from benchsite.lab.models import Job, Lull, Review, Stoppage
from benchsite.projects.models import Project
from benchsite.regressions.models import Alert
from benchsite.results.models import (
    Device,
    Machine,
    Note,
    PendingAnalysis,
    Result,
    Run,
    Series,
    SeriesAlias,
    Testbed,
)
from benchsite.storage import bulk

# The site's own records, which mean nothing to the person who is deleting.
_UNNAMED = (PendingAnalysis, Review, Stoppage, Lull, Testbed)


def of_run(run: Run) -> Losses:
    return _of_extent(f"the run {run}", Extent.of_run(run))


def of_machine(machine: Machine) -> Losses:
    return _of_extent(f"the machine {machine}", Extent.of_machine(machine))


def of_project(project: Project) -> Losses:
    measured = _measured(
        project.runs.all(),
        Series.objects.filter(testbed__project=project),
        Device.objects.filter(machine__project=project),
    )
    others = [
        # Each subscriber has a channel too, which admins never see.
        project.channels.filter(user=None),
        *_owned(Project, [project.id]),
        Pin.objects.filter(dashboard__project=project),
        Job.objects.filter(machine__project=project),
    ]
    return Losses(f"the project {project}", _counted([*measured, *others]), [])


def _of_extent(subject: str, extent: Extent) -> Losses:
    runs, investigations = extent.stored_runs(), findings.investigations_of(extent)
    series = Series.objects.filter(id__in=bulk.among(extent.series))
    parts = [
        *_measured(runs, series, Device.objects.filter(id__in=extent.devices)),
        Machine.objects.filter(id__in=extent.machines),
        investigations,
        Job.objects.filter(
            Q(machine__in=extent.machines)
            | Q(investigation__in=investigations)
            | Q(id__in=findings.jobs_of(extent).filter(occasion=None))
        ),
        *(rows for rows in _owned(Machine, extent.machines) if rows.model is not Alert),
    ]
    stoppages = extent.project.stoppages.filter(
        Q(machine__in=extent.machines) | Q(series_id__in=bulk.among(extent.series))
    )
    alerts = extent.project.alerts.exclude(status=Alert.Status.WITHDRAWN).filter(
        Q(id__in=extent.changes().filter(withdrawn=False).values("alert"))
        | Q(id__in=investigations.values("change__alert"))
        | Q(id__in=stoppages.values("alert"))
        | Q(absences__machine__in=extent.machines)
    )
    goes = [*_counted(parts), *_pinned_lines(extent)]
    return Losses(subject, goes, sorted(set(alerts.values_list("id", flat=True))))


def _pinned_lines(extent: Extent) -> list[Loss]:
    merged = SeriesAlias.objects.filter(series__in=bulk.among(extent.series)).values_list("id", flat=True)
    gone = {*extent.series, *merged}
    pinned = Pin.objects.filter(dashboard__project=extent.project).values_list("lines", flat=True)
    count = sum(int(line.partition("@")[0]) in gone for lines in pinned for line in lines)
    return [Loss("pinned lines", count, f"{figures.counted(count, 'line')} on dashboards")] if count else []


def _measured(
    runs: QuerySet[Run], series: QuerySet[Series], devices: QuerySet[Device]
) -> list[QuerySet[Any]]:
    held = (model._base_manager.filter(run__in=runs) for model in (Result, Attachment, Note))
    return [runs, *held, series, devices]


def _owned(model: type[Model], ids: list[int]) -> list[QuerySet[Any]]:
    """The rows that belong to these directly, under a name that the model knows them by."""
    conditions: dict[type[Model], Q] = defaultdict(Q)
    for key in cascade.keys_to(model):
        if not (key.remote_field.hidden or key.remote_field.on_delete is SET_NULL or key.model in _UNNAMED):
            conditions[key.model] |= Q(**{f"{key.name}__in": ids})
    return [owned._base_manager.filter(condition) for owned, condition in conditions.items()]


def _counted(parts: Iterable[QuerySet[Any]]) -> list[Loss]:
    """A line for each model that has rows, from the first of its parts."""
    firsts: dict[type[Model], QuerySet[Any]] = {}
    for rows in parts:
        firsts.setdefault(rows.model, rows)
    losses = []
    for model, rows in firsts.items():
        if count := rows.count():
            # Django's own plural only adds an s.
            plural = re.sub("chs$", "ches", str(model._meta.verbose_name_plural))
            losses.append(Loss(plural, count, figures.counted(count, str(model._meta.verbose_name), plural)))
    return losses
