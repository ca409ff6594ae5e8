"""How much each series of a table moves by itself, and which outliers the table has had."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchsite.stats.comparison.sides import Side, count, medians
from benchsite.stats.noise import FREEDOM_PER_DIFFERENCE, LEAST_NOISE, TRIM, neighbour_noise
from benchsite.stats.types import Flags, Floats

# A far jump that is undone within this many runs is noise. One that lasts longer is a step.
RETURNS_WITHIN = 5
# A run in which this share of the series jump and return was disturbed, and says nothing about any one.
DISTURBED_SHARE = 0.25
# Fewer differences between runs than this say nothing useful about the noise.
FEWEST_DIFFERENCES = 3
# With fewer than this in the history, those between a side's own runs are added.
ENOUGH_DIFFERENCES = 10
# Runs this far apart show how much of the noise carries over from one run to the next.
LONG_LAG = 4
# Even a long history may look this many times quieter than it is, if it has kept to one of two levels.
QUIET_BY_LUCK = 4
# Noise under this fraction is no guide to how far a series can jump, as it may be the timer's last digit.
QUIETEST = 0.002


class Record(NamedTuple):
    """What a stretch of runs shows. The tables have a column for each run."""

    squares: Floats
    """The sum of half the squared differences between neighbouring runs, without steps."""
    differences: Floats
    """How many differences that sum has."""
    spikes: Floats
    """How far each result lies beyond both its neighbours."""
    shares: Floats
    """What each result adds to `squares`."""
    carry_over: float
    """The variance between distant runs beyond that between neighbours, as a multiple of the latter."""


def read_record(table: Floats, *, may_step: bool) -> Record:
    """Reads a table of scaled values, with a column for each run and NaN for each gap."""
    if table.shape[1] < 2:
        return Record(np.zeros(len(table)), np.zeros(len(table)), table[:, :0], table[:, :0], 0.0)
    columns = np.argsort(~np.isnan(table), axis=1, kind="stable")
    cells = columns + table.shape[1] * np.arange(len(table))[:, None]
    points = table.take(cells)

    def by_run(per_jump: Floats) -> Floats:
        spread = np.zeros(table.shape)
        spread.put(cells[:, 1:], per_jump)
        return spread

    jumps = np.diff(points, axis=1)
    far = TRIM * np.sqrt(2) * neighbour_noise(points)[:, None] + LEAST_NOISE
    spikes = _taken_back(points, 1)
    undone = short_lived(points) if may_step else np.abs(jumps)
    is_step = (np.abs(jumps) > far) & (undone <= far)
    disturbed = (by_run(spikes - far) > 0).sum(axis=0) > max(DISTURBED_SHARE * len(table), 2)
    kept = ~np.isnan(jumps) & ~is_step & ~disturbed[columns[:, 1:]] & ~disturbed[columns[:, :-1]]
    sizes = np.where(kept, np.where(np.abs(jumps) > far, undone, np.abs(jumps)), 0)
    squares = sizes * sizes / 2
    shares = squares.copy()
    shares[:, :-1] += squares[:, 1:]
    steady = np.where(np.isnan(jumps), np.nan, np.cumsum(np.where(is_step, 0, np.nan_to_num(jumps)), axis=1))
    return Record(squares.sum(axis=1), kept.sum(axis=1), by_run(spikes), by_run(shares), _carry_over(steady))


def short_lived(points: Floats) -> Floats:
    """How much of each jump either is soon taken back, or itself takes back a recent one."""
    forwards, backwards = (_taken_back(runs, RETURNS_WITHIN) for runs in (points, points[:, ::-1]))
    return np.maximum(forwards, backwards[:, ::-1])


def _taken_back(points: Floats, within: int) -> Floats:
    """How much of each jump the following runs take back."""
    # With a row for each run, every slice below is one stretch of memory.
    runs = np.ascontiguousarray(points.T)
    jumps = runs[1:] - runs[:-1]
    direction, back = np.sign(jumps), np.zeros(jumps.shape)
    for later in range(1, min(within, len(jumps) - 1) + 1):
        np.fmax(back[:-later], direction[:-later] * (runs[1:-later] - runs[1 + later :]), out=back[:-later])
    return np.ascontiguousarray(np.fmin(np.abs(jumps), back).T)


def _carry_over(points: Floats) -> float:
    """The typical row's, less its own standard error, so that a few short rows do not invent one."""
    near, distant = (np.square(points[:, lag:] - points[:, :-lag]) for lag in (1, LONG_LAG))
    pairs = count(distant)
    ratios = np.nansum(distant, axis=1) / pairs / (np.nansum(near, axis=1) / count(near))
    known = np.isfinite(ratios) & (pairs >= LONG_LAG)
    if not known.any():
        return 0.0
    return max(float(medians(ratios[known][None])[0] - 1 - 2 / np.sqrt(pairs[known].sum())), 0.0)


@dataclass(frozen=True)
class Prior:
    """How the variances of a table's series are distributed, as in Smyth's moderated t (limma, 2004).

    Series that are alike lend each other degrees of freedom, which a short history lacks.
    """

    variance: float = 0.0
    freedom: float = 0.0
    spread: float = 0.0
    """The variance of the logarithms of the true variances."""

    @classmethod
    def fitted(cls, variances: Floats, freedom: Floats) -> "Prior":
        known = (variances > 0) & (freedom >= FREEDOM_PER_DIFFERENCE * FEWEST_DIFFERENCES)
        if known.sum() < 4:
            return cls()
        halves = freedom[known] / 2
        logs = np.log(variances[known]) - _log_bias(halves)
        spread = max(float(logs.var(ddof=1) - _trigamma(halves).mean()), 1e-3)
        # Solves trigamma(half) = spread to within a tenth. Few rows show the spread poorly, and lend little.
        half = min((1 + np.sqrt(1 + 3 * spread)) / (2 * spread), known.sum() / 4)
        return cls(float(np.exp(logs.mean() + _log_bias(np.array(half)))), 2 * float(half), spread)

    def moderated(self, variances: Floats, freedom: Floats) -> tuple[Floats, Floats]:
        """The variances and their freedom with the prior's added. A far noisier series borrows nothing."""
        unusual = TRIM * np.sqrt(_trigamma(freedom / 2) + self.spread)
        lent = np.where(np.log(variances / self.variance) > unusual, 0, self.freedom)
        well_known = freedom >= FREEDOM_PER_DIFFERENCE * ENOUGH_DIFFERENCES
        limit = np.where(well_known, QUIET_BY_LUCK**2 * (variances + QUIETEST**2), np.inf)
        typical = np.minimum(self.variance, limit)
        return (variances * freedom + typical * lent) / (freedom + lent), freedom + lent


def _log_bias(half: Floats) -> Floats:
    """digamma(half) - log(half): the mean logarithm of a variance estimate over the true variance."""
    shifted = half + 2
    bias: Floats = (
        np.log(shifted / half) - 1 / (2 * shifted) - 1 / (12 * shifted**2) - 1 / half - 1 / (half + 1)
    )
    return bias


def _trigamma(half: Floats) -> Floats:
    shifted = half + 2
    return 1 / shifted + 1 / (2 * shifted**2) + 1 / (6 * shifted**3) + 1 / half**2 + 1 / (half + 1) ** 2


class Noise(NamedTuple):
    """One side's noise from run to run, NaN where it is unknown."""

    variance: Floats
    freedom: Floats
    carry_over: Floats
    """See `Record`. NaN where the history is too short to show it."""
    spikes: Floats
    """How far each past result lay beyond both its neighbours, with a column for each run."""
    variance_without: Floats
    """The variance as it would be known without each of those results."""
    runs: float
    """In how many runs a typical series could have shown a spike."""


def read_noise(base: Side, head: Side) -> tuple[Noise, Noise]:
    """The noise of two scaled sides. Sides that share a series share its noise."""
    sides = base, head
    histories = [read_record(side.history, may_step=True) for side in sides]
    repeats = [read_record(side.values, may_step=False) for side in sides]
    shared = np.minimum(histories[0].differences, histories[1].differences) < FEWEST_DIFFERENCES
    everywhere = np.ones(len(shared), dtype=bool)

    def pooled(own: Flags, other: Flags) -> Noise:
        from_history = histories[0].differences * own + histories[1].differences * other
        short = from_history < ENOUGH_DIFFERENCES
        carry_over = np.where(short, np.nan, max(record.carry_over for record in histories))
        return _pooled([*histories, *repeats], [own, other, own & short, other & short], carry_over)

    if shared.all():
        noise = pooled(everywhere, everywhere)
        return noise, noise
    return pooled(everywhere, shared), pooled(shared, everywhere)


def _pooled(records: list[Record], used: list[Flags], carry_over: Floats) -> Noise:
    parts = [(record, rows) for record, rows in zip(records, used, strict=True)]
    squares = np.sum([record.squares * rows for record, rows in parts], axis=0)
    differences = np.sum([record.differences * rows for record, rows in parts], axis=0)
    known = differences >= FEWEST_DIFFERENCES
    spikes = np.hstack([record.spikes * (rows & known)[:, None] for record, rows in parts])
    shares = np.hstack([record.shares * rows[:, None] for record, rows in parts])

    prior = Prior.fitted(squares / differences, FREEDOM_PER_DIFFERENCE * differences)
    variance, freedom = prior.moderated(squares / differences, FREEDOM_PER_DIFFERENCE * differences)
    fewer = np.maximum(differences - 2, 1)[:, None]
    without, _ = prior.moderated(
        np.maximum(squares[:, None] - shares, 0) / fewer, FREEDOM_PER_DIFFERENCE * fewer
    )
    return Noise(
        variance=np.where(known, variance, np.nan),
        freedom=np.where(known, freedom, np.nan),
        carry_over=carry_over,
        spikes=spikes,
        variance_without=without,
        runs=float(np.median(differences[known])) - 1 if known.any() else 0.0,
    )
