"""Finding the spells in which a benchmark fails."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Fewer passes than this between failures are one flaky spell, not a fix and a new alert.
_PASSES_TO_END = 3


@dataclass(frozen=True)
class Spell:
    """`stop` is the index of the pass that ended it, or the length of the series while it lasts."""

    start: int
    stop: int
    failures: int


def spells(failed: NDArray[np.bool_]) -> list[Spell]:
    at = np.flatnonzero(failed)
    if not len(at):
        return []
    groups = np.split(at, np.flatnonzero(np.diff(at) > _PASSES_TO_END) + 1)
    return [Spell(int(group[0]), int(group[-1]) + 1, len(group)) for group in groups]
