"""The detector's two entry points, and the order of its stages."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.candidates import propose
from benchsite.stats.changepoints.drift import find_drift
from benchsite.stats.changepoints.outliers import OutlierRecord
from benchsite.stats.changepoints.pooling import PooledSeries, pool
from benchsite.stats.changepoints.reporting import describe, provisional
from benchsite.stats.changepoints.segmentation import drop_outlier_segments, settle
from benchsite.stats.changepoints.series import ScaledSeries, shared_autocorrelation
from benchsite.stats.types import Change, Floats, Ints, Series

# The evidence, in sigmas, that confirms a step in a series judged alone.
REQUIRED_SIGMAS = 4.7
# Series are screened in batches of about this many points, which keeps the work arrays in the CPU's cache.
BATCH_POINTS = 10_000


def detect_changes(values: Sequence[float] | Floats) -> list[Change]:
    """The confirmed changes of one series, oldest first. Raises ValueError unless all values are finite."""
    points = _finite(values, "values")
    if not len(points):
        return []
    series = _alone(points)
    return describe(series, find_drift(series), {})


def detect_together(inputs: Sequence[Series]) -> list[list[Change]]:
    """The changes of series measured in the same runs: for each, the confirmed, then at most one provisional.

    The more series there are, the more evidence a step in just one of them needs, and the less
    a step needs in a run where others stepped too.
    """
    checked = [_checked(one, number) for number, one in enumerate(inputs)]
    changes: list[list[Change]] = [[] for _ in inputs]
    # Sums of floats depend on their order, so the order of work is taken from the data.
    order = sorted(
        (number for number, one in enumerate(checked) if len(one.values)),
        key=lambda n: (checked[n].values.tobytes(), checked[n].slots.tobytes(), checked[n].higher_is_better),
    )
    if not order:
        return changes
    used = [checked[number] for number in order]
    runs = np.unique(np.concatenate([one.slots for one in used]))
    columns = [runs.searchsorted(one.slots) for one in used]
    # The tail of a normal falls as exp(-z²/2), so this keeps the chance of any false step about constant.
    required = math.sqrt(REQUIRED_SIGMAS**2 + 2 * math.log(len(used)))
    all_series = _candidates([one.values for one in used], required)
    outliers = _discount_outliers(all_series, columns, required)
    drifts = [find_drift(series) for series in all_series]
    members = [
        PooledSeries(
            series,
            where,
            one.higher_is_better,
            {change_point for drift in found for change_point in drift.steps},
        )
        for series, where, one, found in zip(all_series, columns, used, drifts, strict=True)
    ]
    if len(members) > 1:
        pool(members, len(runs), _alone, outliers)
    for number, member, found in zip(order, members, drifts, strict=True):
        changes[number] = describe(member.series, found, member.place_ranges)
        changes[number] += provisional(member.series, required, outliers)
    return changes


def _alone(values: Floats) -> ScaledSeries:
    all_series = _candidates([values], REQUIRED_SIGMAS)
    if all_series[0].change_points:
        _discount_outliers(all_series, [np.arange(len(values))], REQUIRED_SIGMAS)
    return all_series[0]


def _candidates(rows: list[Floats], required: float) -> list[ScaledSeries]:
    """Scales each series, and finds the change points that would stand if its noise were normal."""
    by_length = defaultdict(list)
    for number, values in enumerate(rows):
        by_length[len(values)].append(number)
    all_series: dict[int, ScaledSeries] = {}
    for length, numbers in by_length.items():
        count = max(BATCH_POINTS // length, 1)
        for batch in (numbers[at : at + count] for at in range(0, len(numbers), count)):
            all_series.update(zip(batch, propose(np.array([rows[n] for n in batch]), required), strict=True))
    for series in all_series.values():
        if series.change_points:
            settle(series, required)
    return [all_series[number] for number in range(len(rows))]


def _discount_outliers(all_series: list[ScaledSeries], columns: list[Ints], required: float) -> OutlierRecord:
    # Both are measured from the segments of the first pass, which is why there are two passes.
    outliers = OutlierRecord(all_series, columns)
    autocorrelation = shared_autocorrelation(all_series, columns)
    for series in all_series:
        series.autocorrelation = autocorrelation
        if series.change_points:
            drop_outlier_segments(series, required, outliers)
    return outliers


def _finite(values: Sequence[float] | Floats, name: str) -> Floats:
    points = np.asarray(values, dtype=np.float64)
    if points.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence of numbers, not of shape {points.shape}")
    if not np.isfinite(points).all():
        at = int(np.isfinite(points).argmin())
        raise ValueError(f"{name}[{at}] is {points[at]}; every value must be finite")
    return points


def _checked(one: Series, number: int) -> Series:
    values, slots = _finite(one.values, f"inputs[{number}].values"), np.asarray(one.slots, dtype=np.int64)
    if slots.shape != values.shape:
        raise ValueError(f"inputs[{number}] has {slots.size} slots for {values.size} values")
    if (slots[1:] <= slots[:-1]).any():
        raise ValueError(f"inputs[{number}].slots must be strictly increasing")
    return Series(slots, values, one.higher_is_better)
