"""Detecting the changes in each series of a window. `reconcile` then matches them with the stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from benchsite import stats
from benchsite.contract.thresholds import Threshold
from benchsite.regressions.attribution import suspects
from benchsite.regressions.detection import recency
from benchsite.regressions.detection.interleaving import RunSubset
from benchsite.regressions.detection.window import SeriesHistory, Window
from benchsite.regressions.models import Cause, Change, Kind
from benchsite.regressions.rules import Rules
from benchsite.results.models import Result, Run, Series, Text
from benchsite.results.setups import hardware
from benchsite.storage import bulk

NOTIFIABLE_AGE = timedelta(days=7)
# A step of this many standard deviations is where it seems. A fainter one may be some points off.
_SHARP_SIGMAS = 5
_MOST_BLUR = 5
# A series is stale when it has missed this many runs, and this many of its own usual turns.
_STALE_RUNS = 20
_STALE_GAPS = 3
_SPARKLINE_BEFORE, _SPARKLINE_AFTER = 20, 30

Indices = NDArray[np.intp]
# Plain numbers, as numpy is slow to compare with an enum.
_OK, _SKIPPED = Result.Status.OK.value, Result.Status.SKIPPED.value

# Fewer passes than this between failures are one flaky spell, not a fix and a new alert.
_PASSES_TO_END = 3


class SegmentStart(NamedTuple):
    """The run that begins a segment, and its level. None is passing again after failures."""

    run: Run
    value: float | None
    hardware_group: int


@dataclass
class Detection:
    history: SeriesHistory
    threshold: Threshold
    silenced: bool
    stale_in: list[bool]
    """For each hardware group, whether the series is no longer measured there."""
    current: bool
    changes: list[Change] = field(default_factory=list)
    segments: list[SegmentStart] = field(default_factory=list)

    @property
    def stale(self) -> bool:
        return all(self.stale_in)


def detect(window: Window, subsets: Sequence[RunSubset], rules: Rules) -> list[Detection]:
    untracked = not rules.tracks(window.trend.branch.name)
    retired, detections = window.testbed.device.machine.retired, []
    current = recency.current(window.runs, timezone.now() - NOTIFIABLE_AGE)
    for history in window.histories:
        threshold = rules.threshold(history.series.benchmark)
        silenced = untracked or threshold.muted or history.series.archived
        measured = history.slots[history.statuses != _SKIPPED]
        stale_in = [
            retired or (not history.more_after and _is_stale(measured, window, group))
            for group in range(window.pool.size)
        ]
        detections.append(Detection(history, threshold, silenced, stale_in, bool(current[measured].any())))
    version_ids = {int(version) for history in window.histories for version in np.unique(history.versions)}
    versions = dict(Text.objects.filter(id__in=bulk.among(version_ids)).values_list("id", "content"))
    for subset in subsets:
        _SubsetDetector(window, subset, versions).read([one for one in detections if not one.silenced])
    return detections


def _is_stale(slots: Indices, window: Window, group: int) -> bool:
    """Whether a series with points at `slots` is no longer measured, judged by how often it used to be."""
    measured = slots[window.groups[slots] == group]
    if not len(measured):
        return bool(len(slots))
    if (silence := len(window.runs) - 1 - measured[-1]) < _STALE_RUNS:
        return False
    return bool(silence > _STALE_GAPS * (measured[-1] - measured[0] + 1) / len(measured))


def recovery(change: Change, segments: Sequence[SegmentStart], least_effect: float) -> Run | None:
    """The first later run at which the series was back where it had been before the change."""
    later = [segment for segment in segments if segment.run.place > change.first_bad.place]
    if change.before is None or change.after is None:
        return next((segment.run for segment in later if segment.value is None), None)
    step, base = abs(change.after - change.before), abs(change.before)
    # Close enough is within noise, too small to alert on, or nine tenths of the way back.
    slack = min(step / 2, max(2 * change.noise, least_effect * base, min(step, base) / 10))
    sign = 1 if change.after > change.before else -1
    back = (run for run, value, _ in later if value is not None and sign * (value - change.before) <= slack)
    return next(back, None)


def _basis(step: stats.Change) -> Change.Basis:
    if step.provisional:
        return Change.Basis.ONE_POINT
    return Change.Basis.DRIFT if step.gradual else Change.Basis.POOLED if step.pooled else Change.Basis.STEP


def _possible_places(step: stats.Change) -> tuple[int, int]:
    """The range that a step may lie in. For a faint step it is wider than the detector's own."""
    blur = int(min(_MOST_BLUR, (_SHARP_SIGMAS * step.noise / (step.after - step.before)) ** 2))
    return min(step.earliest, step.index - blur), max(step.latest, step.index + blur)


class _SubsetDetector:
    def __init__(self, window: Window, subset: RunSubset, versions: dict[int, str]) -> None:
        self.runs = window.runs
        self.branch = window.trend.branch
        self.subset = subset
        self.group = subset.hardware_group
        self.pool = window.pool
        self.versions = versions
        self.change_rates = suspects.ChangeRates([self.runs[slot] for slot in np.flatnonzero(subset.member)])

    def read(self, detections: list[Detection]) -> None:
        numbered = []
        for detection in detections:
            history = detection.history
            here = self.subset.member[history.slots] & ~history.beside
            passed, failed = here & (history.statuses == _OK), here & history.failed
            if failed.any():
                self._read_failures(detection, np.flatnonzero(passed | failed))
            if passed.any():
                numbered.append((detection, np.flatnonzero(passed)))
        inputs = [detection.history.as_input(at) for detection, at in numbered]
        for (detection, at), steps in zip(numbered, stats.detect_together(inputs), strict=True):
            if steps:
                self._read_steps(detection, at, steps)

    def _run(self, history: SeriesHistory, point: int | np.intp) -> Run:
        run: Run = self.runs[history.slots[point]]
        return run

    def _point(self, history: SeriesHistory, point: int | np.intp) -> suspects.Point:
        return suspects.Point(
            self._run(history, point), int(history.versions[point]), float(history.values[point])
        )

    def _read_steps(self, detection: Detection, at: Indices, steps: list[stats.Change]) -> None:
        history = detection.history
        segments = [
            SegmentStart(self._run(history, at[s.index]), s.after, self.group)
            for s in steps
            if not s.provisional
        ]
        bounds = [0, *(history.slots[at[step.index]] for step in steps), len(self.runs)]
        for number, step in enumerate(steps):
            if step.percent is not None and abs(step.percent) < 100 * detection.threshold.least_effect:
                continue
            if step.provisional and self._cannot_be_confirmed(detection, at[-1]):
                continue
            rose_is_better = history.series.better == Series.Better.HIGHER
            kind = Kind.IMPROVEMENT if (step.after > step.before) == rose_is_better else Kind.REGRESSION
            change = self._change(history, at, step.index, kind)
            earliest, latest = _possible_places(step)
            change.earliest_good = self._run(history, at[max(earliest - 1, 0)])
            change.latest_bad = self._run(history, at[min(latest, len(at) - 1)])
            change.before, change.after, change.noise = step.before, step.after, step.noise
            change.score, change.basis = step.score, _basis(step)
            change.recovered_by = recovery(change, segments, detection.threshold.least_effect)
            crossed = self._crossed(history, bounds[number], bounds[number + 2], change.recovered_by)
            good, bad = self._point(history, at[step.index - 1]), self._point(history, at[step.index])
            change.cleared = suspects.cleared_by(step, good, bad, crossed)
            self._keep(detection, change, history.slots[at[step.index]])
        self._keep_segments(detection, segments)

    def _cannot_be_confirmed(self, detection: Detection, point: np.intp) -> bool:
        """Whether the benchmark has failed since that point, or its model has left the pool."""
        history = detection.history
        failed_since = (history.failed & self.subset.member[history.slots])[point:].any()
        return bool(failed_since) or (detection.stale_in[self.group] and not detection.stale)

    def _crossed(
        self, history: SeriesHistory, start: int, stop: int, recovered_by: Run | None
    ) -> list[suspects.Point]:
        """Points beside the trend within the two levels, and the next level's first if that is a rollback."""
        beside = history.beside & (start <= history.slots) & (history.slots < stop)
        if stop < len(self.runs) and self.runs[stop] is recovered_by:
            beside |= history.slots == stop
        return [self._point(history, point) for point in np.flatnonzero(beside & (history.statuses == _OK))]

    def _read_failures(self, detection: Detection, at: Indices) -> None:
        history = detection.history
        for spell in spells(history.failed[at]):
            ended_by = self._run(history, at[spell.stop]) if spell.over else None
            if ended_by:
                self._keep_segments(detection, [SegmentStart(ended_by, None, self.group)])
            # A benchmark that never passed has not started failing, and one lone failure is a blip.
            if spell.start == 0 or (spell.failures == 1 and spell.stop < len(at)):
                continue
            change = self._change(history, at, spell.start, Kind.FAILURE)
            change.basis = Change.Basis.ONE_POINT if spell.failures == 1 else Change.Basis.STEP
            change.recovered_by = ended_by
            change.score = min(10, 5 * spell.failures)
            self._keep(detection, change, history.slots[at[spell.start]])

    def _change(self, history: SeriesHistory, at: Indices, index: int, kind: Kind) -> Change:
        good, bad = self._run(history, at[index - 1]), self._run(history, at[index])
        ranked = self.change_rates.ranked(good, bad, self._new_version(history, at, index))
        return Change(
            series=history.series,
            branch=self.branch,
            kind=kind,
            last_good=good,
            first_bad=bad,
            earliest_good=good,
            latest_bad=bad,
            differences=[list(cause) for cause in ranked],
            values_before=history.sparkline(at[max(index - _SPARKLINE_BEFORE, 0) : index]),
            values_after=history.sparkline(at[index : index + _SPARKLINE_AFTER]),
            hardware=hardware(bad.setup) if self.pool.mixed else {},
        )

    def _new_version(self, history: SeriesHistory, at: Indices, index: int) -> tuple[Cause, float] | None:
        """The benchmark's own change of version here, if any, and how often that happens."""
        versions = history.versions[at]
        old, new = int(versions[index - 1]), int(versions[index])
        if not old or not new or old == new:
            return None
        rate = np.count_nonzero(np.diff(versions[versions != 0])) / (len(versions) - 1)
        fact = f"version of {history.series.benchmark}"
        return Cause(suspects.BENCHMARK, fact, self.versions[old], self.versions[new]), float(rate)

    def _keep(self, detection: Detection, change: Change, slot: int) -> None:
        """Keeps a change, unless it lies in history that this branch or subset only inherited."""
        if slot < self.subset.own_from or change.first_bad.branch_id != self.branch.id:
            return
        in_main_subset_too = slot > self.subset.own_from > 0 and any(
            (other.kind, other.hardware) == (change.kind, change.hardware)
            and other.last_good.place < change.first_bad.place
            and change.last_good.place < other.first_bad.place
            for other in detection.changes
        )
        if not in_main_subset_too:
            change.stale, change.notifiable = detection.stale_in[self.group], detection.current
            detection.changes.append(change)

    def _keep_segments(self, detection: Detection, segments: list[SegmentStart]) -> None:
        if not self.subset.own_from:
            detection.segments += segments


@dataclass(frozen=True)
class Spell:
    """Failures close together. `stop` is the index after the last, and enough passes make it `over`."""

    start: int
    stop: int
    failures: int
    over: bool


def spells(failed: NDArray[np.bool_]) -> list[Spell]:
    at = np.flatnonzero(failed)
    if not len(at):
        return []
    # Failures from before the first pass are a spell of their own: the benchmark had not worked yet.
    first_pass = failed.argmin()
    breaks = (np.diff(at) > _PASSES_TO_END) | ((at[:-1] < first_pass) & (at[1:] > first_pass))
    found = []
    for group in np.split(at, np.flatnonzero(breaks) + 1):
        stop = int(group[-1]) + 1
        passes = np.count_nonzero(~failed[stop : stop + _PASSES_TO_END])
        found.append(Spell(int(group[0]), stop, len(group), over=passes == _PASSES_TO_END))
    return found
