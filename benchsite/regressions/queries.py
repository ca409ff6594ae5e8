"""Reading alerts, for pages, API and messages alike."""

from django.db.models import Q, QuerySet

from benchsite.projects.models import Project
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.commits import commits_between
from benchsite.results.models import Commit, Series
from benchsite.results.trend import Trend

STATES = [Alert.Status.PROVISIONAL, Alert.Status.OPEN, Alert.Status.FIXED, *Alert.Triage]
BY_RANK = ("-rank", "-id")
_RUN_DETAILS = [f"{side}__{part}" for side in ("last_good", "first_bad") for part in ("commit", "setup")]


def _detailed(project: Project) -> QuerySet[Alert]:
    related = ["headliner__series__testbed__device__machine", "first_bad__branch", *_RUN_DETAILS]
    return project.alerts.select_related(*related)


def listed_alerts(project: Project, kind: str = "", state: str = "") -> QuerySet[Alert]:
    alerts = _detailed(project).exclude(status=Alert.Status.WITHDRAWN)
    if kind:
        alerts = alerts.filter(kind=kind)
    return alerts.filter(in_state(state)) if state else alerts


def in_state(state: str) -> Q:
    """The twin of `Alert.state`."""
    fixed = Q(status=Alert.Status.FIXED) & ~Q(triage__in=Alert.DISMISSED)
    if state == Alert.Status.FIXED:
        return fixed
    return Q(triage=state) & ~fixed if state in Alert.Triage.values else Q(status=state, triage="")


def resolve(project: Project, alert_id: int) -> Alert:
    """The alert that this id stands for now. Raises `Alert.DoesNotExist`."""
    alert = _detailed(project).get(id=alert_id)
    return _detailed(project).get(id=alert.merged_into_id) if alert.merged_into_id else alert


def changes_of(alert: Alert) -> list[Change]:
    """Largest first. Provisional changes are left out once the alert has confirmed ones."""
    changes = alert.changes.filter(withdrawn=False, provisional=alert.status == Alert.Status.PROVISIONAL)
    related = changes.select_related("series__testbed__device__machine", "branch", *_RUN_DETAILS)
    return sorted(related, key=lambda change: (-change.size, change.series.label, change.id))


def changes_along(series: Series, trend: Trend) -> QuerySet[Change]:
    """Those that a timeline shows, inherited ones included."""
    changes = series.changes.filter(
        withdrawn=False, first_bad__in=trend.runs().filter(testbed=series.testbed_id)
    )
    return changes.select_related("first_bad", "alert").order_by("first_bad__position")


def commit_range(alert: Alert) -> list[Commit] | None:
    """The commits that could be at fault, oldest first, where their ancestry is known."""
    if alert.last_good is None or alert.first_bad is None:
        return None
    return commits_between(alert.last_good.commit, alert.first_bad.commit)


def needing_attention() -> QuerySet[Alert]:
    """Of all projects: confirmed, bad, and not yet looked at."""
    return Alert.objects.filter(in_state(Alert.Status.OPEN)).exclude(kind=Kind.IMPROVEMENT)
