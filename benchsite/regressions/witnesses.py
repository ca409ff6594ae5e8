"""Testbeds that measured an alert's clearest benchmark across the same commits and did not move."""

from collections.abc import Collection
from statistics import median

from django.db.models import Q

from benchsite.regressions.models import Change
from benchsite.results import trend
from benchsite.results.models import Result, Series, Testbed
from benchsite.results.search import series_of
from benchsite.storage import bulk

# Runs looked at on either side, and how many of them must hold the benchmark.
_RUNS = 8
_ENOUGH = 3


def unmoved(change: Change, affected: Collection[int]) -> list[Testbed]:
    """`affected` holds the ids of the testbeds that are known to have moved."""
    project = change.series.testbed.project
    twins = series_of(project).filter(case=change.series.case, archived=False)
    return [twin.testbed for twin in twins.exclude(testbed__in=bulk.among(affected)) if _stayed(twin, change)]


def _stayed(twin: Series, change: Change) -> bool:
    earlier = _results(twin, change, Q(position__lte=change.last_good.position), trend.NEWEST_FIRST)
    later = _results(twin, change, Q(position__gte=change.first_bad.position), trend.OLDEST_FIRST)
    before, after = ([value for value in side if value is not None] for side in (earlier, later))
    if min(len(before), len(after)) < _ENOUGH:
        return False
    if change.before is None or change.after is None:
        return len(after) == len(later)
    if change.percent is None:
        return median(after) == median(before)
    return abs(median(after) - median(before)) < abs(median(before) * change.percent / 100) / 3


def _results(twin: Series, change: Change, side: Q, order: tuple[str, ...]) -> list[float | None]:
    runs = trend.Trend(change.branch).runs().filter(side, testbed=twin.testbed_id).order_by(*order)[:_RUNS]
    judged = twin.results.filter(
        run__in=runs.values("id"), status__in=[Result.Status.OK, Result.Status.FAILED]
    )
    return list(judged.values_list("value", flat=True))
