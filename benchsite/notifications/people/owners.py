"""The owners of suites, and assigning new alerts to them."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from benchsite.errors import InputError
from benchsite.notifications.models import SuiteOwner
from benchsite.notifications.people import subscriptions
from benchsite.projects import accounts
from benchsite.projects.access import members_of
from benchsite.projects.models import Project
from benchsite.regressions.alerts.queries import changes_of
from benchsite.regressions.alerts.triage import triage
from benchsite.regressions.models import Alert, AlertEvent, Kind
from benchsite.results.models import Series

ACTOR = "benchsite"


def suites(project: Project) -> list[str]:
    names = Series.objects.filter(testbed__project=project).exclude(suite="").values_list("suite", flat=True)
    return sorted(names.distinct())


@transaction.atomic
def set_owner(project: Project, suite: str, username: str) -> SuiteOwner | None:
    """An empty name leaves the suite without an owner."""
    project.lock()
    current = project.suite_owners.filter(suite=suite).first()
    if current is None and suite not in suites(project):
        raise InputError("this project has no such suite", "suite")
    if not username:
        project.suite_owners.filter(suite=suite).delete()
        return None
    user = accounts.named(username)
    if user is None or not members_of(project).filter(id=user.id).exists():
        raise InputError("no active member of this project has that name", "owner")
    if current and current.user_id == user.id:
        return current
    subscriptions.channel_of(project, user)
    terms = {"user": user, "since": timezone.now(), "kept": []}
    return project.suite_owners.update_or_create(suite=suite, defaults=terms)[0]


def assign(project: Project, alerts: QuerySet[Alert]) -> None:
    """Assigns those of the alerts that are new to an owner, unless a person has ever set their assignee.

    The suite of the alert's title comes first, and then those of its largest changes.
    """
    owned = project.suite_owners.filter(user__in=members_of(project)).select_related("user")
    if not (owners := {one.suite: one for one in owned}):
        return
    assigned = AlertEvent.objects.filter(alert=OuterRef("id"), detail__has_key="assignee")
    waiting = alerts.filter(
        ~Exists(assigned), status=Alert.Status.OPEN, kind__in=[Kind.REGRESSION, Kind.FAILURE], assignee=""
    )
    for alert in waiting.exclude(triage__in=Alert.DISMISSED):
        changes = sorted(changes_of(alert), key=lambda change: change.id != alert.title_change_id)
        candidates = filter(None, (owners.get(change.series.suite) for change in changes))
        opened_at = alert.notifiable_at or alert.created_at
        if owner := next((one for one in candidates if one.since <= opened_at), None):
            triage(project, [alert.id], ACTOR, {"assignee": owner.user.username})
