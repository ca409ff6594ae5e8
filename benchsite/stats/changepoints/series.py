"""A series on the scale it is judged on, with robust summaries of its segments."""

import math
import sys
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchsite.stats.noise import LEAST_NOISE, QUARTILE_SPAN, middle
from benchsite.stats.types import Floats

# Points further than this many sigmas from a segment's median count as if they lay at that distance.
CLIP = 2.5
# A segment's own scatter is blended with the whole series', which weighs as much as this many points.
SERIES_WEIGHT = 2
# A segment this long can show that it belongs to a quiet era: the series then counts for at most this many
# times its own variance.
SELF_SUFFICIENT = 12
QUIETER = 4


class Segment(NamedTuple):
    """A segment of a series, taken as steady."""

    size: int
    mean: float
    """With outliers clipped: nearly as precise as the mean and as safe as the median."""
    variance: float


class Score(NamedTuple):
    sigmas: float
    step: float
    noise: float
    start: int
    stop: int
    """`start:stop` are the points that were compared."""


def rescale(rows: Floats) -> tuple[Floats, Floats]:
    """Puts rows on a scale where 0.01 is about 1%. Returns them and each row's unit, 0 for logarithms.

    Timing noise grows with the segment, which logarithms undo. A row that touches or crosses zero has
    none, and is divided by its largest magnitude instead.
    """
    sizes = np.abs(rows)
    one_sign = (rows.min(axis=1) > 0) | (rows.max(axis=1) < 0)
    if one_sign.all():
        return np.sign(rows) * np.log(sizes), np.zeros(len(rows))
    largest = sizes.max(axis=1)
    units = np.where(one_sign, 0, np.where(largest > 0, largest, 1))
    scaled = np.sign(rows) * np.log(np.where(one_sign[:, None], sizes, 1))
    scaled[~one_sign] = rows[~one_sign] / units[~one_sign, None]
    return scaled, units


class ScaledSeries:
    """One series under analysis.

    `points` are its `values` rescaled, and `noise` is their standard deviation. `calm` is that within
    one level, for a series that flips between two. `change_points` holds where each segment starts.
    """

    def __init__(self, values: Floats, points: Floats, unit: float, noise: float, calm: float) -> None:
        self.values = values
        self.points = points
        self.unit = unit
        self.noise = noise
        self.calm = calm
        self.size = len(points)
        self.change_points: list[int] = []
        # The correlation between the noise of successive runs, where other series allow an estimate.
        self.autocorrelation = 0.0
        # The stages ask about the same change points again, so their scores are kept.
        self.scores: dict[tuple[int, int, int, float], Score] = {}
        self._segments: dict[tuple[int, int], Segment] = {}
        self._medians: dict[tuple[int, int], float] = {}

    @property
    def edges(self) -> list[int]:
        return [0, *self.change_points, self.size]

    def around(self, index: int) -> tuple[int, int]:
        """The nearest edges before and after `index`, other than itself."""
        edges = self.edges
        return edges[bisect_left(edges, index) - 1], edges[bisect_right(edges, index)]

    def median(self, start: int, stop: int) -> float:
        """In the series' own unit."""
        if (start, stop) not in self._medians:
            self._medians[start, stop] = middle(sorted(self.values[start:stop].tolist()))
        return self._medians[start, stop]

    def in_unit(self, spread: float, near: float) -> float:
        """A spread of `points`, as a spread of the values around `near`."""
        if spread <= 2 * LEAST_NOISE:
            return 0.0
        return min(spread * (self.unit or abs(near)), sys.float_info.max)

    def segment(self, start: int, stop: int) -> Segment:
        if (start, stop) not in self._segments:
            self._segments[start, stop] = _summarise(sorted(self.points[start:stop].tolist()), self.noise)
        return self._segments[start, stop]

    def residuals(self) -> tuple[Floats, Floats]:
        """Each point's distance from its segment, and the noise of that segment."""
        offsets, noise = self.points.copy(), np.empty(self.size)
        for start, stop in pairwise(self.edges):
            segment = self.segment(start, stop)
            offsets[start:stop] -= segment.mean
            noise[start:stop] = math.sqrt(segment.variance)
        return offsets, noise


def _summarise(ordered: list[float], series_noise: float) -> Segment:
    size, centre = len(ordered), middle(ordered)
    # The segment may be far noisier than the series as a whole; its quartiles show that.
    quarter = (size + 1) // 4
    reach = CLIP * max(
        series_noise, (ordered[-1 - quarter] - ordered[quarter]) / QUARTILE_SPAN if size > 7 else 0
    )
    low, high = bisect_left(ordered, centre - reach), bisect_right(ordered, centre + reach)
    inner = ordered[low:high]
    shift = (math.fsum(inner) - centre * len(inner) + reach * (size - high - low)) / size
    squares = math.dist(inner, [centre] * len(inner)) ** 2 + reach**2 * (size - len(inner)) - size * shift**2
    prior = series_noise**2
    # Values that tie are quantised, not quiet.
    if size >= SELF_SUFFICIENT and ordered[quarter] < centre < ordered[-1 - quarter]:
        prior = min(prior, QUIETER * squares / size)
    variance = (squares + SERIES_WEIGHT * prior) / (size - 1 + SERIES_WEIGHT)
    return Segment(size, centre + shift, max(variance, LEAST_NOISE**2))
