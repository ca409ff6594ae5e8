"""The second step of grouping: events with one cause, on any testbed or branch, are one group."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from benchsite.regressions.alerts.closed import differ_in_size
from benchsite.regressions.alerts.control_evidence import weigh_controls
from benchsite.regressions.alerts.events import (
    ENOUGH_CHANGES,
    FAR,
    Event,
    bisected_apart,
    gather,
    may_share_commits,
    merely_overlap,
    share_commits,
)
from benchsite.regressions.alerts.groups import Group, anchor_first
from benchsite.regressions.alerts.separation import separate
from benchsite.regressions.attribution.inheritance import CommitRanges
from benchsite.regressions.attribution.suspects import COMMIT
from benchsite.regressions.models import Change

_SAME_SETUP = 3
# A branch, and the positions of the last good and the first bad run.
_Place = tuple[int, int, int]


class _Forming:
    """A group that events are still joining. Its first event decides what else may."""

    def __init__(self, first: Event) -> None:
        self.first = first
        self.events: list[Event] = []
        self.keys: set[str] = set()
        self.cases: Counter[str] = Counter()
        self.places: set[_Place] = set()
        self.ranges: dict[_Place, Change] = {}

    def add(self, event: Event, keys: set[str]) -> None:
        self.events.append(event)
        self.keys |= keys
        self.cases.update(event.cases)
        change = event.primary
        place = _place(change)
        if COMMIT in event.suspects:
            self.ranges[place] = change
        # A change of setup is wherever a machine made it. A commit is within the first, narrowest range.
        if event is self.first or event.suspects[:1] != [COMMIT]:
            self.places.add(place)

    def may_hold(self, event: Event) -> bool:
        """Whether its cause lies in, or just beside, the range that a vague event may really be in."""
        change = event.primary
        start, end = change.earliest_good.position, change.latest_bad.position
        return any(
            branch_id == change.branch_id and good <= end and start <= bad
            for branch_id, good, bad in self.places
        )

    def shared_cases(self, event: Event) -> int:
        return sum(self.cases[case] for case in event.cases)


def group(changes: Iterable[Change]) -> list[Group]:
    by_kind, commits = defaultdict(list), CommitRanges()
    for event in gather(list(changes)):
        by_kind[event.primary.kind].append(event)
    groups = [one for events in by_kind.values() for one in _group_events(weigh_controls(events), commits)]
    parts = (part for one in groups for part in _without_larger_provisional(one))
    return sorted(parts, key=lambda one: one.events[0].primary.first_bad.place)


def _without_larger_provisional(whole: Group) -> list[Group]:
    """Gives provisional changes their own group if one is far larger than the confirmed ones that hide it."""
    waiting = [change for change in whole.changes if change.provisional]
    shown = max(change.size for change in whole.counted)
    if any(change.size > FAR * shown for change in waiting):
        return [whole.part(whole.counted), whole.part(waiting)]
    return [whole]


def _group_events(events: list[Event], commits: CommitRanges) -> list[Group]:
    groups: list[_Forming] = []
    _trust_shared_places(events)
    for event in sorted(events, key=anchor_first):
        keys = event.keys(takewhile(lambda cause: cause.suspect != COMMIT, event.causes))
        fits = [(fit, one) for one in groups if (fit := _fit(event, keys, one, commits))]
        if fits:
            max(fits, key=lambda pair: _preference(event, *pair))[1].add(event, keys)
        elif event.vague and (near := [one for one in groups if one.may_hold(event)]):
            max(near, key=lambda one: one.shared_cases(event)).events.append(event)
        else:
            groups.append(_Forming(event))
            groups[-1].add(event, keys)
    return separate([Group(one.events) for one in groups])


def _place(change: Change) -> _Place:
    return change.branch_id, change.last_good.position, change.first_bad.position


def _trust_shared_places(events: list[Event]) -> None:
    """Many faint changes that testbeds share at one commit are, together, sure of their place."""
    shared: dict[_Place, list[int]] = defaultdict(list)
    for event in events:
        for change in event.changes if event.vague else ():
            if change.basis == Change.Basis.SHARED:
                shared[_place(change)].append(change.series.testbed_id)
    sure = set()
    for branch_id, _, commit in shared:
        covering = [place for place in shared if place[0] == branch_id and place[1] < commit <= place[2]]
        testbed_ids = [testbed_id for place in covering for testbed_id in shared[place]]
        if len(testbed_ids) >= ENOUGH_CHANGES and len(set(testbed_ids)) > 1:
            sure.update(covering)
    for event in events:
        if event.vague and _place(event.primary) in sure:
            event.vague = False


def _inherited(event: Event, first: Event, commits: CommitRanges) -> bool:
    """Whether the two make like steps on branches that have commits in common there."""
    if not commits.inherited([event.primary, first.primary]):
        return False
    theirs = {change.series_id: change for change in first.changes}
    unlike = [differ_in_size(one, theirs[one.series_id]) for one in event.changes if one.series_id in theirs]
    return 2 * sum(unlike) <= len(unlike)


def _preference(event: Event, fit: int, other: _Forming) -> tuple[bool, bool, int, int]:
    """A range may reach several groups. The one in which the same cases moved is the likeliest."""
    shared = other.shared_cases(event)
    return fit == _SAME_SETUP, shared > 0, fit, shared


def _fit(event: Event, keys: set[str], other: _Forming, commits: CommitRanges) -> int:
    """How surely the event has the group's cause, from 0 for not at all to 3."""
    if bisected_apart(event.primary, other.first.primary):
        return 0
    if keys & other.keys:
        return _SAME_SETUP
    first, shared = other.first, other.shared_cases(event)
    ours, theirs = event.primary, first.primary
    alike = 2 * len(event.cases & other.cases.keys()) >= len(event.cases)
    same_commits = (
        COMMIT in event.suspects
        and COMMIT in first.suspects
        and (may_share_commits(ours, theirs) or (alike and _inherited(event, first, commits)))
    )
    if event.suspects[:1] != first.suspects[:1]:
        # Machines that run at different paces rank the same suspects differently.
        return int(same_commits and set(event.suspects) == set(first.suspects) and alike)
    if event.suspects[:1] == [COMMIT]:
        if not same_commits or (not shared and merely_overlap(ours, theirs)):
            return 0
        return 2 if all(share_commits(ours, member) for member in other.ranges.values()) else 1
    # Nightly drivers or a skipped night give two machines different versions for the same step.
    same_time = (
        ours.last_good.started_at < theirs.first_bad.started_at
        and theirs.last_good.started_at < ours.first_bad.started_at
    )
    same_driver = ours.series.testbed.driver == theirs.series.testbed.driver
    return int(same_time and same_driver and bool(event.cases & first.cases))
