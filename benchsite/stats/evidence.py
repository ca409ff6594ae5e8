"""How strongly a series says that its level differs on the two sides of a place, and where that place is."""

import math
from typing import NamedTuple

import numpy as np

from benchsite.stats.change import Floats
from benchsite.stats.noise import FREEDOM_PER_DIFFERENCE, to_sigmas
from benchsite.stats.track import SERIES_WEIGHT, Level, Track

# One point is an outlier; two that agree can be a level.
SHORTEST_LEVEL = 2
# Fewer points than this at the start of a series say nothing about its noise.
FIRST_LEVEL = 3
# Real levels wander a little, so no number of points pins one down exactly. In units of the noise variance.
WANDER = 0.04
# A level of at most this many points may be a cluster of outliers, and is checked point by point.
BRIEF = 5
# A few points leave the noise so uncertain that Student's t doubts even a threefold step. A benchmark that
# looks steady is taken to be no worse than this, relative to its level, on top of the noise that it shows.
WORST_HIDDEN_NOISE = 0.08
# Keeps the score of a noiseless counter from swamping all others.
HIGHEST_SCORE = 50.0
# Places are fitted with Student's t of this many degrees of freedom, so that one outlier cannot drag a step.
FIT_FREEDOM = 5
# A place is plausible while its log-likelihood is within this of the best: about 1 in 20 as likely.
PLAUSIBLE = 3.0


class Evidence(NamedTuple):
    sigmas: float
    step: float
    noise: float


def weigh(track: Track, start: int, cut: int, stop: int) -> Evidence:
    """Compares `start:cut` with `cut:stop`."""
    old, new = track.level(start, cut), track.level(cut, stop)
    noise = math.sqrt(_shared_variance(old, new))
    step = new.mean - old.mean
    sign, size = math.copysign(1, step), abs(step)
    if new.size <= BRIEF:
        size = min(size, _vouched(sign * (track.points[cut : cut + 2] - old.mean), new.size, size, noise))
    if old.size <= BRIEF:
        size = min(size, _vouched(sign * (new.mean - track.points[start:cut][-2:]), old.size, size, noise))
    # A short level cannot prove that it is quieter than its neighbour.
    variance = sum(max(level.variance, noise**2) * (1 / level.size + WANDER / 2) for level in (old, new))
    freedom = (
        old.size + new.size - 2 + min(SERIES_WEIGHT, FREEDOM_PER_DIFFERENCE * (track.size - stop + start))
    )
    sigmas = to_sigmas(size / math.sqrt(variance), freedom)
    if not track.unit:
        sigmas = max(sigmas, size / math.sqrt(variance) * noise / math.hypot(1.4 * noise, WORST_HIDDEN_NOISE))
    return Evidence(min(sigmas, HIGHEST_SCORE), sign * size, noise)


def fit(track: Track, start: int, cut: int, stop: int) -> tuple[int, Floats]:
    """The first allowed place for the step near `cut`, and the log-likelihood of each from there on."""
    old, new = track.level(start, cut), track.level(cut, stop)
    spread = FIT_FREEDOM * _shared_variance(old, new)
    first = min(cut, max(start + SHORTEST_LEVEL, FIRST_LEVEL))
    points = track.points[first - 1 : max(cut, stop - SHORTEST_LEVEL)]
    odds = np.log((spread + (points - new.mean) ** 2) / (spread + (points - old.mean) ** 2)).cumsum()
    return first, (odds - odds.max()) * ((FIT_FREEDOM + 1) / 2)


def _shared_variance(old: Level, new: Level) -> float:
    return (old.variance * old.size + new.variance * new.size) / (old.size + new.size)


def _vouched(distances: Floats, count: int, size: float, noise: float) -> float:
    """How large a step the points next to it vouch for: one outlier beside an ordinary point is none."""
    nearest = min(distances.tolist())
    if count <= SHORTEST_LEVEL:
        return max(nearest + noise / 2, 0)
    return size if nearest > size / 2 else max(nearest + noise, 0)
