"""Telling from the series that have left a suite whether it was renamed, split or joined to another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from benchsite.results.models import Result, Run, Series
from benchsite.results.suites import Move
from benchsite.storage import bulk, fast_reads


@dataclass(frozen=True)
class Departure:
    """The series that have just left one suite."""

    to: dict[str, list[Move]]
    """By the suite that they went to. An empty name stands for none."""
    unmixed: set[str]
    """Those of the suites that hold no case but this suite's."""
    unmixed_on_trend: set[str]
    """The same, but for what only experiments and pull requests have measured, which raises no alert."""
    emptied: bool
    """No live series is left in it."""
    whole: bool
    """All went to one suite, and their testbeds left none behind. Other testbeds may have yet to report."""

    def is_joined_to(self, suite: str) -> bool:
        return bool(suite) and self.emptied and list(self.to) == [suite]

    def continues_in(self, suite: str) -> bool:
        """Whether those who heard of the old suite should hear of all of this one."""
        return suite in self.unmixed_on_trend or self.is_joined_to(suite)

    def is_renamed_to(self, suite: str) -> bool:
        return self.whole and suite in self.unmixed


def departures(project_id: int, moves: Sequence[Move]) -> dict[str, Departure]:
    """The moves, which have been stored, by the suite that they left."""
    by_suite: dict[str, dict[str, list[Move]]] = defaultdict(lambda: defaultdict(list))
    for move in moves:
        if move.old:
            by_suite[move.old][move.new].append(move)
    names = {name for old, to in by_suite.items() for name in (old, *to)} - {""}
    live = Series.objects.filter(testbed__project=project_id, archived=False, suite__in=bulk.among(names))
    held: dict[str, set[tuple[int, str]]] = defaultdict(set)
    alerting: dict[str, set[str]] = defaultdict(set)
    arrived = {(move.testbed_id, move.case) for move in moves}
    on_trend = Result.objects.filter(series=OuterRef("id"), run__pull_request=None).exclude(
        run__purpose=Run.Purpose.EXPERIMENT
    )
    rows = fast_reads.raw_rows(live.values_list("suite", "testbed", "case", Exists(on_trend)))
    for suite, testbed_id, case, is_on_trend in rows:
        held[suite].add((testbed_id, case))
        if is_on_trend or (testbed_id, case) in arrived:
            alerting[suite].add(case)

    def departure(old: str, to: dict[str, list[Move]]) -> Departure:
        stayed = held[old] - arrived
        left = {(move.testbed_id, move.case) for own in to.values() for move in own}
        cases = {case for _, case in stayed | left}
        # A new testbed may as well run a second suite beside the old one, which a mute must not reach.
        has_left = not any(move.is_inferred for own in to.values() for move in own)
        return Departure(
            dict(to),
            unmixed={new for new in to if new and all(case in cases for _, case in held[new])},
            unmixed_on_trend={new for new in to if new and alerting[new] <= cases},
            emptied=not held[old],
            whole=has_left and len(to) == 1 and not {one for one, _ in stayed} & {one for one, _ in left},
        )

    return {old: departure(old, to) for old, to in by_suite.items()}
