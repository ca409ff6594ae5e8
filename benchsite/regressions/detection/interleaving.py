"""Untangling driver versions that take turns on one testbed with no variant declared.

Read as one line, every switch would be a step. Instead one version stays on the main strand, and each
other gets a strand that branches off where the turns begin.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from benchsite.regressions.detection.window import Window
from benchsite.results.models import Run
from benchsite.results.setups import is_known

# An upgrade, a rollback and a second try make two returns, and are ordinary. So are a few more slow ones.
_QUICK_RETURNS = 3
_RETURNS = 5
# A return is quick after at most this many runs away. Twice as long on one version ends the turns.
_QUICK_RUNS = 8
# A version is returning if it was among this many before.
_MEMORY = 4


@dataclass(frozen=True)
class Strand:
    """Which of a window's runs to read as one line, and from which slot on its steps are its own."""

    member: NDArray[np.bool_]
    hardware_group: int
    own_from: int = 0


@dataclass(frozen=True)
class _Stretch:
    version: str
    slots: list[int]


@dataclass(frozen=True)
class _Knot:
    start: int
    stop: int
    returns: int
    quick: int


def untangle(window: Window) -> tuple[list[Strand], list[str]]:
    """The strands of each hardware group, main one first, and the versions that still take turns."""
    on_setup = np.array([not run.off_setup for run in window.runs], dtype=bool)
    strands: list[Strand] = []
    alternating: set[str] = set()
    for group in range(window.pool.size):
        own, versions = _untangle_group(window.runs, on_setup & (window.groups == group), group)
        strands += own
        alternating.update(versions)
    return strands, sorted(alternating)


def _untangle_group(
    runs: Sequence[Run], main: NDArray[np.bool_], group: int
) -> tuple[list[Strand], list[str]]:
    stretches = _stretches(runs, main)
    guests: list[tuple[int, list[int]]] = []
    alternating: list[str] = []
    for start, stop in _tangles(stretches):
        tangle = stretches[start:stop]
        ongoing = sum(len(stretch.slots) for stretch in stretches[stop - 1 :]) <= 2 * _QUICK_RUNS
        # What follows the turns goes on from the version that was kept.
        host = tangle[0 if ongoing else -1].version
        turns = Counter(stretch.version for stretch in tangle)
        slots: dict[str, list[int]] = defaultdict(list)
        for stretch in stretches[start + 1 : len(stretches) if ongoing else stop]:
            if stretch.version != host:
                # Versions that come only once are successive builds of one driver, such as a nightly.
                slots[stretch.version if turns[stretch.version] > 1 else ""] += stretch.slots
        guests += [(tangle[1].slots[0], own) for own in slots.values()]
        alternating = sorted({stretch.version for stretch in tangle[-2:]}) if ongoing else []
    for _, guest in guests:
        main[guest] = False

    strands = [Strand(main, group)]
    for fork, guest in guests:
        member = main & (np.arange(len(runs)) < fork)
        member[guest] = True
        strands.append(Strand(member, group, own_from=guest[0]))
    return strands, alternating


def _stretches(runs: Sequence[Run], member: NDArray[np.bool_]) -> list[_Stretch]:
    versions = [
        (run.setup.driver_version, slot)
        for slot, run in enumerate(runs)
        if member[slot] and not run.setup.driver_from_commit and is_known(run.setup.driver_version)
    ]
    return [
        _Stretch(version, [slot for _, slot in same]) for version, same in groupby(versions, lambda v: v[0])
    ]


def _tangles(stretches: list[_Stretch]) -> list[tuple[int, int]]:
    """Ranges of stretches that are tied together by enough returns."""
    knots: list[_Knot] = []
    for at, stretch in enumerate(stretches):
        earlier = [
            back for back in range(max(0, at - _MEMORY), at) if stretches[back].version == stretch.version
        ]
        if not earlier:
            continue
        away = sum(len(other.slots) for other in stretches[earlier[-1] + 1 : at])
        knot = _Knot(earlier[-1], at + 1, 1, int(away <= _QUICK_RUNS))
        while knots and knot.start < knots[-1].stop:
            joined = knots.pop()
            start = min(knot.start, joined.start)
            knot = _Knot(start, knot.stop, knot.returns + joined.returns, knot.quick + joined.quick)
        knots.append(knot)
    return [
        (knot.start, knot.stop) for knot in knots if knot.quick >= _QUICK_RETURNS or knot.returns >= _RETURNS
    ]
