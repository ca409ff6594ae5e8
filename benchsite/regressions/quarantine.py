"""Leaving out a series whose analysis raises an error, so that it holds up no other, and trying it again."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchsite.projects.models import Project
from benchsite.regressions.detection.window import Track, Window
from benchsite.regressions.models import Omission
from benchsite.results.models import Run
from benchsite.results.pending import mark_for_analysis
from benchsite.storage import bulk
from benchsite.storage.leases import LeaseLostError

log = logging.getLogger(__name__)

RETRY_AFTER = timedelta(minutes=15)
NO_FAULT_OF_A_SERIES = (LeaseLostError, OperationalError, InterfaceError)


def culprits(window: Window, rehearse: Callable[[Window], None]) -> set[int]:
    """The series for which `rehearse` fails by themselves, found by halving. It must pass with none."""
    rehearse(replace(window, tracks=[]))

    def among(tracks: list[Track]) -> set[int]:
        try:
            rehearse(replace(window, tracks=tracks))
        except NO_FAULT_OF_A_SERIES:
            raise
        except Exception:
            if len(tracks) > 1:
                return among(tracks[: len(tracks) // 2]) | among(tracks[len(tracks) // 2 :])
            log.exception(
                "analysis of series %s failed and will be retried; the others go on", tracks[0].series.id
            )
            return {tracks[0].series.id}
        return set()

    return among(window.tracks)


def record(run_ids: Collection[int], series_ids: Collection[int]) -> None:
    Omission.objects.filter(run__in=bulk.among(run_ids)).delete()
    if series_ids:
        rest = sorted(series_ids), timezone.now() + RETRY_AFTER
        bulk.insert(Omission, ["run", "series_ids", "retry_at"], ((run_id, *rest) for run_id in run_ids))


def retry_due() -> None:
    due = Omission.objects.filter(retry_at__lte=timezone.now())
    if due.exists():
        with transaction.atomic():
            mark_for_analysis(Run.objects.filter(id__in=due.values("run")))
            due.update(retry_at=timezone.now() + RETRY_AFTER)


def series_in(omissions: QuerySet[Omission]) -> list[int]:
    return sorted(
        {one for listed in omissions.values_list("series_ids", flat=True).distinct() for one in listed}
    )


def series_of(project: Project) -> list[int]:
    return series_in(Omission.objects.filter(run__project=project))
