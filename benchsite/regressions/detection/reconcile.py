"""Matching what a window shows now with the stored changes, so that each keeps its identity."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q

from benchsite.regressions.alerts.closed import outgrew_dismissal
from benchsite.regressions.alerts.grouping import CERTAIN
from benchsite.regressions.attribution import suspects
from benchsite.regressions.detection.changes import Detection, recovery
from benchsite.regressions.detection.window import GUARD_AFTER, GUARD_BEFORE, Window
from benchsite.regressions.models import Change, Kind, with_runs
from benchsite.results.models import Place, Run
from benchsite.results.setups import hardware
from benchsite.storage import bulk

# How many points later data may shift a confirmed change before it counts as another one.
_DRIFT = 5
# How many points a rebase may move it. A like step later than that is a new fault.
_REBASE = 25
# A model that is rare in its pool may have fewer points than this before a change, even in mid-window.
_OWN_CONTEXT = 8
_STRUCTURE = [
    "last_good",
    "first_bad",
    "earliest_good",
    "latest_bad",
    "recovered_by",
    "differences",
    "cleared",
    "hardware",
    "bisected",
    "basis",
    "stale",
    "withdrawn",
]
_FIGURES = ["before", "after", "noise", "score", "values_before", "values_after"]
_WRITTEN = [*_STRUCTURE, *_FIGURES, "ever_confirmed", "notifiable", "regroup"]


@dataclass
class Edits:
    created: list[Change] = field(default_factory=list)
    updated: list[Change] = field(default_factory=list)

    def save(self) -> None:
        Change.objects.bulk_create(self.created)
        bulk.update(Change, _WRITTEN, self.updated)


def reconcile(window: Window, detections: list[Detection]) -> Edits:
    stored = _stored_changes(window, detections)
    edits = Edits()
    for detection in detections:
        if detection.changes or detection.history.series.id in stored:
            _SeriesReconciler(window, detection, edits).reconcile(stored[detection.history.series.id])
    return edits


def _stored_changes(window: Window, detections: list[Detection]) -> dict[int, list[Change]]:
    """The stored changes in the window, and older ones that it may have fixed, by series."""
    changes = Change.objects.filter(series__testbed=window.testbed, branch=window.trend.branch)
    if detections and all(detection.history.more_before for detection in detections):
        start = window.runs[0].position
        unsettled = Q(withdrawn=False) & (Q(recovered_by=None) | Q(recovered_by__position__gte=start))
        changes = changes.filter(Q(first_bad__position__gte=start) | unsettled)
    by_series = defaultdict(list)
    for change in with_runs(changes):
        by_series[change.series_id].append(change)
    return by_series


def _values(change: Change, names: list[str]) -> list[object]:
    return [change.serializable_value(name) for name in names]


class _SeriesReconciler:
    def __init__(self, window: Window, detection: Detection, edits: Edits) -> None:
        self.detection = detection
        self.edits = edits
        self.superseded = window.superseded
        self.pool = window.pool
        slots = detection.history.slots[~detection.history.beside]
        self.places: list[Place] = [window.runs[slot].place for slot in slots.tolist()]
        self.groups = window.groups[slots]

    def reconcile(self, stored: list[Change]) -> None:
        unmatched = list(self.detection.changes)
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
            if self._refuted(old) or self.detection.silenced:
                old.withdrawn = old.regroup = True
                self.edits.updated.append(old)
            else:
                self._update_recovery(old)

    def _index(self, run: Run) -> int:
        return bisect_left(self.places, run.place)

    def _judged(self, run: Run) -> bool:
        """Whether the window has enough context on both sides of this run to say what happened there."""
        index, history = self._index(run), self.detection.history
        if history.more_before and index < GUARD_BEFORE:
            return False
        return not (history.more_after and index >= len(self.places) - GUARD_AFTER)

    def _group(self, change: Change) -> int | None:
        """Its hardware group, or None if the window has no run on its model."""
        if not (change.hardware or self.pool.mixed):
            return 0
        return self.pool.group_of(change.hardware or hardware(change.first_bad.setup))

    def _refuted(self, old: Change) -> bool:
        """Whether the window, which does not show this change, would show it if it were there."""
        if self.pool.mixed and self.detection.history.more_before:
            earlier = self.groups[: self._index(old.first_bad)].tolist()
            if earlier.count(self._group(old)) < _OWN_CONTEXT:
                return False
        return self._judged(old.first_bad)

    def _pairs(self, stored: list[Change]) -> list[tuple[Change, Change]]:
        options = [
            (distance, old.withdrawn, old.id, number, old, new)
            for old in stored
            for number, new in enumerate(self.detection.changes)
            if old.kind == new.kind and (distance := self._distance(old, new)) is not None
        ]
        pairs: list[tuple[Change, Change]] = []
        for *_, old, new in sorted(options, key=lambda option: option[:4]):
            if all(old is not taken[0] and new is not taken[1] for taken in pairs):
                pairs.append((old, new))
        return pairs

    def _distance(self, old: Change, new: Change) -> int | None:
        """How many points lie between the two, or None if they cannot be the same change."""
        if self._group(old) != self._group(new) or self._over_before(old, new):
            return None
        index, last_good = self._index(new.first_bad), self._index(old.last_good)
        after_good = last_good + (self.places[last_good : last_good + 1] == [old.last_good.place])
        distance = max(after_good - index, index - self._index(old.first_bad), 0)
        return distance if distance <= self._reach(old, new) else None

    def _over_before(self, old: Change, new: Change) -> bool:
        """Whether `old` had recovered, in a run that still counts, by the time that `new` began."""
        end = old.recovered_by
        if end is None or end.invalid or end.dropped or end.id in self.superseded:
            return False
        return end.place <= new.last_good.place and old.last_good.place < new.last_good.place

    def _reach(self, old: Change, new: Change) -> float:
        """How many points `old` may have moved to be `new`. Too many hide a new fault in an old alert."""
        alike = _same_levels(old, new) or (old.gradual and new.gradual)
        if old.withdrawn and (old.first_bad.invalid or not alike):
            return -1
        if not old.ever_confirmed:
            return 0
        if alike and (old.first_bad.dropped or old.first_bad_id in self.superseded):
            return _REBASE
        # A backfill leaves a step's two levels as they were. Drift is dated anew once it is seen to be drift.
        found_elsewhere = new.gradual or (alike and new.kind != Kind.FAILURE)
        return math.inf if found_elsewhere and not old.withdrawn and self._judged(old.first_bad) else _DRIFT

    def _update(self, old: Change, new: Change) -> None:
        before = _values(old, _WRITTEN)
        if old.recovered_by and not new.recovered_by and not self._judged(old.recovered_by):
            new.recovered_by = old.recovered_by
        _apply_bisection(old, new)
        old.regroup |= _values(old, _STRUCTURE) != _values(new, _STRUCTURE) or _ranks_otherwise(old, new)
        for name in _STRUCTURE + _FIGURES:
            setattr(old, name, getattr(new, name))
        old.ever_confirmed |= not new.provisional
        old.regroup |= outgrew_dismissal(old)
        self._update_notifiable(old)
        if _values(old, _WRITTEN) != before:
            self.edits.updated.append(old)

    def _update_recovery(self, old: Change) -> None:
        if old.withdrawn or (old.recovered_by and not self._judged(old.recovered_by)):
            return
        before, group = (old.recovered_by, old.stale, old.notifiable), self._group(old)
        if group is None:
            old.stale = True
        else:
            own = [
                one
                for one in self.detection.segments
                if one.hardware_group == group and self._judged(one.run)
            ]
            old.recovered_by = recovery(old, own, self.detection.threshold.least_effect)
            old.stale = self.detection.stale_in[group]
        self._update_notifiable(old)
        if (old.recovered_by, old.stale, old.notifiable) != before:
            old.regroup = True
            self.edits.updated.append(old)

    def _update_notifiable(self, old: Change) -> None:
        """Makes a change from old history notifiable if it still stands once its series is current."""
        if self.detection.current and not (old.notifiable or old.recovered_by or old.stale):
            old.notifiable = old.regroup = True


def _ranks_otherwise(old: Change, new: Change) -> bool:
    """Whether the figures have moved enough to matter to the alert. They move a little with each run."""
    surer_or_less = int(min(old.score, CERTAIN)) != int(min(new.score, CERTAIN))
    return surer_or_less or not math.isclose(old.size, new.size, rel_tol=0.03)


def _apply_bisection(old: Change, new: Change) -> None:
    """Puts a bisection's result in place of the detector's, which sees no runs on a later setup."""
    good, bad = old.bisected_good, old.bisected_bad
    if good is None or any(run.invalid or run.dropped for run in (good, bad) if run):
        return
    new.bisected = True
    if bad is None:
        new.differences = [list(cause) for cause in new.causes if cause.suspect != suspects.COMMIT]
        return
    new.last_good = new.earliest_good = good
    new.first_bad = new.latest_bad = bad
    new.differences = [
        list(cause) for cause in suspects.between(good, bad) if cause.suspect == suspects.COMMIT
    ]
    new.cleared, new.basis = "", Change.Basis.STEP if new.gradual else new.basis


def _same_levels(old: Change, new: Change) -> bool:
    if old.before is None or old.after is None or new.before is None or new.after is None:
        return True
    return max(abs(old.before - new.before), abs(old.after - new.after)) < abs(old.after - old.before) / 4
