"""Reading a window: the changes in each series as they stand now, not yet matched with stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from benchsite import stats
from benchsite.regressions.attribution import suspects
from benchsite.regressions.detection import failures, recency
from benchsite.regressions.detection.interleaving import Strand
from benchsite.regressions.detection.window import Track, Window
from benchsite.regressions.models import Cause, Change, Kind
from benchsite.regressions.rules import Rules, Threshold
from benchsite.results.models import Result, Run, Series, Text
from benchsite.results.setups import hardware
from benchsite.storage import bulk

NEWS_AGE = timedelta(days=7)
# A step of this many standard deviations is where it seems. A fainter one may be some points off.
_SHARP_SIGMAS = 5
_MOST_BLUR = 5
# A series has lapsed when it has missed this many runs, and this many of its own usual turns.
_LAPSE_RUNS = 20
_LAPSE_GAPS = 3
_SKETCH_BEFORE, _SKETCH_AFTER = 20, 30

Indices = NDArray[np.intp]
# Plain numbers, as numpy is slow to compare with an enum.
_OK, _SKIPPED = Result.Status.OK.value, Result.Status.SKIPPED.value


class Level(NamedTuple):
    """A level and the run that begins it. A value of None is passing again after failures."""

    run: Run
    value: float | None
    hardware_group: int


@dataclass
class Reading:
    track: Track
    threshold: Threshold
    silenced: bool
    lapsed_in: list[bool]
    """For each hardware group, whether the series is no longer measured there."""
    current: bool
    changes: list[Change] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)

    @property
    def lapsed(self) -> bool:
        return all(self.lapsed_in)


def read(window: Window, strands: Sequence[Strand], rules: Rules) -> list[Reading]:
    untracked = not rules.tracks(window.trend.branch.name)
    retired, readings = window.testbed.device.machine.retired, []
    current = recency.current(window.runs, timezone.now() - NEWS_AGE)
    for track in window.tracks:
        threshold = rules.threshold(track.series.benchmark)
        silenced = untracked or threshold.muted or track.series.archived
        measured = track.slots[track.statuses != _SKIPPED]
        lapsed_in = [
            retired or (not track.cut_after and _lapsed(measured, window, group))
            for group in range(window.pool.size)
        ]
        readings.append(Reading(track, threshold, silenced, lapsed_in, bool(current[measured].any())))
    version_ids = {int(version) for track in window.tracks for version in np.unique(track.versions)}
    versions = dict(Text.objects.filter(id__in=bulk.among(version_ids)).values_list("id", "content"))
    for strand in strands:
        _StrandReader(window, strand, versions).read([one for one in readings if not one.silenced])
    return readings


def _lapsed(slots: Indices, window: Window, group: int) -> bool:
    """Whether a series with points at `slots` is no longer measured, judged by how often it used to be."""
    measured = slots[window.groups[slots] == group]
    if not len(measured):
        return bool(len(slots))
    if (silence := len(window.runs) - 1 - measured[-1]) < _LAPSE_RUNS:
        return False
    return bool(silence > _LAPSE_GAPS * (measured[-1] - measured[0] + 1) / len(measured))


def recovery(change: Change, levels: Sequence[Level], least_effect: float) -> Run | None:
    """The first later run at which the series was back where it had been before the change."""
    later = [level for level in levels if level.run.place > change.first_bad.place]
    if change.before is None or change.after is None:
        return next((level.run for level in later if level.value is None), None)
    step, base = abs(change.after - change.before), abs(change.before)
    # Close enough is within noise, too small to alert on, or nine tenths of the way back.
    slack = min(step / 2, max(2 * change.noise, least_effect * base, min(step, base) / 10))
    sign = 1 if change.after > change.before else -1
    back = (run for run, value, _ in later if value is not None and sign * (value - change.before) <= slack)
    return next(back, None)


def _possible_places(step: stats.Change) -> tuple[int, int]:
    """Wider than the detector's range for a faint step: of hundreds, some lie outside even that."""
    blur = int(min(_MOST_BLUR, (_SHARP_SIGMAS * step.noise / (step.after - step.before)) ** 2))
    return min(step.earliest, step.index - blur), max(step.latest, step.index + blur)


class _StrandReader:
    def __init__(self, window: Window, strand: Strand, versions: dict[int, str]) -> None:
        self.runs = window.runs
        self.branch = window.trend.branch
        self.strand = strand
        self.group = strand.hardware_group
        self.pool = window.pool
        self.versions = versions
        self.habits = suspects.Habits([self.runs[slot] for slot in np.flatnonzero(strand.member)])

    def read(self, readings: list[Reading]) -> None:
        numbered = []
        for reading in readings:
            track = reading.track
            here = self.strand.member[track.slots] & ~track.beside
            passed, failed = here & (track.statuses == _OK), here & track.failed
            if failed.any():
                self._read_failures(reading, np.flatnonzero(passed | failed))
            if passed.any():
                numbered.append((reading, np.flatnonzero(passed)))
        lines = [reading.track.line(at) for reading, at in numbered]
        for (reading, at), steps in zip(numbered, stats.detect_together(lines), strict=True):
            if steps:
                self._read_steps(reading, at, steps)

    def _run(self, track: Track, point: int | np.intp) -> Run:
        run: Run = self.runs[track.slots[point]]
        return run

    def _point(self, track: Track, point: int | np.intp) -> suspects.Point:
        return suspects.Point(self._run(track, point), int(track.versions[point]), float(track.values[point]))

    def _read_steps(self, reading: Reading, at: Indices, steps: list[stats.Change]) -> None:
        track = reading.track
        levels = [
            Level(self._run(track, at[s.index]), s.after, self.group) for s in steps if not s.provisional
        ]
        bounds = [0, *(track.slots[at[step.index]] for step in steps), len(self.runs)]
        for number, step in enumerate(steps):
            if step.percent is not None and abs(step.percent) < 100 * reading.threshold.least_effect:
                continue
            if step.provisional and self._cannot_be_confirmed(reading, at[-1]):
                continue
            rose_is_better = track.series.better == Series.Better.HIGHER
            kind = Kind.IMPROVEMENT if (step.after > step.before) == rose_is_better else Kind.REGRESSION
            change = self._change(track, at, step.index, kind)
            earliest, latest = _possible_places(step)
            change.earliest_good = self._run(track, at[max(earliest - 1, 0)])
            change.latest_bad = self._run(track, at[min(latest, len(at) - 1)])
            change.before, change.after, change.noise = step.before, step.after, step.noise
            change.score, change.provisional = step.score, step.provisional
            change.pooled, change.gradual = step.pooled, step.gradual
            change.recovered_by = recovery(change, levels, reading.threshold.least_effect)
            crossed = self._crossed(track, bounds[number], bounds[number + 2], change.recovered_by)
            good, bad = self._point(track, at[step.index - 1]), self._point(track, at[step.index])
            change.cleared = suspects.cleared_by(step, good, bad, crossed)
            self._keep(reading, change, track.slots[at[step.index]])
        self._keep_levels(reading, levels)

    def _cannot_be_confirmed(self, reading: Reading, point: np.intp) -> bool:
        """Whether the benchmark has failed since that point, or its model has left the pool."""
        track = reading.track
        failed_since = (track.failed & self.strand.member[track.slots])[point:].any()
        return bool(failed_since) or (reading.lapsed_in[self.group] and not reading.lapsed)

    def _crossed(self, track: Track, start: int, stop: int, recovered_by: Run | None) -> list[suspects.Point]:
        """Points beside the trend within the two levels, and the next level's first if that is a rollback."""
        beside = track.beside & (start <= track.slots) & (track.slots < stop)
        if stop < len(self.runs) and self.runs[stop] is recovered_by:
            beside |= track.slots == stop
        return [self._point(track, point) for point in np.flatnonzero(beside & (track.statuses == _OK))]

    def _read_failures(self, reading: Reading, at: Indices) -> None:
        track = reading.track
        for spell in failures.spells(track.failed[at]):
            ended_by = self._run(track, at[spell.stop]) if spell.over else None
            if ended_by:
                self._keep_levels(reading, [Level(ended_by, None, self.group)])
            # A benchmark that never passed has not started failing, and one lone failure is a blip.
            if spell.start == 0 or (spell.failures == 1 and spell.stop < len(at)):
                continue
            change = self._change(track, at, spell.start, Kind.FAILURE)
            change.provisional, change.recovered_by = spell.failures == 1, ended_by
            change.score = min(10, 5 * spell.failures)
            self._keep(reading, change, track.slots[at[spell.start]])

    def _change(self, track: Track, at: Indices, index: int, kind: Kind) -> Change:
        good, bad = self._run(track, at[index - 1]), self._run(track, at[index])
        ranked = self.habits.ranked(good, bad, self._new_version(track, at, index))
        return Change(
            series=track.series,
            branch=self.branch,
            kind=kind,
            last_good=good,
            first_bad=bad,
            earliest_good=good,
            latest_bad=bad,
            differences=[list(cause) for cause in ranked],
            values_before=track.sketch(at[max(index - _SKETCH_BEFORE, 0) : index]),
            values_after=track.sketch(at[index : index + _SKETCH_AFTER]),
            hardware=hardware(bad.setup) if self.pool.mixed else {},
        )

    def _new_version(self, track: Track, at: Indices, index: int) -> tuple[Cause, float] | None:
        """The benchmark's own change of version here, if any, and how often that happens."""
        versions = track.versions[at]
        old, new = int(versions[index - 1]), int(versions[index])
        if not old or not new or old == new:
            return None
        rate = np.count_nonzero(np.diff(versions[versions != 0])) / (len(versions) - 1)
        fact = f"version of {track.series.benchmark}"
        return Cause(suspects.BENCHMARK, fact, self.versions[old], self.versions[new]), float(rate)

    def _keep(self, reading: Reading, change: Change, slot: int) -> None:
        """Steps in inherited history belong to the branch or strand that they happened on."""
        if slot < self.strand.own_from or change.first_bad.branch_id != self.branch.id:
            return
        on_main_strand_too = slot > self.strand.own_from > 0 and any(
            (other.kind, other.hardware) == (change.kind, change.hardware)
            and other.last_good.place < change.first_bad.place
            and change.last_good.place < other.first_bad.place
            for other in reading.changes
        )
        if not on_main_strand_too:
            change.lapsed, change.news = reading.lapsed_in[self.group], reading.current
            reading.changes.append(change)

    def _keep_levels(self, reading: Reading, levels: list[Level]) -> None:
        if not self.strand.own_from:
            reading.levels += levels
