"""Finding control devices: testbeds that ran an alert's primary benchmark on its commits and did not move."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from statistics import median

from django.db.models import OuterRef, Q, Subquery

from benchsite.regressions.detection.window import FAILING
from benchsite.regressions.models import Change
from benchsite.results import trend
from benchsite.results.models import Result, Series, Setup, Testbed
from benchsite.results.setups import same_hardware

# Runs looked at on either side, and how many of them must hold the benchmark.
_RUNS = 8
_ENOUGH = 3
# SQLite allows a condition 1,000 terms.
_TESTBEDS_AT_ONCE = 200

Values = list[float | None]


def unmoved(change: Change, affected: Collection[int]) -> list[Testbed]:
    """The testbeds, besides those `affected`, that ran the change's benchmark and did not move."""
    stayed = [
        one for one, earlier, later in _control_results(change, affected) if _stayed(earlier, later, change)
    ]
    return list(Testbed.objects.filter(id__in=stayed).select_related("device__machine")) if stayed else []


def _stayed(earlier: Values, later: Values, change: Change) -> bool:
    before, after = ([value for value in side if value is not None] for side in (earlier, later))
    if min(len(before), len(after)) < _ENOUGH:
        return False
    if change.before is None or change.after is None:
        return len(after) == len(later)
    if change.percent is None:
        return median(after) == median(before)
    return abs(median(after) - median(before)) < abs(median(before) * change.percent / 100) / 3


def _control_results(change: Change, affected: Collection[int]) -> Iterator[tuple[int, Values, Values]]:
    """Each testbed's results on either side, with None for a failure, in a few queries for the whole lab."""
    good, bad, runs = change.last_good.position, change.first_bad.position, trend.Trend(change.branch).runs()
    own = runs.filter(testbed=OuterRef("testbed")).values("position")
    controls = Series.objects.filter(
        testbed__project=change.series.testbed.project_id, case=change.series.case, archived=False
    )
    reaches = list(
        controls.exclude(testbed__in=affected).values_list(
            "id",
            "testbed",
            Subquery(own.filter(position__lte=good).order_by("-position")[_RUNS - 1 : _RUNS]),
            Subquery(own.filter(position__gte=bad).order_by("position")[_RUNS - 1 : _RUNS]),
        )
    )
    for start in range(0, len(reaches), _TESTBEDS_AT_ONCE):
        some, near = reaches[start : start + _TESTBEDS_AT_ONCE], Q()
        for _, testbed_id, first, last in some:
            bounds = {"position__gte": first, "position__lte": last}
            near |= Q(testbed=testbed_id, **{name: at for name, at in bounds.items() if at is not None})
        earlier, later = defaultdict(list), defaultdict(list)
        rows = list(
            runs.filter(near).order_by(*trend.OLDEST_FIRST).values_list("id", "testbed", "position", "setup")
        )
        setups = Setup.objects.filter(id__in={row[-1] for row in rows}).in_bulk()
        # A pool's models differ in speed, so only the one that last ran a good commit is compared.
        reference = {testbed_id: setups[setup] for _, testbed_id, position, setup in rows if position <= good}
        for run_id, testbed_id, position, setup in rows:
            if not same_hardware(setups[setup], reference.get(testbed_id, setups[setup])):
                continue
            if position <= good:
                earlier[testbed_id].append(run_id)
            if position >= bad:
                later[testbed_id].append(run_id)
        sides = {one: (earlier[one][-_RUNS:], later[one][:_RUNS]) for _, one, *_ in some}
        run_ids = [run_id for before, after in sides.values() for run_id in before + after]
        # Given the ids themselves, PostgreSQL would read every result of those runs.
        judged = Result.objects.filter(
            series__in=[series_id for series_id, *_ in some],
            run__id__range=(min(run_ids, default=0), max(run_ids, default=0)),
            status__in=[Result.Status.OK, *FAILING],
        )
        values = {
            run_id: None if status in FAILING else value
            for run_id, status, value in judged.values_list("run", "status", "value")
        }
        for testbed_id, (before, after) in sides.items():
            yield (
                testbed_id,
                [values[one] for one in before if one in values],
                [values[one] for one in after if one in values],
            )
