from benchsite.lab.stoppages import review
from benchsite.notifications import outbox
from benchsite.projects.models import Project


def pending(project: Project) -> int:
    """Counted in the order that work flows, so that work being handed on is never missed."""
    unanalysed = project.analysis_marks.values("run").distinct().count()
    unreviewed = review.behind().filter(id=project.id).count()
    unannounced = project.alerts.filter(notification_due=True).count()
    unreported = outbox.behind_on_pull_requests().filter(project=project).count()
    unsent = outbox.pending().filter(channel__project=project).count()
    return unanalysed + unreviewed + unannounced + unreported + unsent
