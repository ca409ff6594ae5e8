"""Leaving word for the analysis, which this app never calls."""

from django.db.models import QuerySet
from django.utils import timezone

from benchsite.results.models import AnalysisMark, Run
from benchsite.storage import bulk


def mark_for_analysis(runs: QuerySet[Run]) -> None:
    now = timezone.now()
    analysable = runs.filter(pull_request=None).exclude(purpose=Run.Purpose.EXPERIMENT)
    rows = ((project, run, now) for project, run in analysable.values_list("project", "id"))
    bulk.insert(AnalysisMark, ["project", "run", "due_at"], rows)


def mark_new_run(run: Run) -> None:
    if not run.only_compared:
        bulk.insert(AnalysisMark, ["project", "run", "due_at"], [(run.project_id, run.id, timezone.now())])
