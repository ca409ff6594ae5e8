"""Is this run better or worse than that one, given how much the benchmark moves by itself?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from benchsite.stats.change import Floats, percent_change
from benchsite.stats.noise import (
    FREEDOM_PER_DIFFERENCE,
    LEAST_NOISE,
    from_sigmas,
    neighbour_noise,
    two_sided_sigmas,
)

Verdict = Literal["better", "worse", "same", "unsure"]

# The chance that an interval misses, and that a whole table holds any false `better` or `worse`.
RISK = 0.05
# Only this many of the newest points of a history speak for today's noise.
RECENT = 40
# Fewer points of history than this say nothing useful about the noise.
SHORTEST_HISTORY = 4
# Samples from one process share its clocks, caches and memory layout. Without a history, runs are taken
# to differ by as much as single samples do and by this much more, relative to the value.
UNSEEN_NOISE = 0.01
# That allowance is a guess, and is trusted like an estimate from this many points.
UNSEEN_FREEDOM = 4
# The standard error of a median over that of a mean.
MEDIAN_ERROR = 1.25
# A base this many sigmas from the median of the few points before it may be a fluke.
FLUKE_SIGMAS = 3.0
FLUKE_WINDOW = 3
# An earlier excursion makes a difference unremarkable if it went at least this share as far.
ALIKE = 0.7


@dataclass(frozen=True)
class Measurement:
    """One run's result for one series."""

    value: float
    samples: Sequence[float] = ()
    history: Sequence[float] = ()
    """The series' trend values, oldest first, up to and including this one. It may hold old steps.

    A head needs one only if it belongs to another series than the base does.
    """


@dataclass(frozen=True)
class Comparison:
    percent: float | None
    """From base to head; None from zero."""
    interval: tuple[float, float] | None
    """95%, in percent; None from zero, or where nothing is known about the noise."""
    verdict: Verdict


class _Side(NamedTuple):
    """The bases, or the heads, of all rows. Spreads are in each row's own unit, and NaN where unknown."""

    value: Floats
    usual: Floats
    """The level just before `value` if that may be a fluke, else `value`."""
    run_noise: Floats
    run_freedom: Floats
    excursion: Floats
    """How far the history has repeatedly strayed for one point and come back."""
    sample_noise: Floats
    sample_count: Floats


def compare(
    base: Measurement, head: Measurement, *, higher_is_better: bool, least_effect: float = 0.01
) -> Comparison:
    """Compares one pair. A difference under `least_effect`, a fraction of the base, does not matter."""
    return compare_many([(base, head, higher_is_better, least_effect)])[0]


def compare_many(pairs: Sequence[tuple[Measurement, Measurement, bool, float]]) -> list[Comparison]:
    """Compares rows of (base, head, higher_is_better, least_effect).

    Each interval holds for its own row. The verdicts hold for the table as a whole, so a row whose
    interval only just excludes zero is `unsure` among hundreds.
    """
    if not pairs:
        return []
    base, head = _side([pair[0] for pair in pairs], "base"), _side([pair[1] for pair in pairs], "head")
    least = np.array([pair[3] for pair in pairs], dtype=np.float64)
    if not (least >= 0).all():
        raise ValueError("least_effect must be zero or more")
    error, freedom = _error(base, head)
    # If either value may be a fluke, a difference must hold with and without it.
    differences = np.array(
        [new - old for new in (head.value, head.usual) for old in (base.value, base.usual)]
    )
    low, high = differences.min(axis=0), differences.max(axis=0)
    nearest = np.maximum(np.maximum(low, -high), 0)
    margin = error * from_sigmas(two_sided_sigmas(RISK), freedom)
    matters = least * np.abs(base.value)
    moved = _stands_out(nearest, error, freedom) & (nearest >= matters)
    moved &= ALIKE * nearest > np.maximum(base.excursion, head.excursion)
    same = np.maximum(high, -low) + margin <= np.maximum(matters, margin * (high == low) * (margin == 0))
    # A count that leaves zero needs no estimate of noise, unless it is known to do that by itself.
    blind_zero = (base.value == 0) & np.isnan(error)
    moved |= blind_zero & (nearest > 0)
    same |= blind_zero & (head.value == 0)
    comparisons = []
    rows = zip(
        pairs, (low - margin).tolist(), (high + margin).tolist(), moved.tolist(), same.tolist(), strict=True
    )
    for (old, new, higher_is_better, _), bottom, top, has_moved, is_same in rows:
        verdict: Verdict = "same" if is_same else "unsure"
        if has_moved:
            verdict = "better" if (new.value > old.value) == higher_is_better else "worse"
        size = abs(old.value)
        interval = (bottom / size * 100, top / size * 100) if size and bottom <= top else None
        comparisons.append(Comparison(percent_change(old.value, new.value), interval, verdict))
    return comparisons


def _error(base: _Side, head: _Side) -> tuple[Floats, Floats]:
    """The standard error of head minus base, NaN if unknown, and its degrees of freedom."""
    variances, freedoms = [], []
    for side, other in ((base, head), (head, base)):
        own = ~np.isnan(side.run_noise)
        run_noise = np.where(own, side.run_noise, other.run_noise)
        # The history already includes the usual sampling error; this counts only if a run was unusually shaky.
        with_history = np.fmax(run_noise, MEDIAN_ERROR * side.sample_noise / np.sqrt(side.sample_count))
        sample_noise = np.where(np.isnan(side.sample_noise), other.sample_noise, side.sample_noise)
        without = np.hypot(sample_noise, UNSEEN_NOISE * side.value)
        sample_freedom = base.sample_count + head.sample_count - 2 + UNSEEN_FREEDOM
        variances.append(np.where(np.isnan(run_noise), without, with_history) ** 2)
        run_freedom = np.where(own, side.run_freedom, other.run_freedom)
        freedoms.append(np.where(np.isnan(run_noise), sample_freedom, run_freedom))
    return np.sqrt(variances[0] + variances[1]), np.minimum(freedoms[0], freedoms[1])


def _stands_out(difference: Floats, error: Floats, freedom: Floats) -> np.typing.NDArray[np.bool_]:
    """Holm's rule: the bar is set by the number of rows not yet known to differ."""
    found = np.zeros(len(error), dtype=bool)
    while open_rows := int((~found & ~np.isnan(error)).sum()):
        passed = difference > error * from_sigmas(two_sided_sigmas(RISK / open_rows), freedom)
        if not (passed & ~found).any():
            break
        found |= passed
    return found


def _side(measurements: list[Measurement], name: str) -> _Side:
    value = _table([[m.value] for m in measurements], 1, f"{name} value")[:, 0]
    history = _table([m.history[-RECENT:] for m in measurements], SHORTEST_HISTORY, f"{name} history")
    samples = _table([m.samples for m in measurements], 1, f"{name} samples")
    length = (~np.isnan(history)).sum(axis=1)
    earlier = np.sort(history[:, -1 - FLUKE_WINDOW : -1], axis=1)[:, FLUKE_WINDOW // 2]
    # Noise grows with the level, so that of an old level is scaled to today's where logarithms allow.
    positive = ~(history <= 0).any(axis=1)
    points = np.where(positive[:, None], np.log(np.where(history > 0, history, np.nan)), history)
    unit = np.where(positive, np.fmax(earlier, 0), 1)
    noise = np.where(length >= SHORTEST_HISTORY, neighbour_noise(points) * unit, np.nan)
    agrees = np.abs(value - history[:, -2]) <= np.abs(value - earlier) / 2
    fluke = (np.abs(value - earlier) > FLUKE_SIGMAS * noise + LEAST_NOISE * np.abs(value)) & ~agrees
    rise, fall = points[:, 1:-1] - points[:, :-2], points[:, 1:-1] - points[:, 2:]
    spikes = np.where(rise * fall > 0, np.minimum(np.abs(rise), np.abs(fall)), 0)
    excursion = np.sort(spikes, axis=1)[:, -2] * unit
    count = (~np.isnan(samples)).sum(axis=1)
    ordered, rows = np.sort(samples, axis=1), np.arange(len(value))
    quarter = np.maximum(count - 1, 0) // 4
    # The quartiles of a normal lie 1.35 sigma apart. Unlike the deviation they ignore a slow first sample.
    spread = (ordered[rows, count - 1 - quarter] - ordered[rows, quarter]) / 1.35
    return _Side(
        value=value,
        usual=np.where(fluke & (history[:, -1] == value), earlier, value),
        run_noise=noise,
        run_freedom=np.maximum(FREEDOM_PER_DIFFERENCE * (length - 1), 1),
        excursion=excursion,
        sample_noise=np.where(count > 1, spread, np.nan),
        sample_count=np.maximum(count, 1).astype(np.float64),
    )


def _table(rows: list[Sequence[float]], least_width: int, name: str) -> Floats:
    """Ragged rows, aligned at their ends and padded with NaN."""
    lengths = np.array([len(row) for row in rows])
    width = max(int(lengths.max()), least_width)
    numbers = np.array([number for row in rows for number in row], dtype=np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite, not {numbers[~np.isfinite(numbers)][0]}")
    table = np.full((len(rows), width), np.nan)
    table[np.arange(width) >= width - lengths[:, None]] = numbers
    return table
