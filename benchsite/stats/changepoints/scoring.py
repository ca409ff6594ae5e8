"""Scoring the evidence for a change point, and fitting its place."""

import math

import numpy as np

from benchsite.stats.changepoints.series import SERIES_WEIGHT, ScaledSeries, Score, Segment
from benchsite.stats.noise import FREEDOM_PER_DIFFERENCE, to_sigmas
from benchsite.stats.types import Floats

# One point is an outlier; two that agree can be a segment.
SHORTEST_SEGMENT = 2
# Fewer points than this at the start of a series say nothing about its noise.
FIRST_SEGMENT = 3
# Real segments wander a little, so no number of points pins one down exactly. In units of the noise variance.
WANDER = 0.01
# A series offers far more short segments than long ones to be fooled by, so their points count for less.
BREVITY = 1.0
# From this many points on, a segment has shown its own noise and outlasted the usual spell of slow runs.
SETTLED = 15
# Real noise swells and ebbs over a few runs, though seldom by this many standard deviations.
SWELL = 6.0
# The sigmas that a low segment loses for each halving of its length below `SETTLED`.
SWELL_COST = 1.1
# A segment of at most this many points may be a cluster of outliers, and is checked point by point.
BRIEF = 5
# A few points leave the noise so uncertain that Student's t doubts even a threefold step. So the noise is
# taken to be at worst some multiple of what shows, combined with some share of the segment. The first pair
# is the tighter bound for a noisy benchmark, the second for a quiet one.
WORST_NOISES = ((1.4, 0.08), (3.0, 0.03))
# Short segments are taken to be at most this many times noisier than they, or the whole series, look.
LOCAL_EXCESS = 2.0
# A segment may hold steps too faint or brief to confirm, which blur it. So a step with less than ample
# evidence is weighed again on just this many points each side.
AMPLE = 8.0
NEAR = (25, 12, 6)
# Keeps the score of a noiseless counter from swamping all others.
HIGHEST_SCORE = 50.0
# Places are fitted with Student's t of this many degrees of freedom, so that one outlier cannot drag a step.
FIT_FREEDOM = 8
# Segments with this many times the variance of the points near a step would pull it off its place.
BLURRED = 1.5
# The step is then placed on just this many points each side.
FOCUS = 12
# A place is plausible while its log-likelihood is within this of the best: about 1 in 20 as likely.
PLAUSIBLE = 3.0


def score_step(series: ScaledSeries, start: int, change_point: int, stop: int) -> Score:
    """Compares the segments on either side of a change point, whole or near it, whichever is clearer."""
    key = start, change_point, stop, series.autocorrelation
    if key in series.scores:
        return series.scores[key]
    best = whole = _score_step(series, start, change_point, stop)
    for reach in NEAR:
        if best.sigmas < AMPLE and max(change_point - start, stop - change_point) > reach:
            near = _score_step(
                series, max(start, change_point - reach), change_point, min(stop, change_point + reach)
            )
            if near.sigmas > best.sigmas and near.step * whole.step > 0:
                best = near
    series.scores[key] = best
    return best


def _score_step(series: ScaledSeries, start: int, change_point: int, stop: int) -> Score:
    old, new = series.segment(start, change_point), series.segment(change_point, stop)
    noise = math.sqrt(_shared_variance(old, new))
    step = new.mean - old.mean
    sign, size = math.copysign(1, step), abs(step)
    if new.size <= BRIEF:
        size = min(
            size,
            _supported_size(
                sign * (series.points[change_point : change_point + 2] - old.mean), new.size, size, noise
            ),
        )
    if old.size <= BRIEF:
        size = min(
            size,
            _supported_size(
                sign * (new.mean - series.points[start:change_point][-2:]), old.size, size, noise
            ),
        )
    t = size / math.sqrt(
        _mean_variance(old, noise, series.autocorrelation)
        + _mean_variance(new, noise, series.autocorrelation)
    )
    elsewhere = FREEDOM_PER_DIFFERENCE * (series.size - (stop - start))
    by_segments = to_sigmas(t, stop - start - 2 + min(SERIES_WEIGHT, elsewhere))
    # Two short segments say little about their own noise, but the rest of the series bounds it.
    bounded = t * noise / (LOCAL_EXCESS * max(noise, series.noise))
    by_series = to_sigmas(bounded, FREEDOM_PER_DIFFERENCE * (series.size - 2))
    at_worst = size / _worst_noise(series, noise) / math.sqrt(1 / old.size + 1 / new.size + WANDER)
    discount = _swell_discount(min(old.size, new.size), size / noise)
    sigmas = max(by_segments - discount, by_series - discount, at_worst)
    return Score(min(sigmas, HIGHEST_SCORE), sign * size, noise, start, stop)


def fit(series: ScaledSeries, start: int, change_point: int, stop: int) -> tuple[int, Floats]:
    """The first place that the change point may have, and the log-likelihood of each from there on."""
    old, new = series.segment(start, change_point), series.segment(change_point, stop)
    low, high = max(start, change_point - FOCUS), min(stop, change_point + FOCUS)
    near = series.segment(low, change_point), series.segment(change_point, high)
    if _shared_variance(old, new) > BLURRED * _shared_variance(*near):
        (old, new), start, stop = near, low, high
    spread = FIT_FREEDOM * _shared_variance(old, new)
    first = min(change_point, max(start + SHORTEST_SEGMENT, FIRST_SEGMENT))
    points = series.points[first - 1 : max(change_point, stop - SHORTEST_SEGMENT)]
    odds = np.log((spread + (points - new.mean) ** 2) / (spread + (points - old.mean) ** 2)).cumsum()
    return first, (odds - odds.max()) * ((FIT_FREEDOM + 1) / 2)


def _worst_noise(series: ScaledSeries, noise: float) -> float:
    """The most noise that a benchmark could plausibly have when it shows only `noise`."""
    if series.unit:
        return math.inf
    return min(math.hypot(factor * noise, hidden) for factor, hidden in WORST_NOISES)


def _swell_discount(length: int, height: float) -> float:
    """The sigmas that a segment loses for being both short and, in standard deviations, low."""
    if length >= SETTLED or height >= SWELL:
        return 0.0
    return SWELL_COST * math.log2(SETTLED / length) * (1 - (height / SWELL) ** 2)


def _mean_variance(segment: Segment, noise: float, autocorrelation: float) -> float:
    """The variance of a segment's mean, if it shares `noise` with its neighbour."""
    size = segment.size
    # A short segment cannot prove that it is quieter than its neighbour, and a ragged one may be a spell.
    variance = noise**2 if size >= SETTLED else max(segment.variance, noise**2)
    correlated = 1 + 2 * autocorrelation / (1 - autocorrelation) * (
        1 - (1 - autocorrelation**size) / (size * (1 - autocorrelation))
    )
    return variance * ((1 + BREVITY / size) * correlated / size + WANDER / 2)


def _shared_variance(old: Segment, new: Segment) -> float:
    return (old.variance * old.size + new.variance * new.size) / (old.size + new.size)


def _supported_size(distances: Floats, count: int, size: float, noise: float) -> float:
    """How large a step the points next to it vouch for: one outlier beside an ordinary point is none."""
    nearest = min(distances.tolist())
    if count <= SHORTEST_SEGMENT:
        return max(nearest + noise / 2, 0)
    return size if nearest > size / 2 else max(nearest + noise, 0)
