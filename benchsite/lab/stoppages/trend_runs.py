"""The runs that show whether measuring goes on."""

from datetime import datetime

from django.db.models import QuerySet

from benchsite.projects.models import Project
from benchsite.regressions.detection.changes import NOTIFIABLE_AGE
from benchsite.regressions.rules import glob
from benchsite.results.models import Run
from benchsite.results.trend import analysable_runs


def trend_runs(project: Project, branch: str = "") -> QuerySet[Run]:
    """Reruns and bisections measure a few benchmarks of old commits, and so say nothing."""
    runs = analysable_runs().filter(project=project, purpose=Run.Purpose.TREND)
    return runs.filter(branch__name=branch) if branch else runs


def is_watched(project: Project, branch: str) -> bool:
    """Topic branches break and end all the time, so a branch that only `*` tracks is not watched."""
    patterns = [pattern for pattern in project.tracked_branches if glob(pattern).match(branch)]
    if branch == project.default_branch or any(pattern != "*" for pattern in patterns):
        return True
    return bool(patterns) and not trend_runs(project, project.default_branch).exists()


def is_current(received_at: datetime, *times: datetime | None) -> bool:
    """Whether a run or its commit was recent when it arrived, as opposed to imported history."""
    return any(time and received_at - time < NOTIFIABLE_AGE for time in times)
