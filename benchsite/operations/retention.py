"""Thinning old samples and deleting old pull-request runs. No point of a trend is touched."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, RestrictedError
from django.utils import timezone

from benchsite.projects.models import Project
from benchsite.results import pairings, samples
from benchsite.results.models import Pairing, Result, Run, Series
from benchsite.storage import bulk

# Up to here, five samples and the note of their former count would take more room.
_WORTH_THINNING = 10


class Due(NamedTuple):
    to_thin: QuerySet[Run]
    to_delete: QuerySet[Run]


def due(samples_days: int, pull_request_days: int) -> Due:
    """The runs to thin or delete. 0 days is for ever, and a run with a note or a pair is not thinned."""

    def older_than(days: int) -> QuerySet[Run]:
        old = Run.objects.filter(started_at__lt=timezone.now() - timedelta(days=days), notes=None)
        return old if days else old.none()

    return Due(
        older_than(samples_days).filter(~pairings.is_paired(), thinned=False),
        older_than(pull_request_days).exclude(pull_request=None),
    )


def apply(samples_days: int, pull_request_days: int) -> tuple[int, int]:
    """Gives the numbers of runs thinned and deleted. Safe to interrupt, and on a running site."""
    runs = due(samples_days, pull_request_days)
    deleted = _one_by_one(runs.to_delete, _delete)
    return _one_by_one(runs.to_thin, _thin), deleted


def _one_by_one(runs: QuerySet[Run], change: Callable[[int], None]) -> int:
    done = 0
    for run_id, project_id in list(runs.order_by("id").values_list("id", "project")):
        started = time.monotonic()
        # A run that an alert or a bisection cites stays.
        with suppress(RestrictedError), transaction.atomic():
            Project(id=project_id).lock()
            if runs.filter(id=run_id).exists():
                change(run_id)
                done += 1
        # SQLite keeps no queue of writers, so an upload gets in only while none is at work.
        time.sleep(time.monotonic() - started)
    return done


def _thin(run_id: int) -> None:
    stored = (
        Result.objects.filter(run=run_id).exclude(samples=None).values_list("series", "samples", "summary")
    )
    rows = [
        (
            samples.pack(samples.thinned(drawn)),
            (summary or {}) | {samples.THINNED_FROM: len(drawn)},
            series_id,
            run_id,
        )
        for series_id, packed, summary in stored
        if len(drawn := samples.unpack(packed)) > _WORTH_THINNING
    ]
    bulk.update_rows(Result, ["samples", "summary"], ["series", "run"], rows)
    Run.objects.filter(id=run_id).update(thinned=True)


def _delete(run_id: int) -> None:
    """Deletes a run with the base that was measured beside it, and the series that only they had."""
    bases = Run.objects.filter(id__in=Pairing.objects.filter(head=run_id).values("base"), notes=None)
    gone = [run_id, *bases.filter(purpose=Run.Purpose.EXPERIMENT).values_list("id", flat=True)]
    measured = list(Result.objects.filter(run__in=gone).values_list("series", flat=True))
    Run.objects.filter(id__in=gone).delete()
    has_results = Exists(Result.objects.filter(series=OuterRef("id")))
    Series.objects.filter(~has_results, id__in=bulk.among(measured)).delete()
