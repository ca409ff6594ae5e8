"""Tells a brief level from a run of bad luck, by how these series have strayed and come back before.

The score of a step assumes bell-shaped noise. Benchmarks also throw outliers and flip between two
levels, and among hundreds of series some will do so several times in a row.
"""

import math
from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.series import Level, Track
from benchsite.stats.types import Ints

# No habit of straying explains a level longer than this.
LONGEST_FLUKE = 25
# An earlier stray is a precedent for a step if it went at least this share as far.
ALIKE = 0.7
# Points nearer to their level than this many sigmas are ordinary noise, which the score allows for.
STRAY = 3.0
# After this many points without a stray, the first is a change, however ragged the series becomes later.
CLEAN_RECORD = 15
# A run with this many times the usual number of strays went wrong as a whole.
CROWD = 3
# A series that has visited a level this often within this many points each side flips there by habit.
# Fewer visits may well be a bad commit that was reverted and landed again.
HABIT = 3
HABIT_WINDOW = 80


class Flukes:
    """The points that lie far from their level, over all series of the same runs."""

    def __init__(self, tracks: Sequence[Track], columns: Sequence[Ints]) -> None:
        self.series_count = len(tracks)
        self._offsets = {track: track.residuals()[0] for track in tracks}
        self._sizes = np.array([track.size for track in tracks])
        offsets = np.concatenate(list(self._offsets.values()))
        sigmas = np.abs(offsets)
        sigmas /= np.repeat([track.calm for track in tracks], self._sizes)
        far = np.flatnonzero(sigmas > STRAY)
        far = far[offsets[far].argsort()]
        self._far_offsets, self._far_sigmas = offsets[far], sigmas[far]
        self._far_rows = self._sizes.cumsum().searchsorted(far, side="right")
        self._far_columns = np.concatenate(columns)[far]
        self._run_count = max(int(where[-1]) for where in columns) + 1

    def expected(self, track: Track, start: int, stop: int, home: Level, rivals: int) -> float:
        """How many of `rivals` series would stray from `home` like points `start:stop`, by chance."""
        size = stop - start
        step = track.level(start, stop).mean - home.mean
        if not step:
            return rivals
        strays = int(np.count_nonzero((track.points[start:stop] - home.mean) / step > 0.5))
        own = self._offsets[track] / step >= ALIKE
        own[start:stop] = False
        if start >= CLEAN_RECORD and not own[:start].any():
            seen, known = 0, start
        else:
            seen, known = int(np.count_nonzero(own)), track.size - size
        # One freak run must not delay every later alert, so each series is forgiven one.
        in_a_row = (max(seen - 1, 0) / known) ** strays
        if self.series_count > 1:
            noise, newest = math.sqrt(home.variance), start == track.size - 1
            in_a_row = max(in_a_row, self._among_others(step, noise, strays, seen, known, newest))
        # Few series have a habit, so the rivals do not multiply its chance.
        habit = _by_habit(track, start, stop, home.mean, step)
        return max(rivals * math.comb(size, strays) * in_a_row, habit)

    def _among_others(
        self, step: float, noise: float, strays: int, seen: int, known: int, newest: bool
    ) -> float:
        """A short clean record proves little if series that look just as calm do stray."""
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
        # A bad run throws many series at once. That says little about one series straying by itself.
        by_run = np.bincount(columns, minlength=self._run_count)
        usual = np.partition(by_run, len(by_run) * 3 // 4)[len(by_run) * 3 // 4]
        counts = np.bincount(rows[by_run[columns] <= CROWD * (usual + 1)], minlength=self.series_count)
        # The rate at which each series strays again, given that it has just done so.
        again = np.maximum(counts - 1, 0) / self._sizes
        # Series that stray more often than this one's record allows are a poor guide to it.
        weights = np.exp(np.minimum(seen - again * known, 0) / 2)
        return float((weights * counts / self._sizes * again ** (strays - 1)).sum() / weights.sum())


def _by_habit(track: Track, start: int, stop: int, home: float, step: float) -> float:
    """The chance of so long a visit to a level that the series keeps jumping to and leaving."""
    first = max(start - HABIT_WINDOW, 0)
    way = (track.points[first : stop + HABIT_WINDOW] - home) / step
    away = way > 0.5
    crossings = (np.flatnonzero(away[1:] != away[:-1]) + 1).tolist()
    if len(crossings) < 2 * HABIT:
        return 0.0
    shares = way.tolist()
    visits = {
        enter: leave - enter
        for enter, leave in zip(crossings[int(away[0]) :: 2], crossings[int(away[0]) + 1 :: 2], strict=False)
        if leave - enter <= LONGEST_FLUKE
        and (leave <= start - first or enter >= stop - first)
        and abs(shares[enter] - 1) < 1 - ALIKE
        and abs(shares[enter - 1]) < 1 - ALIKE
    }
    if len(visits) < HABIT or (start >= CLEAN_RECORD and min(visits) >= start - first):
        return 0.0
    stays = 1 - len(visits) / sum(visits.values())
    return len(visits) / (len(way) - int(away.sum())) * stays ** (stop - start - 1)
