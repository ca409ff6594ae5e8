"""Recognises a slope, which the search for steps sees as a staircase, as one change that stays put."""

import math
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from benchsite.stats.changepoints.scoring import FIRST_LEVEL, SHORTEST_LEVEL
from benchsite.stats.changepoints.series import CLIP, Track
from benchsite.stats.types import Floats

# A step is abrupt if it keeps this many sigmas once a slope is allowed for, over this many points each side.
ABRUPT_SIGMAS = 4.0
ABRUPT_WINDOW = 20
# It must also keep this share of its height: without noise, even the foot of a slope has the sigmas.
ABRUPT_SHARE = 0.6
# A few soft stairs may be separate small steps, so a ramp has to fit them as well. More are creep anyway.
FEW_STAIRS = 3
# Each stair's place and height were chosen to fit, which gains about this many variances on a true ramp.
STAIR_ADVANTAGE = 3.0
# Creep is dated where it has moved this many sigmas, which is about where it is first found live.
VISIBLE = 2.0
# The most onsets, and ends, that are tried for one ramp.
MOST_KNOTS = 60


class Creep(NamedTuple):
    stairs: list[int]
    """The cuts that it replaces."""
    cut: int
    earliest: int
    latest: int


class _Ramp(NamedTuple):
    onset: int
    slope: float
    explained: float


def find_creep(track: Track) -> list[Creep]:
    """Runs of two or more cuts that go the same way, none of them abruptly."""
    if len(track.cuts) < 2:
        return []
    edges = track.edges
    means = [track.level(start, stop).mean for start, stop in pairwise(edges)]
    found = []
    for _, alike in groupby(range(1, len(means)), key=lambda at: means[at] > means[at - 1]):
        if len(run := list(alike)) < 2:
            continue
        for abrupt, group in groupby(run, key=lambda at: _is_abrupt(track, *edges[at - 1 : at + 2])):
            stairs = list(group)
            if (
                not abrupt
                and len(stairs) > 1
                and (creep := _date(track, edges[stairs[0] - 1 : stairs[-1] + 2]))
            ):
                found.append(creep)
    return found


def _is_abrupt(track: Track, start: int, cut: int, stop: int) -> bool:
    points, _ = _clipped(track, [start, cut, stop])
    left, right = min(cut - start, ABRUPT_WINDOW), min(stop - cut, ABRUPT_WINDOW)
    time = np.arange(left + right) - (left + right - 1) / 2
    # What remains of a step once the mean and a straight line have taken their share of it.
    step = (time > time[left - 1]) - right / (left + right)
    step -= time * (step @ time) / (time @ time)
    old, new = track.level(start, cut).mean, track.level(cut, stop).mean
    weight = float(step @ step)
    height = (
        float(step @ points[cut - start - left : cut - start + right]) / weight * math.copysign(1, new - old)
    )
    return height > max(ABRUPT_SIGMAS * track.noise / math.sqrt(weight), ABRUPT_SHARE * abs(new - old))


def _date(track: Track, edges: list[int]) -> Creep | None:
    """The creep over the inner `edges`, or None if they are better taken as steps."""
    stairs = edges[1:-1]
    # Only the start of a long slope is fitted, so that its date does not move as it grows.
    points, levels = _clipped(track, edges[: FEW_STAIRS + 2])
    ramp = _fit_ramp(points, stairs[1] - edges[0])
    advantage = float(levels.var()) * len(levels) - ramp.explained
    if len(stairs) <= FEW_STAIRS and advantage > STAIR_ADVANTAGE * len(stairs) * track.noise**2:
        return None
    lag = math.ceil(VISIBLE * track.noise / max(abs(ramp.slope), track.noise / track.size))
    low, high = max(edges[0] + SHORTEST_LEVEL, FIRST_LEVEL), stairs[-1]
    cut = min(max(edges[0] + ramp.onset + lag, low), high)
    return Creep(stairs, cut, max(cut - lag, low), min(cut + lag, high))


def _clipped(track: Track, edges: list[int]) -> tuple[Floats, Floats]:
    """The points between the outer edges with outliers pulled in, and the level of each."""
    levels = [track.level(start, stop) for start, stop in pairwise(edges)]
    means = np.repeat([level.mean for level in levels], [level.size for level in levels])
    reach = CLIP * math.sqrt(max(level.variance for level in levels))
    return np.minimum(np.maximum(track.points[edges[0] : edges[-1]], means - reach), means + reach), means


def _fit_ramp(points: Floats, latest_onset: int) -> _Ramp:
    """The least-squares fit that is flat, then straight, then flat again."""
    size = len(points)
    stride = size // MOST_KNOTS + 1
    onsets, ends = np.arange(0, latest_onset, stride)[:, None], np.arange(size - 1, 0, -stride)
    # A ramp is the difference of two hinges, whose products with the points are running sums of running sums.
    hinges = np.append((points - points.mean())[:0:-1].cumsum().cumsum()[::-1], 0)
    rise, rest = np.maximum(ends - onsets, 1).astype(np.float64), size - 1 - ends
    total = rise * (rise + 1) / 2 + rise * rest
    squares = rise * (rise + 1) * (2 * rise + 1) / 6 + rise**2 * rest - total**2 / size
    products = np.where(ends > onsets, hinges[onsets] - hinges[ends], 0)
    squares = np.where(ends > onsets, squares, 1)
    best = np.unravel_index((products**2 / squares).argmax(), products.shape)
    slope = float(products[best] / squares[best])
    return _Ramp(int(onsets[best[0], 0]), slope, slope * float(products[best]))
