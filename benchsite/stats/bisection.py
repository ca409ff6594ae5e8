"""Finding the commit at which a noisy step happened. docs/lab.md explains the method.

Commits are numbered from 0, which is known to be good, to `last`, which is known to be bad.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchsite.stats.types import Floats

CERTAINTY = 0.99
# In log odds. However clear a reading looks, it may be an outlier, so none decides alone.
_MOST_WEIGHT = math.log(100)
_ENDS_DIFFER, _ENDS_ALIKE = 4.5, -9.0
# A step of this many standard deviations shows in one reading of each side.
_CLEAR_SIGMAS = 5
_MOST_READINGS_OF_AN_END = 5
_READINGS_OF_A_NEW_LEVEL = 3
# The levels of the trend count as this many readings, as long as today's readings agree with them.
_WEIGHT_OF_HISTORY = 5

# A commit and its value, oldest first.
History = Sequence[tuple[int, float]]
Values = Mapping[int, Sequence[float]]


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

    @property
    def is_clear(self) -> bool:
        return abs(self.after - self.before) > _CLEAR_SIGMAS * self.noise

    def share(self, change: float) -> float:
        return change / (self.after - self.before)

    def is_halfway(self, value: float) -> bool:
        """Whether a value is in the middle half of the step, and further from both levels than noise."""
        nearest = min(abs(value - self.before), abs(value - self.after))
        return 0.25 < self.share(value - self.before) < 0.75 and nearest > _CLEAR_SIGMAS * self.noise

    def shows_in(self, values: Sequence[float]) -> bool:
        return bool(self.weights(values).sum() > 0)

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
    step: Step, last: int, history: History, unmeasurable: Collection[int] = ()
) -> Probe | Found | NoStep:
    """The next commit to measure, or the outcome. The ends come first, as the machine may have changed."""
    history = _since_the_machine_changed(step, history)
    readings = _by_commit(history)
    goods, bads = readings.get(0, []), readings.get(last, [])
    differ = _ends_differ(step, goods, bads)
    if differ is False:
        return NoStep(step.shows_in([*goods, *bads]))
    pairs = min(len(goods), len(bads))
    if differ is None or (pairs < _READINGS_OF_A_NEW_LEVEL and not _as_in_history(step, goods, bads)):
        return Probe(last if len(bads) < len(goods) else 0)
    return _locate(_todays_step(step, goods, bads), last, history, unmeasurable)


def _locate(step: Step, last: int, history: History, unmeasurable: Collection[int]) -> Probe | Found:
    readings = _by_commit((commit, value) for commit, value in history if commit <= last)
    for commit, values in sorted(readings.items()):
        if 0 < commit < last and step.is_halfway(level := float(np.median(values))):
            # There are two steps. This finds the first, and the trend will show the other.
            first = Step(step.before, level, step.noise)
            return Probe(commit) if len(values) < 2 else _locate(first, commit, history, unmeasurable)

    evidence = np.zeros(last + 1)
    for commit, values in readings.items():
        evidence[commit] = step.weights(values).sum()
    # If commit k is the first bad one, the readings from k on are of the later level.
    odds = np.cumsum(evidence[::-1])[::-1]
    odds[0] = -np.inf
    chances = np.exp(odds - odds.max())
    bad_by = np.cumsum(chances / chances.sum())

    usable = np.setdiff1d(np.arange(last + 1), list(unmeasurable))
    between = np.diff(bad_by[usable])
    if between[best := int(between.argmax())] >= CERTAINTY:
        return _checked(step, Found(int(usable[best]), int(usable[best + 1])), history)
    inner = usable[1:-1]
    worth = np.minimum(bad_by[inner], 1 - bad_by[inner]) * _chance_to_build(inner, readings, unmeasurable)
    return Probe(int(inner[worth.argmax()]))


def _checked(step: Step, found: Found, history: History) -> Probe | Found:
    """The finding, once the good side is good after the bad one was bad. The machine may just have slowed."""
    sides = [(commit, value) for commit, value in history if commit in (found.good, found.bad)]
    order = [commit for commit, _ in sides]
    if found.bad not in order:
        return Probe(found.bad)
    since = [value for commit, value in sides[order.index(found.bad) :] if commit == found.good]
    return found if since and step.weights(since[-1:])[0] < 0 else Probe(found.good)


def _by_commit(history: Iterable[tuple[int, float]]) -> Values:
    readings = defaultdict(list)
    for commit, value in history:
        readings[commit].append(value)
    return dict(readings)


def _since_the_machine_changed(step: Step, history: History) -> History:
    """The readings since a commit that was good became far worse twice in a row."""
    size, start = step.after - step.before, 0
    for now, (commit, _) in enumerate(history, 1):
        values = [value for one, value in history[start:now] if one == commit]
        if len(values) > 2 and (commit == 0 or step.weights(values[:1])[0] < 0):
            rises = np.subtract.outer(values[-2:], values[:-2]) * np.sign(size)
            start = now if rises.min() > max(abs(size) / 3, _CLEAR_SIGMAS * step.noise) else start
    return history[start:]


def _scale(step: Step, goods: Sequence[float], bads: Sequence[float]) -> float:
    """How much today's levels exceed the step's. The step and its noise are taken to scale alike."""
    then = step.before + step.after
    ratio = float(np.median(goods) + np.median(bads)) / then if then else 1
    return ratio if ratio > 0 else 1


def _ends_differ(step: Step, goods: Sequence[float], bads: Sequence[float]) -> bool | None:
    """Whether the ends differ, or None to ask for another pair. If several leave it open, they do."""
    if not (pairs := min(len(goods), len(bads))):
        return None
    scale = _scale(step, goods, bads)
    gap = Step(0, (step.after - step.before) * scale, step.noise * scale * math.sqrt(2))
    odds = gap.weights(np.subtract(bads[:pairs], goods[:pairs])).sum()
    undecided = _ENDS_ALIKE < odds < _ENDS_DIFFER and pairs < _MOST_READINGS_OF_AN_END
    return None if undecided else bool(odds > _ENDS_ALIKE)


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


def _chance_to_build(commits: np.ndarray, readings: Values, unmeasurable: Collection[int]) -> Floats:
    """How likely each commit is to build. A broken build tends to stay broken for a while."""
    if not unmeasurable:
        return np.ones(len(commits))
    distance = np.abs(commits[:, None] - np.array(list(unmeasurable))).min(axis=1)
    return np.where(np.isin(commits, list(readings)), 1, distance / (distance + len(unmeasurable) / 2))
