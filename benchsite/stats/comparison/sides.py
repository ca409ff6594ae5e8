"""The two sides of a table, and the scale on which they are compared. NaN marks a missing number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchsite.stats.types import Floats

# A series with more of its history at or across zero than this is compared by differences.
_MOSTLY_ONE_SIGN = 0.1


class Side(NamedTuple):
    """The bases, or the heads, of a table. Each array has a row for each benchmark."""

    values: Floats
    """A column for each run that stands for this side."""
    runs: Floats
    """How many runs that is. It exceeds the columns where only their median is known."""
    history: Floats
    """A column for each trend run, oldest first. If the sides share a series, only one of them has it."""
    neighbours: Floats
    """Two columns: the trend runs next to this side's run, which show whether that was an outlier."""
    successor: Floats
    """One column: a later result, where this side stands in for a commit that was not measured."""
    quartiles: Floats
    """Two columns: the lower and upper quartile of a run's samples."""
    samples: Floats
    """How many samples that run has."""


def sample_quartiles(samples: Sequence[float]) -> tuple[float, float]:
    """The quartiles, which unlike the standard deviation ignore a slow first sample."""
    if len(samples) < 2:
        return np.nan, np.nan
    ordered, quarter = sorted(samples), (len(samples) - 1) // 4
    return ordered[quarter], ordered[-1 - quarter]


def count(table: Floats) -> Floats:
    counted: Floats = (~np.isnan(table)).sum(axis=1).astype(np.float64)
    return counted


def _middle_two(table: Floats) -> tuple[Floats, Floats]:
    ordered, rows, known = np.sort(table, axis=1), np.arange(len(table)), count(table).astype(np.intp)
    return ordered[rows, np.maximum(known - 1, 0) // 2], ordered[rows, known // 2]


def medians(table: Floats) -> Floats:
    low, high = _middle_two(table)
    return low / 2 + high / 2


@np.errstate(all="ignore")
def middle_values(table: Floats) -> Floats:
    """Each row's median. Between two positive values it is their geometric mean, as for their reciprocals."""
    low, high = _middle_two(table)
    between = np.where(low > 0, np.sqrt(low) * np.sqrt(high), low / 2 + high / 2)
    return np.where(low == high, low, between)


class Scale:
    """Turns each row's numbers into logarithms, so that a difference is a ratio.

    A row that touches zero has no ratios. Its numbers become fractions of the larger side.
    """

    def __init__(self, base: Side, head: Side) -> None:
        self._base, new = middle_values(base.values), middle_values(head.values)
        self._sign = np.sign(self._base)
        values, history = np.hstack([base.values, head.values]), np.hstack([base.history, head.history])
        others = (history * self._sign[:, None] <= 0).sum(axis=1)
        self._logarithmic = (values * self._sign[:, None] <= 0).sum(axis=1) == 0
        self._logarithmic &= others <= _MOSTLY_ONE_SIGN * count(history)
        larger = np.maximum(np.abs(self._base), np.abs(new))
        self._size = np.where(larger > 0, larger, np.fmax.reduce(np.abs(history), axis=1, initial=5e-324))
        self._never_negative = (np.hstack([values, history]) < 0).sum(axis=1) == 0

    def applied_to(self, side: Side) -> Side:
        names = "values", "history", "neighbours", "successor", "quartiles"
        return side._replace(**{name: self._scaled(getattr(side, name)) for name in names})

    def _scaled(self, table: Floats) -> Floats:
        sign = self._sign[:, None]
        scaled = np.where(
            self._logarithmic[:, None], sign * np.log(sign * table), table / self._size[:, None]
        )
        return np.where(np.isfinite(scaled), scaled, np.nan)

    def distance(self, fraction: Floats) -> Floats:
        """How far apart two values lie on this scale if one is that fraction larger."""
        return np.where(self._logarithmic, np.log1p(fraction), fraction)

    def percent(self, distance: Floats) -> Floats:
        """A distance on this scale as a percentage of the base. It is not finite for a base of zero."""
        linear = distance * self._size / np.abs(self._base)
        linear = np.where(self._never_negative & (self._base > 0), np.maximum(linear, -1), linear)
        return 100 * np.where(self._logarithmic, self._sign * np.expm1(self._sign * distance), linear)
