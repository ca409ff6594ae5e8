"""Finding the commit at which a noisy step happened. docs/lab.md explains the method.

Commits are numbered from 0, which is known to be good, to `last`, which is known to be bad.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchsite.stats.change import Floats

CERTAINTY = 0.99
# In log odds. However clear a reading looks, it may be a fluke, so none decides alone.
_MOST_WEIGHT = math.log(100)
_ENDS_DIFFER, _ENDS_ALIKE = 4.5, -7.0
_MOST_READINGS_OF_AN_END = 5
_READINGS_OF_A_NEW_LEVEL = 3
# The levels of the trend count as this many readings, as long as today's readings agree with them.
_WEIGHT_OF_HISTORY = 5

Readings = Mapping[int, Sequence[float]]


@dataclass(frozen=True)
class Step:
    before: float
    after: float
    noise: float

    def weights(self, values: Sequence[float] | Floats) -> Floats:
        """For each value, the log odds that it is of the later level."""
        size = self.after - self.before
        noise = max(self.noise, abs(size) / 20)
        odds = (np.asarray(values, dtype=float) - self.before - size / 2) / noise * (size / noise)
        bounded: Floats = np.clip(odds, -_MOST_WEIGHT, _MOST_WEIGHT)
        return bounded

    def has_happened(self, values: Sequence[float]) -> bool | None:
        """Whether readings of one commit are of the later level. None asks for another."""
        odds = self.weights(values).sum()
        sure = abs(odds) > _MOST_WEIGHT or len(values) >= _MOST_READINGS_OF_AN_END
        return bool(odds > 0) if sure else None


@dataclass(frozen=True)
class Probe:
    """Measure this commit next."""

    commit: int


@dataclass(frozen=True)
class Found:
    """The step lies after `good` and up to `bad`. No commit between them can be measured."""

    good: int
    bad: int


@dataclass(frozen=True)
class NoStep:
    """Today the two ends are alike: both at the later level, or else both at the earlier one."""

    both_bad: bool


def next_move(
    step: Step, last: int, readings: Readings, unmeasurable: Collection[int] = ()
) -> Probe | Found | NoStep:
    """The ends come first: the machine may have changed, and would then lead the search to any commit."""
    goods, bads = readings.get(0, []), readings.get(last, [])
    if len(bads) < len(goods):
        return Probe(last)
    differ = _ends_differ(step, goods, bads[: len(goods)])
    if differ is None:
        return Probe(0)
    if not differ:
        return NoStep(bool(step.weights([*goods, *bads]).sum() > 0))
    today = _todays_step(step, goods, bads)
    if len(goods) < _READINGS_OF_A_NEW_LEVEL and not _as_in_history(step, goods, bads):
        return Probe(0)

    evidence = np.zeros(last + 1)
    for commit, values in readings.items():
        evidence[commit] = today.weights(values).sum()
    # If commit k is the first bad one, the readings from k on are of the later level.
    odds = np.cumsum(evidence[::-1])[::-1]
    odds[0] = -np.inf
    chances = np.exp(odds - odds.max())
    bad_by = np.cumsum(chances / chances.sum())

    usable = np.setdiff1d(np.arange(last + 1), list(unmeasurable))
    between = np.diff(bad_by[usable])
    if between[best := int(between.argmax())] >= CERTAINTY:
        return Found(int(usable[best]), int(usable[best + 1]))
    inner = usable[1:-1]
    worth = np.minimum(bad_by[inner], 1 - bad_by[inner]) * _chance_to_build(inner, readings, unmeasurable)
    return Probe(int(inner[worth.argmax()]))


def _scale(step: Step, goods: Sequence[float], bads: Sequence[float]) -> float:
    """On another setup the level may be another. The step and the noise are taken to have scaled with it."""
    then = step.before + step.after
    ratio = float(np.median(goods) + np.median(bads)) / then if then else 1
    return ratio if ratio > 0 else 1


def _ends_differ(step: Step, goods: Sequence[float], bads: Sequence[float]) -> bool | None:
    if not goods:
        return None
    scale = _scale(step, goods, bads)
    gap = Step(0, (step.after - step.before) * scale, step.noise * scale * math.sqrt(2))
    odds = gap.weights(np.subtract(bads, goods)).sum()
    undecided = _ENDS_ALIKE < odds < _ENDS_DIFFER and len(goods) < _MOST_READINGS_OF_AN_END
    return None if undecided else bool(odds > 0)


def _as_in_history(step: Step, goods: Sequence[float], bads: Sequence[float]) -> bool:
    slack = 2.5 * step.noise / math.sqrt(len(goods)) + abs(step.after - step.before) / 10
    return bool(max(abs(np.median(goods) - step.before), abs(np.median(bads) - step.after)) <= slack)


def _todays_step(step: Step, goods: Sequence[float], bads: Sequence[float]) -> Step:
    history = _WEIGHT_OF_HISTORY if _as_in_history(step, goods, bads) else 0
    before, after = (
        float(np.average([level, np.median(values)], weights=[history, len(values)]))
        for level, values in ((step.before, goods), (step.after, bads))
    )
    return step if before == after else Step(before, after, step.noise * _scale(step, goods, bads))


def _chance_to_build(commits: np.ndarray, readings: Readings, unmeasurable: Collection[int]) -> Floats:
    """A broken build tends to stay broken for a while, and the more have failed, the longer."""
    if not unmeasurable:
        return np.ones(len(commits))
    distance = np.abs(commits[:, None] - np.array(list(unmeasurable))).min(axis=1)
    return np.where(np.isin(commits, list(readings)), 1, distance / (distance + len(unmeasurable) / 2))
