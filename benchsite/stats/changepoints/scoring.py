"""How strongly a series says that its level differs on the two sides of a place, and where that place is."""

import math

import numpy as np

from benchsite.stats.changepoints.series import SERIES_WEIGHT, Evidence, Level, Track
from benchsite.stats.noise import FREEDOM_PER_DIFFERENCE, to_sigmas
from benchsite.stats.types import Floats

# One point is an outlier; two that agree can be a level.
SHORTEST_LEVEL = 2
# Fewer points than this at the start of a series say nothing about its noise.
FIRST_LEVEL = 3
# Real levels wander a little, so no number of points pins one down exactly. In units of the noise variance.
WANDER = 0.01
# A series offers far more short stretches than long ones to be fooled by, so their points count for less.
BREVITY = 1.0
# From this many points on, a level has shown its own noise and outlasted the usual spell of slow runs.
SETTLED = 15
# Real noise swells and ebbs over a few runs, though seldom by this many standard deviations.
SWELL = 6.0
# The sigmas that a low level loses for each halving of its length below `SETTLED`.
SWELL_COST = 1.1
# A level of at most this many points may be a cluster of outliers, and is checked point by point.
BRIEF = 5
# A few points leave the noise so uncertain that Student's t doubts even a threefold step. So the noise is
# taken to be at worst some multiple of what shows, combined with some share of the level. The first pair
# is the tighter bound for a noisy benchmark, the second for a quiet one.
WORST_NOISES = ((1.4, 0.08), (3.0, 0.03))
# Short levels are taken to be at most this many times noisier than they, or the whole series, look.
LOCAL_EXCESS = 2.0
# A level may hold steps too faint or brief to confirm, which blur it. So a step with less than ample
# evidence is weighed again on just this many points each side.
AMPLE = 8.0
NEAR = (25, 12, 6)
# Keeps the score of a noiseless counter from swamping all others.
HIGHEST_SCORE = 50.0
# Places are fitted with Student's t of this many degrees of freedom, so that one outlier cannot drag a step.
FIT_FREEDOM = 8
# Levels with this many times the variance of the points near a step would pull it off its place.
BLURRED = 1.5
# The step is then placed on just this many points each side.
FOCUS = 12
# A place is plausible while its log-likelihood is within this of the best: about 1 in 20 as likely.
PLAUSIBLE = 3.0


def weigh(track: Track, start: int, cut: int, stop: int) -> Evidence:
    """Compares `start:cut` with `cut:stop`, whole or near the cut, whichever shows the step better."""
    key = start, cut, stop, track.memory
    if key in track.weighed:
        return track.weighed[key]
    best = whole = _weigh(track, start, cut, stop)
    for reach in NEAR:
        if best.sigmas < AMPLE and max(cut - start, stop - cut) > reach:
            near = _weigh(track, max(start, cut - reach), cut, min(stop, cut + reach))
            if near.sigmas > best.sigmas and near.step * whole.step > 0:
                best = near
    track.weighed[key] = best
    return best


def _weigh(track: Track, start: int, cut: int, stop: int) -> Evidence:
    old, new = track.level(start, cut), track.level(cut, stop)
    noise = math.sqrt(_shared_variance(old, new))
    step = new.mean - old.mean
    sign, size = math.copysign(1, step), abs(step)
    if new.size <= BRIEF:
        size = min(size, _vouched(sign * (track.points[cut : cut + 2] - old.mean), new.size, size, noise))
    if old.size <= BRIEF:
        size = min(size, _vouched(sign * (new.mean - track.points[start:cut][-2:]), old.size, size, noise))
    t = size / math.sqrt(_mean_variance(old, noise, track.memory) + _mean_variance(new, noise, track.memory))
    elsewhere = FREEDOM_PER_DIFFERENCE * (track.size - (stop - start))
    by_levels = to_sigmas(t, stop - start - 2 + min(SERIES_WEIGHT, elsewhere))
    # Two short levels say little about their own noise, but the rest of the series bounds it.
    bounded = t * noise / (LOCAL_EXCESS * max(noise, track.noise))
    by_series = to_sigmas(bounded, FREEDOM_PER_DIFFERENCE * (track.size - 2))
    at_worst = size / _worst_noise(track, noise) / math.sqrt(1 / old.size + 1 / new.size + WANDER)
    discount = _swell_discount(min(old.size, new.size), size / noise)
    sigmas = max(by_levels - discount, by_series - discount, at_worst)
    return Evidence(min(sigmas, HIGHEST_SCORE), sign * size, noise, start, stop)


def fit(track: Track, start: int, cut: int, stop: int) -> tuple[int, Floats]:
    """The first allowed place for the step near `cut`, and the log-likelihood of each from there on."""
    old, new = track.level(start, cut), track.level(cut, stop)
    low, high = max(start, cut - FOCUS), min(stop, cut + FOCUS)
    near = track.level(low, cut), track.level(cut, high)
    if _shared_variance(old, new) > BLURRED * _shared_variance(*near):
        (old, new), start, stop = near, low, high
    spread = FIT_FREEDOM * _shared_variance(old, new)
    first = min(cut, max(start + SHORTEST_LEVEL, FIRST_LEVEL))
    points = track.points[first - 1 : max(cut, stop - SHORTEST_LEVEL)]
    odds = np.log((spread + (points - new.mean) ** 2) / (spread + (points - old.mean) ** 2)).cumsum()
    return first, (odds - odds.max()) * ((FIT_FREEDOM + 1) / 2)


def _worst_noise(track: Track, noise: float) -> float:
    """The most noise that a benchmark could plausibly have when it shows only `noise`."""
    if track.unit:
        return math.inf
    return min(math.hypot(factor * noise, hidden) for factor, hidden in WORST_NOISES)


def _swell_discount(length: int, height: float) -> float:
    """The sigmas that a level loses for being both short and, in standard deviations, low."""
    if length >= SETTLED or height >= SWELL:
        return 0.0
    return SWELL_COST * math.log2(SETTLED / length) * (1 - (height / SWELL) ** 2)


def _mean_variance(level: Level, noise: float, memory: float) -> float:
    """The variance of a level's mean, if it shares `noise` with its neighbour."""
    size = level.size
    # A short level cannot prove that it is quieter than its neighbour, and a ragged one may be just a spell.
    variance = noise**2 if size >= SETTLED else max(level.variance, noise**2)
    correlated = 1 + 2 * memory / (1 - memory) * (1 - (1 - memory**size) / (size * (1 - memory)))
    return variance * ((1 + BREVITY / size) * correlated / size + WANDER / 2)


def _shared_variance(old: Level, new: Level) -> float:
    return (old.variance * old.size + new.variance * new.size) / (old.size + new.size)


def _vouched(distances: Floats, count: int, size: float, noise: float) -> float:
    """How large a step the points next to it vouch for: one outlier beside an ordinary point is none."""
    nearest = min(distances.tolist())
    if count <= SHORTEST_LEVEL:
        return max(nearest + noise / 2, 0)
    return size if nearest > size / 2 else max(nearest + noise, 0)
