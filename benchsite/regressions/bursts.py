"""Letting a burst of uploads, such as an import, finish before it is analysed."""

import time
from datetime import timedelta

from django.db.models import Count, Max, Min
from django.utils import timezone

from benchsite.results.models import AnalysisMark

_UPLOADS = 5
_QUIET = timedelta(seconds=1)
_LONGEST_DELAY = timedelta(seconds=20)
_POLL_SECONDS = 0.25


def under_way(project_id: int) -> bool:
    """One request marks all its runs at one moment, so distinct moments count uploads."""
    now = timezone.now()
    marks = AnalysisMark.objects.filter(project=project_id, due_at__lte=now).aggregate(
        uploads=Count("due_at", distinct=True), oldest=Min("due_at"), newest=Max("due_at")
    )
    return bool(
        marks["uploads"] >= _UPLOADS
        and now - marks["newest"] < _QUIET
        and now - marks["oldest"] < _LONGEST_DELAY
    )


def wait_out(project_id: int) -> None:
    """Analysing the same history again and again would take the CPU from the uploads."""
    while under_way(project_id):
        time.sleep(_POLL_SECONDS)
