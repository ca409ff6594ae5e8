"""The two sides of a comparison, and which session of one is measured against which of the other."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from benchsite_collector import cores
from benchsite_collector.assignment import Assignment
from benchsite_collector.backends.base import Backend, Session
from benchsite_collector.config import Variant
from benchsite_collector.measuring import Backends
from benchsite_collector.terminal import Terminal

T = TypeVar("T")


@dataclass(frozen=True)
class SideSession:
    session: Session
    backend: Backend
    variant: Variant


class Side:
    """One side's sessions, none of which has a process running."""

    def __init__(self, assignment: Assignment, terminal: Terminal, all_tools: bool) -> None:
        self.assignment, self.backends = assignment, Backends(assignment, terminal)
        # The other side says which results a tool has. Those of last time may be of any revision.
        self.backends.external.all_tools, self.backends.external.remembers = all_tools, False
        self.sessions: list[SideSession] = []
        for variant in assignment.config.variants:
            with cores.limited_to(variant.cores):
                for backend in self.backends.all:
                    self.sessions += [SideSession(one, backend, variant) for one in backend.sessions(variant)]

    @property
    def problems(self) -> set[str]:
        """What kept things from being measured, in words that do not depend on the side's tree."""
        tree = f"{self.assignment.revision.directory}/"
        return {problem.replace(tree, "") for one in self.backends.all for problem in one.problems}

    @property
    def variant_name(self) -> str:
        """The variant that this side stands for, when variants are compared."""
        chosen = self.assignment.scope.variant
        return self.assignment.config.variants[0].name if chosen is None else chosen

    def place(
        self, device: str | None, driver: str | None, variant: str, by_variant: bool
    ) -> tuple[object, ...]:
        """What the other side must share: the device first, and the rest in falling importance."""
        return device, driver, variant.removeprefix(self.variant_name).strip() if by_variant else variant


def matched(
    base: Sequence[T], head: Sequence[T], place: Callable[[int, T], tuple[object, ...]], fewest_shared: int
) -> list[tuple[T | None, T | None]]:
    """Pairs things that are in the same place, or else alone in sharing the first parts of one.

    `place` is given 0 for the base or 1 for the head, and a thing. What has no partner comes with None.
    """
    pairs: list[tuple[T | None, T | None]] = []
    left = [(side, one, place(side, one)) for side, things in enumerate((base, head)) for one in things]
    for width in range(max((len(where) for *_, where in left), default=0), fewest_shared - 1, -1):
        groups = defaultdict(list)
        for entry in left:
            groups[entry[2][:width]].append(entry)
        left = []
        for group in groups.values():
            if [side for side, *_ in group] == [0, 1]:
                pairs.append((group[0][1], group[1][1]))
            else:
                left += group
        left.sort(key=lambda entry: entry[0])
    return pairs + [(None, one) if side else (one, None) for side, one, _ in left]
