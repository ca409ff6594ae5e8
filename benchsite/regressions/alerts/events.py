"""The first step of grouping: the changes at one place on one testbed are one event."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from benchsite.regressions.attribution import throttling
from benchsite.regressions.attribution.suspects import BENCHMARK, COMMIT
from benchsite.regressions.models import Cause, Change
from benchsite.results.models import Run

# The score at which a step is certain. More evidence does not raise its rank.
CERTAIN = 10
_BEYOND_DOUBT = 20
# A step this many times the size of another is far larger.
FAR = 4
# So many faint changes at one run confirm each other, and their place.
ENOUGH_CHANGES = 5


class Evidence(Enum):
    """Why a suspect was struck out."""

    SAME_COMMIT_ON_BOTH_SETUPS = auto()
    SAME_SETUP_ON_BOTH_COMMITS = auto()
    CONTROL_MOVED_WITH_SETUP = auto()
    CONTROL_MOVED_WITH_COMMIT = auto()
    CONTROL_DID_NOT_MOVE = auto()


@dataclass
class Event:
    primary: Change
    changes: list[Change]
    causes: list[Cause] = field(default_factory=list)
    evidence: Evidence | None = None
    awaits_controls: bool = False
    """Some of its changes share its cause only until a control device shows otherwise."""

    @cached_property
    def cases(self) -> set[str]:
        return {change.series.case for change in self.changes}

    @cached_property
    def clear(self) -> bool:
        return any(change.clear for change in self.changes)

    @cached_property
    def vague(self) -> bool:
        """Whether it is faint and may lie some runs away, so that its suspects say little."""
        own = [change for change in self.changes if not (change.pooled or change.provisional)]
        if self.clear or self.primary.provisional or self.primary.bisected or len(own) >= ENOUGH_CHANGES:
            return False
        return not any(one.sure_of_place and one.score >= CERTAIN for one in own)

    @property
    def suspects(self) -> list[str]:
        return list(dict.fromkeys(cause.suspect for cause in self.causes))

    @property
    def undecided(self) -> bool:
        """Whether both the commit and something else could still be the cause."""
        return COMMIT in self.suspects and len(self.suspects) > 1

    @property
    def on_other_models(self) -> list[Change]:
        """The primary change's step on the other models of its pool, which each see only some commits."""
        primary = self.primary
        if not primary.hardware or primary.bisected or not primary.sure_of_place:
            return []
        return [
            change
            for change in self.changes
            if change.series_id == primary.series_id
            and change.hardware != primary.hardware
            and change.sure_of_place
        ]

    @property
    def range(self) -> tuple[Run, Run]:
        """The last good and the first bad run, narrowed by the other models of a pool."""
        good, bad = self.primary.last_good, self.primary.first_bad
        for change in self.on_other_models:
            if change.last_good.place < bad.place and good.place < change.first_bad.place:
                good = max(good, change.last_good, key=lambda run: run.place)
                bad = min(bad, change.first_bad, key=lambda run: run.place)
        return good, bad

    def of(self, changes: list[Change]) -> "Event":
        """Some of its changes as an event, with the same causes."""
        primary = self.primary if self.primary in changes else min(changes, key=primary_first)
        return Event(primary, changes, self.causes)

    def clear_commit(self, evidence: Evidence) -> None:
        self.causes = [cause for cause in self.causes if cause.suspect != COMMIT]
        self.evidence = evidence

    def clear_setup(self, evidence: Evidence) -> None:
        self.causes = [cause for cause in self.causes if cause.suspect == COMMIT]
        self.evidence = evidence

    def keys(self, causes: Iterable[Cause]) -> set[str]:
        """Names for changes of setup that are the same wherever and whenever they happen."""
        keys = set()
        for cause in causes:
            if cause.suspect == BENCHMARK:
                own = (c for change in self.changes for c in change.causes if c.suspect == BENCHMARK)
                keys |= {f"{c.fact}\n{c.after}" for c in own}
            elif cause.suspect != COMMIT and cause.fact != throttling.FACT:
                driver = self.primary.series.testbed.driver if cause.suspect == "driver" else ""
                keys.add(f"{cause.suspect}\n{driver}\n{cause.fact}\n{cause.after}")
        return keys


def primary_first(change: Change) -> tuple[object, ...]:
    """The order of changes: bisected ones, then by evidence and, where that is ample, by size."""
    clarity = -min(change.score, _BEYOND_DOUBT), -change.size
    return (
        change.provisional,
        not change.bisected,
        change.pooled,
        *clarity,
        change.first_bad.place,
        change.series.case,
    )


def pins_down(change: Change, primary: Change) -> bool:
    """Whether a change is sure of its place, and that lies strictly within the primary one's range."""
    if primary.bisected or change.provisional or not change.sure_of_place:
        return False
    # Times of day order the runs of one testbed, but say nothing across two.
    depth = None if change.series.testbed_id == primary.series.testbed_id else 1
    inner = change.last_good.place[:depth], change.first_bad.place[:depth]
    outer = primary.last_good.place[:depth], primary.first_bad.place[:depth]
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]


def width(change: Change) -> int:
    return change.first_bad.position - change.last_good.position


def merely_overlap(one: Change, other: Change) -> bool:
    """Whether one is a far larger step in another benchmark, somewhere in a far wider range."""
    narrow, wide = sorted((one, other), key=width)
    unlike = wide.series.benchmark != narrow.series.benchmark and wide.size > FAR * narrow.size
    return unlike and width(wide) > FAR * width(narrow)


def bisected_apart(one: Change, other: Change) -> bool:
    """Whether the lab found different causes for the two inside one commit or upgrade."""
    return one.bisected and other.bisected and "" != one.origin != other.origin != ""


def gather(changes: Sequence[Change]) -> list[Event]:
    # Where the evidence is strongest comes first, so that a misplaced change joins it and not the reverse.
    counts: Counter[tuple[str, int]] = Counter()
    for change in changes:
        counts[change.kind, change.first_bad_id] += len(changes) if change.clear else 1
    ordered = sorted(
        changes,
        key=lambda c: (c.provisional, not c.bisected, -counts[c.kind, c.first_bad_id], primary_first(c)),
    )
    by_testbed: dict[tuple[object, ...], list[Event]] = defaultdict(list)
    for change in ordered:
        rewritten = bool(change.differences) and change.causes[0].suspect == BENCHMARK
        events = by_testbed[change.kind, change.branch_id, change.series.testbed_id, rewritten]
        if event := _event_for(change, events):
            event.changes.append(change)
            if pins_down(change, event.primary):
                event.primary = change
        else:
            events.append(Event(change, [change]))
    return [part for events in by_testbed.values() for event in events for part in _by_crossed_runs(event)]


def _event_for(change: Change, events: list[Event]) -> Event | None:
    for good, bad in ((change.last_good, change.first_bad), (change.earliest_good, change.latest_bad)):
        start, end = good.place, bad.place
        for event in events:
            overlap = start < event.primary.first_bad.place and event.primary.last_good.place < end
            if overlap and not (
                merely_overlap(change, event.primary) or bisected_apart(change, event.primary)
            ):
                return event
    return None


def _by_crossed_runs(event: Event) -> list[Event]:
    """The event with its causes, or two events if crossed runs put clear changes down to different ones."""
    elsewhere = [{cause.suspect for cause in change.causes} for change in event.on_other_models]
    shared = [cause for cause in event.primary.causes if all(cause.suspect in one for one in elsewhere)]
    event.causes = shared or event.primary.causes
    if not event.undecided:
        return [event]
    votes = Counter(change.cleared for change in event.changes if change.cleared)
    if len({change.cleared for change in event.changes if change.cleared and change.clear}) > 1:
        fewer = min(sorted(votes), key=votes.__getitem__)
        parts = {
            fewer: event.of([one for one in event.changes if one.cleared == fewer]),
            (votes.keys() - {fewer}).pop(): event.of([one for one in event.changes if one.cleared != fewer]),
        }
    elif 2 * max(votes.values(), default=0) > votes.total():
        parts = {votes.most_common(1)[0][0]: event}
    else:
        return [event]
    for cleared, part in parts.items():
        if cleared == COMMIT:
            part.clear_commit(Evidence.SAME_COMMIT_ON_BOTH_SETUPS)
        else:
            part.clear_setup(Evidence.SAME_SETUP_ON_BOTH_COMMITS)
    return list(parts.values())


def share_commits(one: Change, other: Change) -> bool:
    if one.first_bad.commit_id and one.first_bad.commit_id == other.first_bad.commit_id:
        return True
    return (
        one.branch_id == other.branch_id
        and one.last_good.position < other.first_bad.position
        and other.last_good.position < one.first_bad.position
    )


def may_share_commits(one: Change, other: Change) -> bool:
    """As `share_commits`, allowing for noise in where each step was placed on its own testbed."""
    return share_commits(one, other) or (
        one.branch_id == other.branch_id
        and one.series.testbed_id != other.series.testbed_id
        and one.earliest_good.position < other.latest_bad.position
        and other.earliest_good.position < one.latest_bad.position
    )
