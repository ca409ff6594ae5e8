"""Tells a brief segment from a run of bad luck, by the outliers that these series have had before.

The score of a step assumes bell-shaped noise. Benchmarks also throw outliers and flip between two
segments, and among hundreds of series some will do so several times in a row.
"""

import math
from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.series import ScaledSeries, Segment
from benchsite.stats.types import Ints

# No record of outliers explains a segment longer than this.
LONGEST_OUTLIER_SEGMENT = 25
# An earlier outlier is a precedent for a step if it went at least this share as far.
ALIKE = 0.7
# Points nearer to their segment than this many sigmas are ordinary noise, which the score allows for.
OUTLIER_SIGMAS = 3.0
# After this many points without an outlier, the first is a change, however ragged the series becomes later.
CLEAN_RECORD = 15
# A run with this many times the usual number of outliers went wrong as a whole.
CROWD = 3
# A series that has visited a segment this often within this many points each side flips there by habit.
# Fewer visits may well be a bad commit that was reverted and landed again.
HABIT = 3
HABIT_WINDOW = 80


class OutlierRecord:
    """The points that lie far from their segment, over all series of the same runs."""

    def __init__(self, all_series: Sequence[ScaledSeries], columns: Sequence[Ints]) -> None:
        self.series_count = len(all_series)
        self._offsets = {series: series.residuals()[0] for series in all_series}
        self._sizes = np.array([series.size for series in all_series])
        offsets = np.concatenate(list(self._offsets.values()))
        sigmas = np.abs(offsets)
        sigmas /= np.repeat([series.calm for series in all_series], self._sizes)
        far = np.flatnonzero(sigmas > OUTLIER_SIGMAS)
        far = far[offsets[far].argsort()]
        self._far_offsets, self._far_sigmas = offsets[far], sigmas[far]
        self._far_rows = self._sizes.cumsum().searchsorted(far, side="right")
        self._far_columns = np.concatenate(columns)[far]
        self._run_count = max(int(where[-1]) for where in columns) + 1

    def expected(self, series: ScaledSeries, start: int, stop: int, home: Segment, rivals: int) -> float:
        """How many of `rivals` series would have outliers from `home` like points `start:stop`, by chance."""
        size = stop - start
        step = series.segment(start, stop).mean - home.mean
        if not step:
            return rivals
        outlier_count = int(np.count_nonzero((series.points[start:stop] - home.mean) / step > 0.5))
        own = self._offsets[series] / step >= ALIKE
        own[start:stop] = False
        if start >= CLEAN_RECORD and not own[:start].any():
            seen, known = 0, start
        else:
            seen, known = int(np.count_nonzero(own)), series.size - size
        # One freak run must not delay every later alert, so each series is forgiven one.
        in_a_row = (max(seen - 1, 0) / known) ** outlier_count
        if self.series_count > 1:
            noise, newest = math.sqrt(home.variance), start == series.size - 1
            in_a_row = max(in_a_row, self._among_others(step, noise, outlier_count, seen, known, newest))
        # Few series have a habit, so the rivals do not multiply its chance.
        habit = _by_habit(series, start, stop, home.mean, step)
        return max(rivals * math.comb(size, outlier_count) * in_a_row, habit)

    def _among_others(
        self, step: float, noise: float, outlier_count: int, seen: int, known: int, newest: bool
    ) -> float:
        """The chance of such outliers, going by other series that look just as calm."""
        reach = ALIKE * step
        edge = int(self._far_offsets.searchsorted(reach / 2))
        beyond = slice(edge, None) if step > 0 else slice(edge)
        # Far in both senses: neither a noisy series' scatter nor a counter's tiny ticks are a precedent.
        alike = self._far_sigmas[beyond] >= abs(reach) / noise
        if newest:
            # Others that jump in the same run are no precedent: one commit often slows a few benchmarks.
            alike &= self._far_columns[beyond] < self._run_count - 1
        rows, columns = self._far_rows[beyond][alike], self._far_columns[beyond][alike]
        if not len(rows):
            return 0.0
        # A bad run throws many series at once. That says little about the outliers of one series.
        by_run = np.bincount(columns, minlength=self._run_count)
        usual = np.partition(by_run, len(by_run) * 3 // 4)[len(by_run) * 3 // 4]
        counts = np.bincount(rows[by_run[columns] <= CROWD * (usual + 1)], minlength=self.series_count)
        # The rate at which each series outliers again, given that it has just done so.
        again = np.maximum(counts - 1, 0) / self._sizes
        # Series with more outliers than this one's record allows are a poor guide to it.
        weights = np.exp(np.minimum(seen - again * known, 0) / 2)
        return float((weights * counts / self._sizes * again ** (outlier_count - 1)).sum() / weights.sum())


def _by_habit(series: ScaledSeries, start: int, stop: int, home: float, step: float) -> float:
    """The chance of so long a visit to a segment that the series keeps jumping to and leaving."""
    first = max(start - HABIT_WINDOW, 0)
    way = (series.points[first : stop + HABIT_WINDOW] - home) / step
    away = way > 0.5
    crossings = (np.flatnonzero(away[1:] != away[:-1]) + 1).tolist()
    if len(crossings) < 2 * HABIT:
        return 0.0
    shares = way.tolist()
    visits = {
        enter: leave - enter
        for enter, leave in zip(crossings[int(away[0]) :: 2], crossings[int(away[0]) + 1 :: 2], strict=False)
        if leave - enter <= LONGEST_OUTLIER_SEGMENT
        and (leave <= start - first or enter >= stop - first)
        and abs(shares[enter] - 1) < 1 - ALIKE
        and abs(shares[enter - 1]) < 1 - ALIKE
    }
    if len(visits) < HABIT or (start >= CLEAN_RECORD and min(visits) >= start - first):
        return 0.0
    stays = 1 - len(visits) / sum(visits.values())
    return len(visits) / (len(way) - int(away.sum())) * stays ** (stop - start - 1)
