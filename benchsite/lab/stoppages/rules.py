"""Which runs show that measuring goes on, and when a benchmark that they lack is overdue.

A turn is a commit that a machine measured on some day, or a run without a commit.
"""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from statistics import median

from django.db.models import QuerySet

from benchsite.contract.thresholds import glob
from benchsite.projects.models import Project
from benchsite.regressions.detection.changes import NOTIFIABLE_AGE
from benchsite.results.models import Run
from benchsite.results.trend import analysable_runs

LEAST_SIGHTINGS = 5
# Fewer turns without it may be somebody's filtered runs. A skip leaves no such doubt.
TURNS_ABSENT, TURNS_SKIPPED = 5, 3
_HABIT_SIGHTINGS = 30
# How unlikely the absence must be. Benchmarks that come and go at random get many chances to look gone.
_CHANCE_IF_STEADY, _CHANCE_IF_IRREGULAR = 1e-3, 1e-6
_PERIODS = 2.5
_LEAST_PERIODS, _PERIOD_SPREAD = 4, 1.2


def is_overdue(sightings: Sequence[tuple[int, float]], missed: int, seconds: float, skipped: bool) -> bool:
    """Whether a benchmark is overdue. `sightings` are the number and time of each turn that measured it.

    It has `missed` turns since the last, the newest of them so many `seconds` after it.
    """
    if len(sightings) < LEAST_SIGHTINGS or missed < (TURNS_SKIPPED if skipped else TURNS_ABSENT):
        return False
    pairs = list(pairwise(sightings[-_HABIT_SIGHTINGS:]))
    # The longest gap may have been an outage, so it has to be outlasted but is no habit.
    *gaps, longest_gap = sorted(later[0] - earlier[0] - 1 for earlier, later in pairs)
    *pauses, _ = sorted(abs(later[1] - earlier[1]) for earlier, later in pairs)
    if missed <= longest_gap:
        return False
    if not any(gaps) and (not longest_gap or len(gaps) >= 2 * LEAST_SIGHTINGS):
        return seconds >= 2 * median(pauses) and (skipped or _chance(gaps, missed) < _CHANCE_IF_STEADY)
    on_schedule = min(gaps) > 0 and len(pauses) >= _LEAST_PERIODS and pauses[-1] <= _PERIOD_SPREAD * pauses[0]
    return seconds >= _PERIODS * pauses[-1] and (
        (on_schedule and missed >= _PERIODS * gaps[-1]) or _chance(gaps, missed) < _CHANCE_IF_IRREGULAR
    )


def _chance(gaps: Sequence[int], missed: int) -> float:
    """That of missing so many turns in a row, by Laplace's rule of succession."""
    misses, turns = sum(gaps), sum(gaps) + len(gaps) + 2
    return math.prod((misses + 1 + n) / (turns + 2 + n) for n in range(missed))


def trend_runs(project: Project, branch: str = "") -> QuerySet[Run]:
    """The runs that show measuring to go on, which reruns and bisections of old commits do not."""
    runs = analysable_runs().filter(project=project, purpose=Run.Purpose.TREND)
    return runs.filter(branch__name=branch) if branch else runs


def is_watched(project: Project, branch: str) -> bool:
    """Whether stoppages count on this branch. Topic branches, which only `*` tracks, end all the time."""
    patterns = [pattern for pattern in project.tracked_branches if glob(pattern).match(branch)]
    if branch == project.default_branch or any(pattern != "*" for pattern in patterns):
        return True
    return bool(patterns) and not trend_runs(project, project.default_branch).exists()


def is_current(received_at: datetime, *times: datetime | None) -> bool:
    """Whether a run or its commit was recent when it arrived, as opposed to imported history."""
    return any(time and received_at - time < NOTIFIABLE_AGE for time in times)
