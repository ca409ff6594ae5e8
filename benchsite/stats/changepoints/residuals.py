"""What is left of many series once their levels are taken out, lined up by run."""

from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.series import Track
from benchsite.stats.types import Floats, Ints

# No point counts as further from its level than this many sigmas, so no one series sways a run.
LOUDEST = 3.0
# One series is too short to show its own correlation reliably; this many together do.
FEWEST_FOR_MEMORY = 20
# Beyond this, correlation comes from slopes and steps rather than from noise.
HIGHEST_MEMORY = 0.6


def residual_table(tracks: Sequence[Track], columns: Sequence[Ints]) -> Floats:
    """Series by run, in sigmas from the series' level. NaN where a series was not measured."""
    table = np.full((len(tracks), max(int(where[-1]) for where in columns) + 1), np.nan)
    for row, track, where in zip(table, tracks, columns, strict=True):
        offsets, noise = track.residuals()
        row[where] = offsets / noise
    np.clip(table, -LOUDEST, LOUDEST, out=table)
    return table


def shared_memory(tracks: Sequence[Track], columns: Sequence[Ints]) -> float:
    """The typical correlation between a series' noise in one run and in the next."""
    if len(tracks) < FEWEST_FOR_MEMORY:
        return 0.0
    table = residual_table(tracks, columns)
    # A small step in all series must not pass for memory and so hide itself.
    table -= np.nanmean(table, axis=0)
    products, squares = np.nansum(table[:, 1:] * table[:, :-1], axis=1), np.nansum(table**2, axis=1)
    if np.count_nonzero(noisy := squares > 1) < FEWEST_FOR_MEMORY:
        return 0.0
    return min(max(float(np.median(products[noisy] / squares[noisy])), 0.0), HIGHEST_MEMORY)
