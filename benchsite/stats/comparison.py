"""Is this run better or worse than that one, given how much the benchmark moves by itself?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from benchsite.stats.change import Flags, Floats, percent_change
from benchsite.stats.measurement import FLUKE_SIGMAS, Measurement, Side, read_side
from benchsite.stats.noise import LEAST_NOISE, from_sigmas, two_sided_sigmas

Verdict = Literal["better", "worse", "same", "unsure"]

# The chance that an interval misses, and that a whole table holds any false `better` or `worse`.
RISK = 0.05
# Samples from one process share its clocks, caches and memory layout. Without a history, runs are taken
# to differ by as much as single samples do and by this much more, relative to the value.
UNSEEN_NOISE = 0.01
# That allowance is a guess, and is trusted like an estimate from this many points.
UNSEEN_FREEDOM = 4
# The standard error of a median over that of a mean.
MEDIAN_ERROR = 1.25
# An earlier excursion makes a difference unremarkable if it went at least this share as far.
ALIKE = 0.7
# Between rows the same is asked in sigmas, but more loosely: each row's noise is only roughly known.
ALIKE_IN_SIGMAS = 0.4
# A row is in doubt when outliers would account for this share of the rows that moved as far as it did.
OUTLIER_SHARE = 1 / 3


@dataclass(frozen=True)
class Comparison:
    percent: float | None
    """From base to head; None from zero."""
    interval: tuple[float, float] | None
    """95%, in percent; None from zero, or where nothing is known about the noise."""
    verdict: Verdict


def compare(
    base: Measurement, head: Measurement, *, higher_is_better: bool, least_effect: float = 0.01
) -> Comparison:
    """Compares one pair. A difference under `least_effect`, a fraction of the base, does not matter."""
    return compare_many([(base, head, higher_is_better, least_effect)])[0]


# NaN stands for "unknown" throughout, and a number too large to square ends up there too.
@np.errstate(all="ignore")
def compare_many(pairs: Sequence[tuple[Measurement, Measurement, bool, float]]) -> list[Comparison]:
    """Compares rows of (base, head, higher_is_better, least_effect).

    Each interval holds for its own row. The verdicts hold for the table as a whole, so a row whose
    interval only just excludes zero is `unsure` among hundreds.
    """
    if not pairs:
        return []
    base = read_side([pair[0] for pair in pairs], "base")
    head = read_side([pair[1] for pair in pairs], "head")
    least = np.array([pair[3] for pair in pairs], dtype=np.float64)
    if not (least >= 0).all():
        raise ValueError("least_effect must be zero or more")
    error, freedom = _error(base, head)
    # If either value may be a fluke, a difference must hold with and without it. Two that agree are none.
    agree = np.abs(head.value - base.value) <= FLUKE_SIGMAS * error
    olds, news = ((side.value, np.where(agree, side.value, side.usual)) for side in (base, head))
    differences = np.array([new - old for new in news for old in olds])
    low, high = differences.min(axis=0), differences.max(axis=0)
    nearest = np.maximum(np.maximum(low, -high), 0)
    margin = error * from_sigmas(two_sided_sigmas(RISK), freedom)
    matters = least * np.abs(base.value)
    moved = _stands_out(nearest, error, freedom) & (nearest >= matters)
    moved &= ALIKE * nearest > np.maximum(base.excursion, head.excursion)
    moved &= ~_likely_outliers(nearest, error, moved, base)
    same = np.maximum(high, -low) + margin <= matters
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
        lowest, highest = (end / abs(old.value) * 100 if old.value else math.nan for end in (bottom, top))
        interval = (lowest, highest) if math.isfinite(highest - lowest) else None
        comparisons.append(Comparison(percent_change(old.value, new.value), interval, verdict))
    return comparisons


def _error(base: Side, head: Side) -> tuple[Floats, Floats]:
    """The standard error of head minus base, NaN if unknown, and its degrees of freedom."""
    errors, freedoms = [], []
    for side, other in ((base, head), (head, base)):
        own = ~np.isnan(side.run_noise)
        run_noise = np.where(own, side.run_noise, other.run_noise)
        # The history already includes the usual sampling error, so samples count only if unusually shaky.
        with_history = np.fmax(run_noise, MEDIAN_ERROR * side.sample_noise / np.sqrt(side.sample_count))
        sample_noise = np.where(np.isnan(side.sample_noise), other.sample_noise, side.sample_noise)
        without = np.hypot(sample_noise, UNSEEN_NOISE * side.value)
        sample_freedom = base.sample_count + head.sample_count - 2 + UNSEEN_FREEDOM
        steadier = np.minimum(1, MEDIAN_ERROR / np.sqrt(side.runs))
        errors.append(steadier * np.where(np.isnan(run_noise), without, with_history))
        run_freedom = np.where(own, side.run_freedom, other.run_freedom)
        freedoms.append(np.where(np.isnan(run_noise), sample_freedom, run_freedom))
    return np.hypot(*errors), np.minimum(freedoms[0], freedoms[1])


def _likely_outliers(difference: Floats, error: Floats, moved: Flags, base: Side) -> Flags:
    """Rows that moved no further than this table's series throw outliers, and not in greater numbers.

    A row's own few dozen points seldom show a rare outlier, but all rows' together do.
    """
    rows = np.flatnonzero(moved & (base.value != 0) & ~np.isnan(base.run_noise))
    spiky = np.flatnonzero((base.spike > FLUKE_SIGMAS * base.run_noise) & (base.usual != 0))
    doubtful = np.zeros(len(moved), dtype=bool)
    if not len(rows) or not len(spiky):
        return doubtful
    shares = difference[rows] / np.abs(base.value[rows])
    sigmas = difference[rows] / np.maximum(error[rows] / np.sqrt(2), LEAST_NOISE * np.abs(base.value[rows]))
    # Far in both senses: neither a noisy series' scatter nor a counter's tiny ticks are a precedent.
    alike = base.spike[spiky] >= ALIKE * shares[:, None] * np.abs(base.usual[spiky])
    alike &= base.spike[spiky] >= ALIKE_IN_SIGMAS * sigmas[:, None] * base.run_noise[spiky]
    expected = (alike / base.length[spiky]).sum(axis=1)
    observed = len(rows) - np.sort(shares).searchsorted(ALIKE * shares)
    doubtful[rows] = expected > OUTLIER_SHARE * observed
    return doubtful


def _stands_out(difference: Floats, error: Floats, freedom: Floats) -> Flags:
    """Holm's rule: the bar is set by the number of rows not yet known to differ."""
    found = np.zeros(len(error), dtype=bool)
    while open_rows := int((~found & ~np.isnan(error)).sum()):
        passed = difference > error * from_sigmas(two_sided_sigmas(RISK / open_rows), freedom)
        if not (passed & ~found).any():
            break
        found |= passed
    return found
