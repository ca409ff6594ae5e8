"""Looking through a project's new runs for what they lack. Safe to repeat, and to start twice at once."""

from django.db import transaction
from django.db.models import BigIntegerField, Exists, Max, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from benchsite.lab.models import Review, Stoppage
from benchsite.lab.stoppages import alerts, missing, quiet, resuming, tools
from benchsite.lab.stoppages.trend_runs import is_watched, trend_runs
from benchsite.projects.models import Project
from benchsite.results.models import Run


def behind() -> QuerySet[Project]:
    """The projects with runs that have yet to be reviewed."""
    newer = Run.objects.filter(project=OuterRef("id"), id__gt=OuterRef("reviewed"), pull_request=None)
    return Project.objects.annotate(
        reviewed=Coalesce("review__run_id", 0, output_field=BigIntegerField())
    ).filter(Exists(newer))


def review(project: Project) -> None:
    """It leaves a burst of uploads to whoever finishes analysing it, as half an import lacks a great deal."""
    reviewed = Review.objects.get_or_create(project=project)[0].run_id
    newest = project.runs.filter(id__gt=reviewed).aggregate(newest=Max("id"))["newest"] or reviewed
    if project.pending_analyses.filter(due_at__lte=timezone.now()).exists():
        return
    if newest == reviewed and not project.stoppages.filter(resumed=False).exists():
        return
    found = _find(project, reviewed, newest)
    with transaction.atomic():
        project.lock()
        resuming.settle(project)
        if Review.objects.filter(project=project, run_id=reviewed).update(run_id=newest):
            alerts.announce(found)


def _find(project: Project, reviewed: int, newest: int) -> list[Stoppage]:
    new = trend_runs(project).filter(id__gt=reviewed, id__lte=newest)
    found: list[Stoppage] = []
    for branch in new.values_list("branch__name", flat=True).distinct():
        if is_watched(project, branch):
            measuring = new.filter(branch__name=branch).values("testbed__device__machine")
            for machine in project.machines.filter(id__in=measuring, retired=False):
                found += missing.find(machine, branch, reviewed, newest)
                found += tools.find(machine, branch, reviewed, newest)
            found += quiet.find(project, branch, reviewed, newest)
    return found
