"""Keeping the order of a history that is numbered by revision, but was not all measured in that order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from benchsite.runs import Commit, RunDocument

_NUMBERED = re.compile(r"r?\d{1,18}(\.\d{1,18})*")


def date_late_revisions(runs: Sequence[RunDocument]) -> None:
    """A revision existed before the first run of any later one, which dates it well enough to order it.

    Parents would order it too, but would claim that no unmeasured commits lie between.
    """
    measured: dict[tuple[int, ...], list[tuple[datetime, Commit]]] = defaultdict(list)
    for run in runs:
        if run.commit and not run.commit.time and _NUMBERED.fullmatch(run.commit.hash):
            number = tuple(map(int, run.commit.hash.removeprefix("r").split(".")))
            measured[number].append((run.started_at, run.commit))
    later = None
    for number in sorted(measured, reverse=True):
        first_run = min(started_at for started_at, _ in measured[number])
        if later and first_run >= later:
            later -= timedelta(microseconds=1)
            for _, commit in measured[number]:
                commit.time = later
        else:
            later = first_run
