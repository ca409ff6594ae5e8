"""Recording that runs need analysis. This package never calls the analysis itself."""

from django.db.models import QuerySet
from django.utils import timezone

from benchsite.results.models import PendingAnalysis, Run
from benchsite.storage import bulk


def request_analysis(runs: QuerySet[Run]) -> None:
    now = timezone.now()
    analysable = runs.filter(pull_request=None).exclude(purpose=Run.Purpose.EXPERIMENT)
    rows = ((project, run, now) for project, run in analysable.values_list("project", "id"))
    bulk.insert(PendingAnalysis, ["project", "run", "due_at"], rows)


def request_analysis_of_new_run(run: Run) -> None:
    if not run.only_compared:
        bulk.insert(PendingAnalysis, ["project", "run", "due_at"], [(run.project_id, run.id, timezone.now())])
