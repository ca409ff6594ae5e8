"""Whether the head's failures of a benchmark are new."""

from math import comb
from typing import NamedTuple

import numpy as np

from benchsite.stats.comparison import RISK
from benchsite.stats.types import Flags

# One spell of failures was a fault and its fix. This many show a benchmark that fails now and then.
_FLAKY_SPELLS = 2


class Tally(NamedTuple):
    failed: int
    runs: int

    def __str__(self) -> str:
        return f"{self.failed} of {self.runs}"


def flakiness(failed: Flags) -> Tally | None:
    """The failures among results in the order measured, if they came in separate spells."""
    spells = np.count_nonzero(np.diff(failed.astype(np.int8), prepend=0) == 1)
    return Tally(int(failed.sum()), len(failed)) if spells >= _FLAKY_SPELLS else None


def are_new(head: Tally, base: Tally, flaky: Tally | None) -> bool:
    """The head fails more often than the base, and more often than the base's flakiness makes likely."""
    if head.failed * max(base.runs, 1) <= base.failed * head.runs:
        return False
    if flaky is None:
        return True
    rate = flaky.failed / flaky.runs
    counts = range(head.failed, head.runs + 1)
    return sum(comb(head.runs, n) * rate**n * (1 - rate) ** (head.runs - n) for n in counts) < RISK
