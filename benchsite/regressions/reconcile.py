"""Matching what a window shows now with the stored changes, so that each keeps its identity."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q

from benchsite.regressions import causes
from benchsite.regressions.findings import Reading, recovery
from benchsite.regressions.grouping import CERTAIN
from benchsite.regressions.loading import with_runs
from benchsite.regressions.models import Change, Kind
from benchsite.regressions.window import GUARD_AFTER, GUARD_BEFORE, Window
from benchsite.results.models import Place, Run
from benchsite.storage import bulk

# How many points later data may shift a confirmed change before it counts as another one.
_DRIFT = 5
# How many points a rebase may move it. A like step later than that is a new fault.
_REBASE = 25
_STRUCTURE = [
    "last_good",
    "first_bad",
    "earliest_good",
    "latest_bad",
    "recovered_by",
    "differences",
    "cleared",
    "bisected",
    "provisional",
    "pooled",
    "gradual",
    "lapsed",
    "withdrawn",
]
_FIGURES = ["before", "after", "noise", "score", "values_before", "values_after"]
_WRITTEN = [*_STRUCTURE, *_FIGURES, "ever_confirmed", "news", "regroup"]


@dataclass
class Edits:
    created: list[Change] = field(default_factory=list)
    updated: list[Change] = field(default_factory=list)

    def save(self) -> None:
        Change.objects.bulk_create(self.created)
        bulk.update(Change, _WRITTEN, self.updated)


def reconcile(window: Window, readings: list[Reading]) -> Edits:
    stored = _stored_changes(window, readings)
    edits = Edits()
    for reading in readings:
        if reading.changes or reading.track.series.id in stored:
            _Series(window, reading, edits).reconcile(stored[reading.track.series.id])
    return edits


def _stored_changes(window: Window, readings: list[Reading]) -> dict[int, list[Change]]:
    """Those in the window, and older ones that something in the window may have fixed."""
    changes = Change.objects.filter(series__testbed=window.testbed, branch=window.trend.branch)
    if readings and all(reading.track.cut_before for reading in readings):
        start = window.runs[0].position
        unsettled = Q(withdrawn=False) & (Q(recovered_by=None) | Q(recovered_by__position__gte=start))
        changes = changes.filter(Q(first_bad__position__gte=start) | unsettled)
    by_series = defaultdict(list)
    for change in with_runs(changes):
        by_series[change.series_id].append(change)
    return by_series


def _values(change: Change, names: list[str]) -> list[object]:
    return [change.serializable_value(name) for name in names]


class _Series:
    def __init__(self, window: Window, reading: Reading, edits: Edits) -> None:
        self.reading = reading
        self.edits = edits
        self.superseded = window.superseded
        slots = reading.track.slots[~reading.track.beside]
        self.places: list[Place] = [window.runs[slot].place for slot in slots.tolist()]

    def reconcile(self, stored: list[Change]) -> None:
        unmatched = list(self.reading.changes)
        for old, new in self._pairs(stored):
            stored = [change for change in stored if change is not old]
            unmatched = [change for change in unmatched if change is not new]
            if self._judged(new.first_bad):
                self._update(old, new)
            else:
                self._update_recovery(old)
        for new in unmatched:
            if self._judged(new.first_bad):
                new.ever_confirmed = not new.provisional
                self.edits.created.append(new)
        for old in stored:
            if old.withdrawn:
                continue
            if self._judged(old.first_bad) or self.reading.silenced:
                old.withdrawn = old.regroup = True
                self.edits.updated.append(old)
            else:
                self._update_recovery(old)

    def _index(self, run: Run) -> int:
        return bisect_left(self.places, run.place)

    def _judged(self, run: Run) -> bool:
        """Whether the window has enough context on both sides of this run to say what happened there."""
        index, track = self._index(run), self.reading.track
        if track.cut_before and index < GUARD_BEFORE:
            return False
        return not (track.cut_after and index >= len(self.places) - GUARD_AFTER)

    def _pairs(self, stored: list[Change]) -> list[tuple[Change, Change]]:
        options = [
            (distance, old.withdrawn, old.id, number, old, new)
            for old in stored
            for number, new in enumerate(self.reading.changes)
            if old.kind == new.kind and (distance := self._distance(old, new)) is not None
        ]
        pairs: list[tuple[Change, Change]] = []
        for *_, old, new in sorted(options, key=lambda option: option[:4]):
            if all(old is not taken[0] and new is not taken[1] for taken in pairs):
                pairs.append((old, new))
        return pairs

    def _distance(self, old: Change, new: Change) -> int | None:
        """In points, or None if the two cannot be the same change."""
        index, last_good = self._index(new.first_bad), self._index(old.last_good)
        after_good = last_good + (self.places[last_good : last_good + 1] == [old.last_good.place])
        distance = max(after_good - index, index - self._index(old.first_bad), 0)
        return distance if distance <= self._reach(old, new) else None

    def _reach(self, old: Change, new: Change) -> float:
        """How many points `old` may have moved to be `new`. Too many hide a new fault in an old alert."""
        alike = _same_levels(old, new) or (old.gradual and new.gradual)
        if old.withdrawn and (old.first_bad.invalid or not alike):
            return -1
        if not old.ever_confirmed:
            return 0
        if alike and (old.first_bad.dropped or old.first_bad_id in self.superseded):
            return _REBASE
        # A backfill leaves a step's two levels as they were. Creep is dated anew once it is seen to be creep.
        found_elsewhere = new.gradual or (alike and new.kind != Kind.FAILURE)
        return math.inf if found_elsewhere and not old.withdrawn and self._judged(old.first_bad) else _DRIFT

    def _update(self, old: Change, new: Change) -> None:
        before = _values(old, _WRITTEN)
        if old.recovered_by and not new.recovered_by and not self._judged(old.recovered_by):
            new.recovered_by = old.recovered_by
        _take_in_finding(old, new)
        old.regroup |= _values(old, _STRUCTURE) != _values(new, _STRUCTURE) or _ranks_otherwise(old, new)
        for name in _STRUCTURE + _FIGURES:
            setattr(old, name, getattr(new, name))
        if not old.ever_confirmed:
            old.ever_confirmed, old.news = not new.provisional, new.news
        if _values(old, _WRITTEN) != before:
            self.edits.updated.append(old)

    def _update_recovery(self, old: Change) -> None:
        if old.withdrawn or (old.recovered_by and not self._judged(old.recovered_by)):
            return
        levels = [level for level in self.reading.levels if self._judged(level.run)]
        now = recovery(old, levels, self.reading.threshold.least_effect), self.reading.lapsed
        if now != (old.recovered_by, old.lapsed):
            (old.recovered_by, old.lapsed), old.regroup = now, True
            self.edits.updated.append(old)


def _ranks_otherwise(old: Change, new: Change) -> bool:
    """Figures move a little with every run, and their alert need not hear of each."""
    surer_or_less = int(min(old.score, CERTAIN)) != int(min(new.score, CERTAIN))
    return surer_or_less or not math.isclose(old.size, new.size, rel_tol=0.03)


def _take_in_finding(old: Change, new: Change) -> None:
    """A bisection knows better than the detector, which does not see runs on a later setup."""
    good, bad = old.bisected_good, old.bisected_bad
    if good is None or any(run.invalid or run.dropped for run in (good, bad) if run):
        return
    new.bisected = True
    if bad is None:
        new.differences = [list(cause) for cause in new.causes if cause.suspect != causes.COMMIT]
        return
    new.last_good = new.earliest_good = good
    new.first_bad = new.latest_bad = bad
    new.differences = [list(cause) for cause in causes.between(good, bad) if cause.suspect == causes.COMMIT]
    new.cleared, new.gradual = "", False


def _same_levels(old: Change, new: Change) -> bool:
    if old.before is None or old.after is None or new.before is None or new.after is None:
        return True
    return max(abs(old.before - new.before), abs(old.after - new.after)) < abs(old.after - old.before) / 4
