"""What maintainers may correct after the fact. Each correction has the trend analysed again."""

from django.db import transaction

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.results.models import Run, Series
from benchsite.results.pending import request_analysis
from benchsite.results.search import resolve_series


@transaction.atomic
def set_validity(run: Run, invalid: bool, reason: str = "") -> None:
    run.invalid, run.invalid_reason = invalid, reason if invalid else ""
    run.save(update_fields=["invalid", "invalid_reason"])
    request_analysis(Run.objects.filter(id=run.id))


@transaction.atomic
def correct_series(
    project: Project, series_id: int, better: str | None = None, archived: bool | None = None
) -> Series:
    # Merges take the same lock, so the series cannot be merged away meanwhile.
    project.lock()
    series = resolve_series(project, series_id)
    successor = series.testbed.series.filter(case=series.case, archived=False).exclude(id=series.id).first()
    if archived is False and successor:
        raise InputError(f"series {successor.id} has this identity now: archive that one first", "archived")
    series.better = better or series.better
    series.archived = series.archived if archived is None else archived
    series.save(update_fields=["better", "archived"])
    request_analysis(Run.objects.filter(results__series=series))
    return series
