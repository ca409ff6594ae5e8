"""Untangling driver versions that take turns on one testbed with no variant declared.

Read as one line, every switch would be a step. Instead the version that came first stays on the main
strand, and each other one gets a strand that branches off where it first appears.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from benchsite.results.models import Run
from benchsite.results.setups import is_known

# An upgrade, a rollback and a second try make two returns, and are ordinary.
_RETURNS = 3
# A version is returning if it was among this many before.
_MEMORY = 4


@dataclass(frozen=True)
class Strand:
    """Which of a window's runs to read as one line, and from which slot on its steps are its own."""

    member: NDArray[np.bool_]
    own_from: int = 0


@dataclass(frozen=True)
class _Stretch:
    version: str
    slots: list[int]


def untangle(runs: Sequence[Run]) -> tuple[list[Strand], list[str]]:
    """The strands, main one first, and the versions that are still taking turns at the end."""
    main = np.array([not run.off_setup for run in runs], dtype=bool)
    stretches = _stretches(runs)
    guests: list[list[int]] = []
    alternating: list[str] = []
    for start, stop in _tangles([stretch.version for stretch in stretches]):
        slots: dict[str, list[int]] = {}
        for stretch in stretches[start:stop]:
            slots.setdefault(stretch.version, []).extend(stretch.slots)
        guests += list(slots.values())[1:]
        alternating = sorted(slots) if stop == len(stretches) else []
    for guest in guests:
        main[guest] = False

    strands = [Strand(main)]
    for guest in guests:
        member = main & (np.arange(len(runs)) < guest[0])
        member[guest] = True
        strands.append(Strand(member, own_from=guest[0]))
    return strands, alternating


def _stretches(runs: Sequence[Run]) -> list[_Stretch]:
    versions = [
        (run.setup.driver_version, slot)
        for slot, run in enumerate(runs)
        if not run.off_setup and not run.setup.driver_from_commit and is_known(run.setup.driver_version)
    ]
    return [
        _Stretch(version, [slot for _, slot in same]) for version, same in groupby(versions, lambda v: v[0])
    ]


def _tangles(versions: list[str]) -> list[tuple[int, int]]:
    """Ranges of `versions` that are tied together by enough returns."""
    knots: list[tuple[int, int, int]] = []
    for at, version in enumerate(versions):
        earlier = [back for back in range(max(0, at - _MEMORY), at) if versions[back] == version]
        if not earlier:
            continue
        start, returns = earlier[-1], 1
        while knots and start < knots[-1][1]:
            joined_start, _, joined_returns = knots.pop()
            start, returns = min(start, joined_start), returns + joined_returns
        knots.append((start, at + 1, returns))
    return [(start, stop) for start, stop, returns in knots if returns >= _RETURNS]
