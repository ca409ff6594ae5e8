"""The Celery tasks, and the count of work that waits for them."""

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from benchsite.config.celery import app
from benchsite.lab.agents import silence
from benchsite.lab.investigations import planning
from benchsite.lab.jobs import queue
from benchsite.lab.stoppages import review
from benchsite.notifications.outbox import queueing, sending
from benchsite.operations import retention
from benchsite.projects import attempts
from benchsite.projects.models import Project
from benchsite.regressions import analysis, quarantine
from benchsite.regressions.models import Alert
from benchsite.results.models import PendingAnalysis
from benchsite.scheduling import senders
from benchsite.storage import leases


@app.task(name="benchsite.advance")
def advance(project_id: int) -> None:
    """Do whatever the project has waiting: analyse, notify, and plan for the lab."""
    try:
        analysis.analyse(project_id)
    finally:
        project = Project.objects.get(id=project_id)
        try:
            review.review(project)
        finally:
            queueing.fill(project)
            for channel in sending.channels_with_messages().filter(project=project_id):
                senders.start(channel)
            planning.plan(project)


@app.task(name="benchsite.sweep")
def sweep() -> None:
    """Pick up what a lost message, a killed process or a failed attempt has left."""
    queueing.queue_digests()
    silence.watch()
    quarantine.retry_due()
    marked = PendingAnalysis.objects.filter(due_at__lte=timezone.now()).values_list("project", flat=True)
    unreviewed = review.behind().values_list("id", flat=True)
    unannounced = Alert.objects.filter(notification_due=True).values_list("project", flat=True)
    unsent = sending.channels_with_messages().values_list("project", flat=True)
    unreported = queueing.behind_on_pull_requests().values_list("project", flat=True)
    abandoned = queue.overdue().values_list("machine__project", flat=True)
    for project_id in marked.union(unreviewed, unannounced, unsent, unreported, abandoned):
        advance.delay(project_id)


@app.task(name="benchsite.tidy")
def tidy() -> None:
    with leases.claim("tidy") as claim:
        if claim:
            attempts.forget_old()
            call_command("clearsessions")
            retention.apply(settings.KEEP_SAMPLES_DAYS, settings.KEEP_PULL_REQUEST_DAYS)


def pending(project: Project) -> int:
    """How much work waits. It counts in the order that work flows, so that none is missed in transit."""
    unanalysed = project.pending_analyses.values("run").distinct().count()
    unreviewed = review.behind().filter(id=project.id).count()
    unannounced = project.alerts.filter(notification_due=True).count()
    unreported = queueing.behind_on_pull_requests().filter(project=project).count()
    unsent = queueing.pending().filter(channel__project=project).count()
    return unanalysed + unreviewed + unannounced + unreported + unsent
