"""Reports a slope, which the search for steps sees as a staircase, as one change that stays put."""

import math
from itertools import groupby

import numpy as np

from benchsite.stats.change import Floats
from benchsite.stats.evidence import FIRST_LEVEL, SHORTEST_LEVEL
from benchsite.stats.track import Track

# A step must fit better than a straight line by this many noise variances to be a step in its own right.
# Its place was chosen to fit, so it wins by a few even on a true slope.
STEP_ADVANTAGE = 9.0
# Creep is dated where it has moved this many sigmas, which is about where it is first found live.
VISIBLE = 2.0


def merge_creep(track: Track) -> dict[int, tuple[int, int]]:
    """Replaces each run of cuts along one slope with a single cut. Returns those, with their ranges."""
    if len(track.cuts) < 2:
        return {}
    edges = track.edges
    slopes = [_slope_sign(track, *edges[at : at + 3]) for at in range(len(track.cuts))]
    cuts: list[int] = []
    ranges = {}
    for sign, group in groupby(range(len(slopes)), key=slopes.__getitem__):
        stairs = list(group)
        if not sign or len(stairs) == 1:
            cuts += [edges[at + 1] for at in stairs]
            continue
        start, stop = cuts[-1] if cuts else 0, edges[stairs[-1] + 2]
        onset, slope = _ramp(track.points[start:stop], edges[stairs[1] + 1] - start)
        lag = math.ceil(VISIBLE * track.noise / max(abs(slope), track.noise / track.size))
        low, high = max(start + SHORTEST_LEVEL, FIRST_LEVEL), edges[stairs[-1] + 1]
        cuts.append(min(max(start + onset + lag, low), high))
        ranges[cuts[-1]] = max(cuts[-1] - lag, low), min(cuts[-1] + lag, high)
    track.cuts = cuts
    return ranges


def _slope_sign(track: Track, start: int, cut: int, stop: int) -> int:
    """The direction of the line through `start:stop`, or 0 if the step at `cut` describes it better."""
    old, new = track.level(start, cut), track.level(cut, stop)
    step, size = new.mean - old.mean, stop - start
    time = np.arange(size) - (size - 1) / 2
    levels = np.repeat([old.mean, new.mean], [old.size, new.size])
    reach = 3 * math.sqrt(max(old.variance, new.variance))
    points = levels + np.minimum(np.maximum(track.points[start:stop] - levels, -reach), reach)
    explained_by_line = float(points @ time) ** 2 / float(time @ time)
    explained_by_step = step**2 * old.size * new.size / size
    if explained_by_step - explained_by_line > STEP_ADVANTAGE * track.noise**2:
        return 0
    return 1 if step > 0 else -1


def _ramp(points: Floats, latest_onset: int) -> tuple[int, float]:
    """The onset and slope of the best fit that is flat and then straight."""
    # Only the start of a long slope is fitted: it may level off later, and the onset must not move as it grows.
    points = points[: latest_onset + 30]
    count = np.arange(len(points) - 1, 0, -1, dtype=np.float64)[:latest_onset]
    total = count * (count + 1) / 2
    squares = total * (2 * count + 1) / 3 - total**2 / len(points)
    products = (points - points.mean())[::-1].cumsum().cumsum()[::-1][1 : len(count) + 1]
    onset = int((products**2 / squares).argmax())
    return onset, float(products[onset] / squares[onset])
