"""Which runs show that a series is current, and not history that is being imported."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from benchsite.results.models import Run

# Runs that arrive closer together than this may be an import.
_SHORTEST_GAP = timedelta(seconds=10)
# How far the time between two arrivals may differ from that between the starts. Runs vary in length.
_PACE_TOLERANCE = 0.25


def current(runs: Sequence[Run], since: datetime) -> NDArray[np.bool_]:
    """For each run, whether it is later than `since` by its own clock, by its commit's, or by the site's."""
    live = _arriving_live(runs)

    def is_recent(run: Run) -> bool:
        times = run.started_at, run.commit and run.commit.time, run.id in live and run.received_at
        return any(time > since for time in times if time)

    return np.array([is_recent(run) for run in runs], dtype=bool)


def _arriving_live(runs: Sequence[Run]) -> set[int]:
    """The ids of runs that end three in a row which arrived at the pace at which they were measured."""
    arrivals = sorted(runs, key=lambda run: run.received_at)
    in_pace = [(later.id, _in_pace(earlier, later)) for earlier, later in pairwise(arrivals)]
    return {run_id for (_, before), (run_id, now) in pairwise(in_pace) if before and now}


def _in_pace(earlier: Run, later: Run) -> bool:
    gap = later.received_at - earlier.received_at
    return gap >= _SHORTEST_GAP and abs(later.started_at - earlier.started_at - gap) <= _PACE_TOLERANCE * gap
