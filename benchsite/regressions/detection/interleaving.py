"""Separating interleaved setups: driver versions that take turns on one testbed, with no variant declared.

In one series, every switch would be a step. So one version stays in the main subset of runs, and each
other version gets a subset that shares its history up to where the turns begin.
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
_LOOK_BACK = 4


@dataclass(frozen=True)
class RunSubset:
    """The runs of a window that are analysed together, and the slot from which steps are their own."""

    member: NDArray[np.bool_]
    hardware_group: int
    own_from: int = 0


@dataclass(frozen=True)
class _VersionSpell:
    version: str
    slots: list[int]


@dataclass(frozen=True)
class _Returns:
    start: int
    stop: int
    returns: int
    quick: int


def separate(window: Window) -> tuple[list[RunSubset], list[str]]:
    """The subsets of each hardware group, main one first, and the versions that still take turns."""
    on_setup = np.array([not run.off_setup for run in window.runs], dtype=bool)
    subsets: list[RunSubset] = []
    alternating: set[str] = set()
    for group in range(window.pool.size):
        own, versions = _separate_group(window.runs, on_setup & (window.groups == group), group)
        subsets += own
        alternating.update(versions)
    return subsets, sorted(alternating)


def _separate_group(
    runs: Sequence[Run], main: NDArray[np.bool_], group: int
) -> tuple[list[RunSubset], list[str]]:
    stretches = _stretches(runs, main)
    visitors: list[tuple[int, list[int]]] = []
    alternating: list[str] = []
    for start, stop in _interleaved_ranges(stretches):
        interleaved = stretches[start:stop]
        ongoing = sum(len(stretch.slots) for stretch in stretches[stop - 1 :]) <= 2 * _QUICK_RUNS
        # What follows the turns goes on from the version that was kept.
        host = interleaved[0 if ongoing else -1].version
        turns = Counter(stretch.version for stretch in interleaved)
        slots: dict[str, list[int]] = defaultdict(list)
        for stretch in stretches[start + 1 : len(stretches) if ongoing else stop]:
            if stretch.version != host:
                # Versions that come only once are successive builds of one driver, such as a nightly.
                slots[stretch.version if turns[stretch.version] > 1 else ""] += stretch.slots
        visitors += [(interleaved[1].slots[0], own) for own in slots.values()]
        alternating = sorted({stretch.version for stretch in interleaved[-2:]}) if ongoing else []
    for _, visitor in visitors:
        main[visitor] = False

    subsets = [RunSubset(main, group)]
    for fork, visitor in visitors:
        member = main & (np.arange(len(runs)) < fork)
        member[visitor] = True
        subsets.append(RunSubset(member, group, own_from=visitor[0]))
    return subsets, alternating


def _stretches(runs: Sequence[Run], member: NDArray[np.bool_]) -> list[_VersionSpell]:
    versions = [
        (run.setup.driver_version, slot)
        for slot, run in enumerate(runs)
        if member[slot] and not run.setup.driver_from_commit and is_known(run.setup.driver_version)
    ]
    return [
        _VersionSpell(version, [slot for _, slot in same])
        for version, same in groupby(versions, lambda v: v[0])
    ]


def _interleaved_ranges(stretches: list[_VersionSpell]) -> list[tuple[int, int]]:
    """The ranges of spells in which versions return often enough to count as interleaved."""
    spans: list[_Returns] = []
    for at, stretch in enumerate(stretches):
        earlier = [
            back for back in range(max(0, at - _LOOK_BACK), at) if stretches[back].version == stretch.version
        ]
        if not earlier:
            continue
        away = sum(len(other.slots) for other in stretches[earlier[-1] + 1 : at])
        span = _Returns(earlier[-1], at + 1, 1, int(away <= _QUICK_RUNS))
        while spans and span.start < spans[-1].stop:
            joined = spans.pop()
            start = min(span.start, joined.start)
            span = _Returns(start, span.stop, span.returns + joined.returns, span.quick + joined.quick)
        spans.append(span)
    return [
        (span.start, span.stop) for span in spans if span.quick >= _QUICK_RETURNS or span.returns >= _RETURNS
    ]
