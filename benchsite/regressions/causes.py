"""What differs across one change, likeliest first, judged from its own testbed alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from benchsite.regressions.models import Cause, Change
from benchsite.results.models import Run
from benchsite.results.setups import differences, same_setup

COMMIT = "commit"
SETUP = "setup"
BENCHMARK = "benchmark"
# One rerun cannot tell two levels apart that are closer than this many standard deviations.
_TELLING_STEP = 3


def between(good: Run, bad: Run) -> list[Cause]:
    causes = [Cause(*difference) for difference in differences(good.setup, bad.setup)]
    if good.commit and bad.commit and good.commit_id != bad.commit_id:
        causes.insert(0, Cause(COMMIT, "commit", good.commit.hash, bad.commit.hash))
    return causes


class Habits:
    """How often each fact changes from one run to the next."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._gaps = max(1, len(runs) - 1)
        self._changes = Counter(cause[:2] for pair in pairwise(runs) for cause in between(*pair))

    def ranked(self, good: Run, bad: Run, new_version: tuple[Cause, float] | None) -> list[Cause]:
        """What rarely changes and changed just here comes first. In a tie, the commit does."""
        rated = [(cause, self._changes[cause[:2]] / self._gaps) for cause in between(good, bad)]
        if new_version:
            rated.append(new_version)
        return [cause for cause, _ in sorted(rated, key=lambda pair: (pair[1], pair[0].suspect != COMMIT))]


def cleared_by(change: Change, crossed: Iterable[tuple[Run, float]]) -> str:
    """Whether runs of an old commit on the new setup, or the reverse, clear the commit or the setup."""
    good, bad = change.last_good, change.first_bad
    if change.before is None or change.after is None or same_setup(good.setup, bad.setup):
        return ""
    if abs(change.after - change.before) < _TELLING_STEP * change.noise:
        return ""
    against_setup = 0
    for run, value in crossed:
        moved = abs(value - change.after) < abs(value - change.before)
        if run.position <= good.position and same_setup(run.setup, bad.setup):
            against_setup += 1 if moved else -1
        elif run.position >= bad.position and same_setup(run.setup, good.setup):
            against_setup += -1 if moved else 1
    return COMMIT if against_setup > 0 else SETUP if against_setup < 0 else ""
