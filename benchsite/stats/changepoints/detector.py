"""The detector's two entry points, and the order of its stages."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.candidates import propose
from benchsite.stats.changepoints.drift import find_creep
from benchsite.stats.changepoints.outliers import Flukes
from benchsite.stats.changepoints.pooling import Member, pool
from benchsite.stats.changepoints.reporting import describe, provisional
from benchsite.stats.changepoints.residuals import shared_memory
from benchsite.stats.changepoints.segmentation import drop_flukes, settle
from benchsite.stats.changepoints.series import Track
from benchsite.stats.types import Change, Floats, Ints, Line

# The evidence, in sigmas, that confirms a step in a series judged alone.
REQUIRED_SIGMAS = 4.7
# Series are screened in batches of about this many points, which keeps the work arrays in the CPU's cache.
BATCH_POINTS = 10_000


def detect_changes(values: Sequence[float] | Floats) -> list[Change]:
    """The confirmed changes of one series, oldest first. Raises ValueError unless all values are finite."""
    points = _finite(values, "values")
    if not len(points):
        return []
    track = _alone(points)
    return describe(track, find_creep(track), {})


def detect_together(lines: Sequence[Line]) -> list[list[Change]]:
    """The changes of series measured in the same runs: for each, the confirmed, then at most one provisional.

    The more series there are, the more evidence a step in just one of them needs, and the less
    a step needs in a run where others stepped too.
    """
    checked = [_checked(line, number) for number, line in enumerate(lines)]
    changes: list[list[Change]] = [[] for _ in lines]
    # Sums of floats depend on their order, so the order of work is taken from the data.
    order = sorted(
        (number for number, line in enumerate(checked) if len(line.values)),
        key=lambda n: (checked[n].values.tobytes(), checked[n].slots.tobytes(), checked[n].higher_is_better),
    )
    if not order:
        return changes
    used = [checked[number] for number in order]
    runs = np.unique(np.concatenate([line.slots for line in used]))
    columns = [runs.searchsorted(line.slots) for line in used]
    # The tail of a normal falls as exp(-z²/2), so this keeps the chance of any false step about level.
    required = math.sqrt(REQUIRED_SIGMAS**2 + 2 * math.log(len(used)))
    tracks = _candidates([line.values for line in used], required)
    flukes = _doubt(tracks, columns, required)
    creeps = [find_creep(track) for track in tracks]
    members = [
        Member(track, where, line.higher_is_better, {cut for creep in found for cut in creep.stairs})
        for track, where, line, found in zip(tracks, columns, used, creeps, strict=True)
    ]
    if len(members) > 1:
        pool(members, len(runs), _alone, flukes)
    for number, member, found in zip(order, members, creeps, strict=True):
        changes[number] = describe(member.track, found, member.placements)
        changes[number] += provisional(member.track, required, flukes)
    return changes


def _alone(values: Floats) -> Track:
    tracks = _candidates([values], REQUIRED_SIGMAS)
    if tracks[0].cuts:
        _doubt(tracks, [np.arange(len(values))], REQUIRED_SIGMAS)
    return tracks[0]


def _candidates(series: list[Floats], required: float) -> list[Track]:
    """A track for each series, with the cuts that would stand if its noise were bell-shaped."""
    by_length = defaultdict(list)
    for number, values in enumerate(series):
        by_length[len(values)].append(number)
    tracks: dict[int, Track] = {}
    for length, numbers in by_length.items():
        count = max(BATCH_POINTS // length, 1)
        for batch in (numbers[at : at + count] for at in range(0, len(numbers), count)):
            tracks.update(zip(batch, propose(np.array([series[n] for n in batch]), required), strict=True))
    for track in tracks.values():
        if track.cuts:
            settle(track, required)
    return [tracks[number] for number in range(len(series))]


def _doubt(tracks: list[Track], columns: list[Ints], required: float) -> Flukes:
    # Strays and memory are only known once there are levels to measure them from, hence the second pass.
    flukes = Flukes(tracks, columns)
    memory = shared_memory(tracks, columns)
    for track in tracks:
        track.memory = memory
        if track.cuts:
            drop_flukes(track, required, flukes)
    return flukes


def _finite(values: Sequence[float] | Floats, name: str) -> Floats:
    points = np.asarray(values, dtype=np.float64)
    if points.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence of numbers, not of shape {points.shape}")
    if not np.isfinite(points).all():
        at = int(np.isfinite(points).argmin())
        raise ValueError(f"{name}[{at}] is {points[at]}; every value must be finite")
    return points


def _checked(line: Line, number: int) -> Line:
    values, slots = _finite(line.values, f"lines[{number}].values"), np.asarray(line.slots, dtype=np.int64)
    if slots.shape != values.shape:
        raise ValueError(f"lines[{number}] has {slots.size} slots for {values.size} values")
    if (slots[1:] <= slots[:-1]).any():
        raise ValueError(f"lines[{number}].slots must be strictly increasing")
    return Line(slots, values, line.higher_is_better)
