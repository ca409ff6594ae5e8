"""A series on the scale that it is judged on, with robust summaries of its segments and its residuals."""

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchsite.stats.noise import LEAST_NOISE, QUARTILE_SPAN, middle
from benchsite.stats.types import Floats, Ints

# Points further than this many sigmas from a segment's median count as if they lay at that distance.
CLIP = 2.5
# A segment's own scatter is blended with the whole series', which weighs as much as this many points.
SERIES_WEIGHT = 2
# A segment this long can show that it belongs to a quiet era: the series then counts for at most this many
# times its own variance.
SELF_SUFFICIENT = 12
QUIETER = 4

# No point counts as further from its segment than this many sigmas, so no one series sways a run.
LOUDEST = 3.0
# One series is too short to show its own correlation reliably; this many together do.
FEWEST_FOR_AUTOCORRELATION = 20
# Beyond this, correlation comes from slopes and steps rather than from noise.
HIGHEST_AUTOCORRELATION = 0.6


class Segment(NamedTuple):
    """The points between two change points, which are taken as steady."""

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
        """The median of those points, in the series' own unit."""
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


def residual_table(all_series: Sequence[ScaledSeries], columns: Sequence[Ints]) -> Floats:
    """Series by run, in sigmas from the series' segment. NaN where a series was not measured."""
    table = np.full((len(all_series), max(int(where[-1]) for where in columns) + 1), np.nan)
    for row, series, where in zip(table, all_series, columns, strict=True):
        offsets, noise = series.residuals()
        row[where] = offsets / noise
    np.clip(table, -LOUDEST, LOUDEST, out=table)
    return table


def shared_autocorrelation(all_series: Sequence[ScaledSeries], columns: Sequence[Ints]) -> float:
    """The typical correlation between a series' noise in one run and in the next."""
    if len(all_series) < FEWEST_FOR_AUTOCORRELATION:
        return 0.0
    table = residual_table(all_series, columns)
    # A small step in all series must not pass for autocorrelation and so hide itself.
    table -= np.nanmean(table, axis=0)
    products, squares = np.nansum(table[:, 1:] * table[:, :-1], axis=1), np.nansum(table**2, axis=1)
    if np.count_nonzero(noisy := squares > 1) < FEWEST_FOR_AUTOCORRELATION:
        return 0.0
    return min(max(float(np.median(products[noisy] / squares[noisy])), 0.0), HIGHEST_AUTOCORRELATION)
