"""The second step of grouping: events with one cause, on any testbed, are one group. No queries here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from math import log, log1p

from benchsite.regressions.alerts.events import (
    Event,
    Evidence,
    gather,
    merely_overlap,
    pins_down,
    primary_first,
    width,
)
from benchsite.regressions.attribution.suspects import COMMIT
from benchsite.regressions.models import Alert, Change

# The score at which a step is beyond doubt; more evidence does not raise its rank.
CERTAIN = 10
# A change this many times the size of the primary one makes the better title.
_FAR_LARGER = 2


@dataclass
class Group:
    """Events with one cause. The first is the narrowest, and decides what else may join."""

    events: list[Event]
    keys: set[str]

    @property
    def changes(self) -> list[Change]:
        return [change for event in self.events for change in event.changes]

    def part(self, changes: list[Change]) -> "Group":
        """Some of its changes as a group, which keeps what the others showed about their cause."""
        if len(changes) == len(self.changes):
            return self
        whole = {change.id: event for event in self.events for change in event.changes}
        events = gather(changes)
        for event in events:
            known = whole[event.primary.id]
            if known.evidence and event.undecided:
                (event.clear_setup if known.suspects == [COMMIT] else event.clear_commit)(known.evidence)
        return Group(sorted(events, key=_narrow_first), self.keys)

    @property
    def counted(self) -> list[Change]:
        """The confirmed changes, or the provisional ones while there are no others."""
        return [change for change in self.changes if not change.provisional] or self.changes

    @property
    def primary_event(self) -> Event:
        """The event with the best evidence or, where a commit is sought, with a narrower range."""
        best, *others = sorted(self.events, key=lambda event: primary_first(event.primary))
        for event in others:
            if best.suspects[:1] == [COMMIT] and pins_down(event.primary, best.primary):
                best = event
        return best

    @property
    def status(self) -> Alert.Status:
        counted = self.counted
        if counted[0].provisional:
            return Alert.Status.PROVISIONAL
        # What is no longer measured cannot be seen to recover.
        judged = [change for change in counted if change.recovered_by_id or not change.stale] or counted
        # Nor can a change that is too small to stand alone, except together with the others.
        if strong := [change for change in judged if not change.pooled]:
            fixed = all(change.recovered_by_id for change in strong)
        else:
            fixed = 2 * sum(bool(change.recovered_by_id) for change in judged) > len(judged)
        return Alert.Status.FIXED if fixed else Alert.Status.OPEN

    @property
    def standing(self) -> list[Change]:
        """What is left of an alert that is partly fixed. Of any other, all that is counted."""
        left = [change for change in self.counted if not change.recovered_by_id]
        return left if left and self.status != Alert.Status.FIXED else self.counted

    @property
    def title_change(self) -> Change:
        """The change that names the alert: the primary one, unless it recovered or another is far larger."""
        primary, standing = self.primary_event.primary, self.standing
        best = primary if primary in standing else min(standing, key=primary_first)
        larger = (one for one in standing if one.score >= CERTAIN and one.size > _FAR_LARGER * best.size)
        return max(sorted(larger, key=primary_first), key=lambda one: one.size, default=best)

    @property
    def rank(self) -> float:
        """How much the alert matters, from its size, reach and certainty, each with diminishing returns."""
        counted = self.standing
        size = log1p(max(change.size for change in counted))
        reach = 1 + log(len(counted)) / 2
        evidence = sum(min(change.score, CERTAIN) ** 2 for change in counted) ** 0.5
        certainty = 0.25 if counted[0].provisional else min(1, evidence / CERTAIN)
        return round(size * reach * certainty, 2)


def group(changes: Iterable[Change]) -> list[Group]:
    by_kind = defaultdict(list)
    for event in gather(list(changes)):
        by_kind[event.primary.kind].append(event)
    groups = [one for events in by_kind.values() for one in _group_events(events)]
    return sorted(groups, key=lambda one: one.events[0].primary.first_bad.place)


def _group_events(events: list[Event]) -> list[Group]:
    _weigh_control_devices(events)
    groups: list[Group] = []
    # Narrow ranges first, so that a weekly machine's wide range cannot tie two causes together.
    for event in sorted(events, key=_narrow_first):
        keys = event.keys(takewhile(lambda cause: cause.suspect != COMMIT, event.causes))
        fits = [(fit, one) for one in groups if (fit := _fit(event, keys, one))]
        if fits:
            best = max(fits, key=lambda pair: (pair[0], _shared_cases(event, pair[1])))[1]
            best.events.append(event)
            best.keys |= keys
        else:
            groups.append(Group([event], keys))
    return groups


def _narrow_first(event: Event) -> tuple[object, ...]:
    return event.primary.provisional, width(event.primary), primary_first(event.primary)


def _shared_cases(event: Event, other: Group) -> int:
    return sum(len(event.cases & member.cases) for member in other.events)


def _fit(event: Event, keys: set[str], other: Group) -> int:
    """How surely the event has the group's cause, from 0 for not at all to 3."""
    if keys & other.keys:
        return 3
    first = other.events[0]
    shared = _shared_cases(event, other)
    same_commits = (
        COMMIT in event.suspects
        and COMMIT in first.suspects
        and _may_share_commits(event.primary, first.primary)
    )
    if event.suspects[:1] != first.suspects[:1]:
        # Machines that run at different paces rank the same suspects differently.
        return int(
            same_commits and set(event.suspects) == set(first.suspects) and 2 * shared >= len(event.cases)
        )
    if event.suspects[:1] == [COMMIT]:
        if not same_commits or (not shared and merely_overlap(event.primary, first.primary)):
            return 0
        apart = any(
            COMMIT in m.suspects and not _share_commits(event.primary, m.primary) for m in other.events
        )
        return 1 if apart else 2
    # Nightly drivers or a skipped night give two machines different versions for the same step.
    ours, theirs = event.primary, first.primary
    same_time = (
        ours.last_good.started_at < theirs.first_bad.started_at
        and theirs.last_good.started_at < ours.first_bad.started_at
    )
    same_driver = ours.series.testbed.driver == theirs.series.testbed.driver
    return int(same_time and same_driver and bool(event.cases & first.cases))


def _share_commits(one: Change, other: Change) -> bool:
    if one.first_bad.commit_id and one.first_bad.commit_id == other.first_bad.commit_id:
        return True
    return (
        one.branch_id == other.branch_id
        and one.last_good.position < other.first_bad.position
        and other.last_good.position < one.first_bad.position
    )


def _may_share_commits(one: Change, other: Change) -> bool:
    """As `_share_commits`, allowing for noise in where each step was placed on its own testbed."""
    return _share_commits(one, other) or (
        one.branch_id == other.branch_id
        and one.series.testbed_id != other.series.testbed_id
        and one.earliest_good.position < other.latest_bad.position
        and other.earliest_good.position < one.latest_bad.position
    )


def _weigh_control_devices(events: list[Event]) -> None:
    """Let the same benchmarks on other testbeds decide between the commit and the setup."""
    confirmed = [event for event in events if not event.primary.provisional]
    verdicts = [(event, _control_evidence(event, confirmed)) for event in events if event.undecided]
    for event, evidence in verdicts:
        if evidence is Evidence.CONTROL_MOVED_WITH_SETUP:
            event.clear_commit(evidence)
        elif evidence is Evidence.CONTROL_MOVED_WITH_COMMIT:
            event.clear_setup(evidence)


def _control_evidence(event: Event, others: list[Event]) -> Evidence | None:
    keys, evidence = event.keys(event.causes), None
    for control in others:
        if control is event or 2 * len(event.cases & control.cases) < len(event.cases):
            continue
        same_commits = COMMIT in control.suspects and _may_share_commits(event.primary, control.primary)
        if not same_commits and keys & control.keys(control.causes):
            return Evidence.CONTROL_MOVED_WITH_SETUP
        if same_commits and set(control.suspects) & set(event.suspects) == {COMMIT}:
            evidence = Evidence.CONTROL_MOVED_WITH_COMMIT
    return evidence
