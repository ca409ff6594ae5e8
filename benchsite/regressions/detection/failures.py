"""Finding the spells in which a benchmark fails."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Fewer passes than this between failures are one flaky spell, not a fix and a new alert.
_PASSES_TO_END = 3


@dataclass(frozen=True)
class Spell:
    """`stop` is the index after its last failure. It is `over` once enough passes have followed."""

    start: int
    stop: int
    failures: int
    over: bool


def spells(failed: NDArray[np.bool_]) -> list[Spell]:
    at = np.flatnonzero(failed)
    if not len(at):
        return []
    # Failures from before the first pass are a spell of their own: the benchmark had not worked yet.
    first_pass = failed.argmin()
    breaks = (np.diff(at) > _PASSES_TO_END) | ((at[:-1] < first_pass) & (at[1:] > first_pass))
    found = []
    for group in np.split(at, np.flatnonzero(breaks) + 1):
        stop = int(group[-1]) + 1
        passes = np.count_nonzero(~failed[stop : stop + _PASSES_TO_END])
        found.append(Spell(int(group[0]), stop, len(group), over=passes == _PASSES_TO_END))
    return found
