"""How often these series stray and come back, which tells a brief level from a run of bad luck."""

from collections.abc import Sequence

import numpy as np

from benchsite.stats.change import Ints
from benchsite.stats.evidence import Evidence
from benchsite.stats.track import Track

# Nearer points than this many sigmas are ordinary noise, which the score already allows for.
STRAY = 2.5
# A stray point is a precedent for a step if it went at least this share as far.
ALIKE = 0.7
# The other series' rate of outliers weighs as much as this many of a series' own points.
OTHERS_WEIGHT = 200


class Outliers:
    """The points that lie far from their level, over all series of the same runs."""

    def __init__(self, tracks: Sequence[Track], columns: Sequence[Ints]) -> None:
        self.series_count = len(tracks)
        residuals = [track.residuals() for track in tracks]
        self._own = {track: offsets for track, (offsets, _) in zip(tracks, residuals, strict=True)}
        offsets = np.concatenate([offsets for offsets, _ in residuals])
        sigmas = np.abs(offsets) / np.concatenate([noise for _, noise in residuals])
        far = sigmas > STRAY
        self._point_count = len(offsets)
        self._offsets, self._sigmas, self._columns = offsets[far], sigmas[far], np.concatenate(columns)[far]

    def rate(self, track: Track, step: float, evidence: Evidence, start: int, stop: int) -> float:
        """The chance that one point of `track` strays by `step`, going by all but its points `start:stop`."""
        reach = ALIKE * abs(step)
        own = np.sign(step) * self._own[track] >= reach
        own[start:stop] = False
        # One freak run must not delay every later alert, so the worst is forgiven.
        own_count, own_size = max(int(np.count_nonzero(own)) - 1, 0), track.size - (stop - start)
        if self.series_count == 1:
            return own_count / own_size
        # Far in both senses: the tiny ticks of a steady counter are no precedent for a 50% step.
        alike = (np.sign(step) * self._offsets >= reach / 2) & (self._sigmas >= reach / evidence.noise)
        by_run = np.bincount(self._columns[alike], minlength=1)
        others = float(by_run.sum() - by_run.max()) / self._point_count
        return max(own_count / own_size, (own_count + OTHERS_WEIGHT * others) / (own_size + OTHERS_WEIGHT))
