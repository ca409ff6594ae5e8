"""How far the mean change of many rows may be from the truth.

The rows of one run share noise: a warm room or a busy host slows them all. Treating them as independent would
shrink the interval with every benchmark that is added. So the rows are first averaged within each run of the
history, and the noise is read from how much that average has moved from run to run.
"""

from collections.abc import Sequence

import numpy as np

from benchsite.stats.comparison.noise import FEWEST_DIFFERENCES, LONG_LAG, short_lived
from benchsite.stats.comparison.sides import count, medians
from benchsite.stats.comparison.verdicts import INTERVAL_RISK
from benchsite.stats.noise import (
    FREEDOM_PER_DIFFERENCE,
    LEAST_NOISE,
    TRIM,
    from_sigmas,
    neighbour_noise,
    two_sided_sigmas,
)
from benchsite.stats.types import Flags, Floats, Ints

# A run with less than this share of a group's rows, such as a rerun of a few, says little about their mean.
_LEAST_SHARE = 0.5
# Noise that carries over from run to run leaves fewer independent differences. This bounds the allowance.
_MOST_CARRY_OVER = 4


@np.errstate(all="ignore")
def margins(history: Floats, signs: Floats, groups: Sequence[Ints]) -> Floats:
    """For each group of rows, half the 95% interval of their mean change in logarithm between two runs.

    `history` has a column for each run, oldest first, and NaN for each gap. `signs` is 1 for a row in which
    higher is better, and otherwise -1. A margin is NaN where the history is too short to tell.
    """
    if history.shape[1] <= FEWEST_DIFFERENCES or not groups:
        return np.full(len(groups), np.nan)
    jumps = _jumps(np.where(history > 0, np.log(history), np.nan) * signs[:, None])
    # In the mean, one row's step and another's opposite step would look like noise that came back.
    order = _gaps_last(jumps)
    packed = np.take_along_axis(jumps, order, axis=1)
    np.put_along_axis(jumps, order, np.where(_are_steps(packed), 0, packed), axis=1)
    means = np.array([_mean_jumps(jumps[rows]) for rows in groups])
    means = np.take_along_axis(means, _gaps_last(means), axis=1)
    noise = np.where(_are_steps(means), np.nan, means)
    differences = count(noise)
    near = np.nansum(noise * noise, axis=1) / differences
    # The two sides lie far apart, where runs differ more than neighbours do if the noise carries over.
    path = np.where(np.isnan(means), np.nan, np.nancumsum(noise, axis=1))
    far = np.square(path[:, LONG_LAG:] - path[:, :-LONG_LAG])
    variance = np.fmax(near, np.where(count(far) >= LONG_LAG, np.nansum(far, axis=1) / count(far), np.nan))
    freedom = FREEDOM_PER_DIFFERENCE * differences / np.fmin(np.fmax(variance / near, 1), _MOST_CARRY_OVER)
    found = np.sqrt(variance) * from_sigmas(two_sided_sigmas(INTERVAL_RISK), np.maximum(freedom, 2))
    return np.where(differences >= FEWEST_DIFFERENCES, found, np.nan)


@np.errstate(all="ignore")
def disagreements(runs: Floats, signs: Floats, groups: Sequence[Ints]) -> Floats:
    """For each group of rows, how far their mean in a side's typical run lies from the side's own.

    `runs` has a column for each run of the side. If it has two and one is bad, the side lies halfway.
    """
    logs = np.where(runs > 0, np.log(runs), np.nan) * signs[:, None]
    off = logs - medians(logs)[:, None]
    means = [
        np.where(count(off[rows].T), np.nansum(off[rows], axis=0) / len(rows), np.nan) for rows in groups
    ]
    return np.nan_to_num(medians(np.abs(means)))


def _jumps(table: Floats) -> Floats:
    """Each number less the previous one in its row, so that a benchmark that comes or goes moves nothing."""
    latest = np.maximum.accumulate(np.where(np.isnan(table), 0, np.arange(table.shape[1])), axis=1)
    jumps: Floats = table[:, 1:] - np.take_along_axis(table, latest[:, :-1], axis=1)
    return jumps


def _mean_jumps(jumps: Floats) -> Floats:
    rows = count(jumps.T)
    return np.where(rows >= _LEAST_SHARE * len(jumps), np.nansum(jumps, axis=0) / rows, np.nan)


def _gaps_last(table: Floats) -> Ints:
    return np.argsort(np.isnan(table), axis=1, kind="stable")


def _are_steps(jumps: Floats) -> Flags:
    """Which jumps are far ones that lasted. Those that came back are noise, however far."""
    points = np.cumsum(np.hstack([np.zeros((len(jumps), 1)), jumps]), axis=1)
    far = TRIM * np.sqrt(2) * neighbour_noise(points)[:, None] + LEAST_NOISE
    steps: Flags = (np.abs(jumps) > far) & (short_lived(points) <= far)
    return steps
