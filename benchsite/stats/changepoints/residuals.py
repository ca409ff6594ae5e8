"""What is left of many series once their segments are taken out, lined up by run."""

from collections.abc import Sequence

import numpy as np

from benchsite.stats.changepoints.series import ScaledSeries
from benchsite.stats.types import Floats, Ints

# No point counts as further from its segment than this many sigmas, so no one series sways a run.
LOUDEST = 3.0
# One series is too short to show its own correlation reliably; this many together do.
FEWEST_FOR_AUTOCORRELATION = 20
# Beyond this, correlation comes from slopes and steps rather than from noise.
HIGHEST_AUTOCORRELATION = 0.6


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
