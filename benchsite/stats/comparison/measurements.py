"""Comparing results that are given as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from benchsite.stats.comparison.sides import Side, sample_quartiles
from benchsite.stats.comparison.verdicts import Comparison, compare_sides
from benchsite.stats.types import Floats

# Only this many of the newest points of a history speak for today's noise.
RECENT = 40


@dataclass(frozen=True)
class Measurement:
    """A run's result for one series, or the median of a few runs' results."""

    value: float
    samples: Sequence[float] = ()
    history: Sequence[float] = ()
    """The series' trend values, oldest first, up to and including this one. It may hold old steps.

    If both sides belong to one series, give it for the earlier side only.
    """
    runs: int = 1
    """How many runs `value` is the median of."""
    thinned_from: int = 0
    """How many samples there were, if `samples` holds only their extremes, quartiles and median."""


def compare(
    base: Measurement, head: Measurement, *, higher_is_better: bool, least_effect: float = 0.01
) -> Comparison:
    """Compares one pair. A change under `least_effect`, which is a fraction, does not matter."""
    return compare_many([(base, head, higher_is_better, least_effect)])[0]


def compare_many(pairs: Sequence[tuple[Measurement, Measurement, bool, float]]) -> list[Comparison]:
    """Compares rows of (base, head, higher_is_better, least_effect).

    Each interval holds for its own row. The verdicts hold for the table as a whole, so a row whose
    interval only just excludes zero is `unsure` among hundreds.
    """
    if not pairs:
        return []
    bases, heads, higher_is_better, least = zip(*pairs, strict=True)
    return compare_sides(
        _side(bases, "base"), _side(heads, "head"), np.array(higher_is_better), np.array(least, np.float64)
    )


def _side(measurements: Sequence[Measurement], name: str) -> Side:
    """The measurements as one side. `name` goes into the ValueError for a number that is not finite."""
    values = _table([[one.value] for one in measurements], f"{name} value")
    history = _table([one.history[-RECENT:] for one in measurements], f"{name} history")
    _table([one.samples for one in measurements], f"{name} samples")
    runs = np.array([max(one.runs, 1) for one in measurements], dtype=np.float64)
    earlier = np.hstack([np.full((len(runs), 3), np.nan), history])[:, -3:-1]
    return Side(
        values=values,
        runs=runs,
        history=history,
        neighbours=np.where(runs[:, None] == 1, earlier, np.nan),
        successor=np.full((len(runs), 1), np.nan),
        quartiles=np.array([sample_quartiles(one.samples) for one in measurements], dtype=np.float64),
        samples=np.array([max(len(one.samples), one.thinned_from, 1) for one in measurements], np.float64),
    )


def _table(rows: list[Sequence[float]], name: str) -> Floats:
    """Ragged rows, aligned at their ends and padded with NaN."""
    lengths = np.array([len(row) for row in rows])
    width = int(lengths.max())
    numbers = np.fromiter(chain.from_iterable(rows), np.float64, int(lengths.sum()))
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite, not {numbers[~np.isfinite(numbers)][0]}")
    table = np.full((len(rows), width), np.nan)
    table[np.arange(width) >= width - lengths[:, None]] = numbers
    return table
