"""Deciding, from the alerts as they stand, what the lab should look into. Safe to repeat at any time."""

import logging
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchsite.lab import bisection, investigations, queue
from benchsite.lab.models import Agent, Investigation, Job
from benchsite.projects.models import Project
from benchsite.regressions.causes import COMMIT
from benchsite.regressions.findings import NEWS_AGE
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.models import Run

log = logging.getLogger(__name__)

# An agent that is started once a night still gets its jobs.
_PRESENT_FOR = timedelta(days=2)
# Bisections can raise alerts of their own. This ends any chain of them in one series.
_MOST_OF_ONE_RANGE = 3


def present_agents(project: Project) -> QuerySet[Agent]:
    agents = Agent.objects.filter(machine__project=project, machine__retired=False)
    return agents.filter(seen_at__gt=timezone.now() - _PRESENT_FOR).order_by("seen_at")


def plan(project: Project) -> None:
    if not Agent.objects.filter(machine__project=project).exists():
        return
    with transaction.atomic():
        project.lock()
        queue.reclaim(project)
        for investigation in _running(project).select_related("change__alert", "change__series__testbed"):
            _carry_on(investigation)
        agents = list(present_agents(project))
        for alert in _not_yet(project, Investigation.Kind.CONFIRM).filter(status=Alert.Status.PROVISIONAL):
            if (change := investigations.subject(alert, agents)) and change.news:
                investigations.start(change, Investigation.Kind.CONFIRM)
        for alert in _not_yet(project, Investigation.Kind.BISECT).filter(status=Alert.Status.OPEN):
            if (
                _commit_is_in_doubt(alert)
                and (change := investigations.subject(alert, agents))
                and _can_be_narrowed(change)
            ):
                investigations.start(change, Investigation.Kind.BISECT)


def _running(project: Project) -> QuerySet[Investigation]:
    return project.investigations.filter(state=Investigation.State.RUNNING)


def _carry_on(investigation: Investigation) -> None:
    newest = investigation.jobs.order_by("id").last()
    if newest and newest.state == Job.State.CANCELLED:
        investigations.cancel(investigation, newest.message)
    elif state := _moot(investigation):
        investigations.cancel(investigation, f"the alert is {state}")
    elif not (newest and newest.unfinished):
        try:
            with transaction.atomic():
                investigations.advance(investigation)
        except Exception:
            # It must not keep the agents from their other jobs.
            log.exception("%s failed", investigation)
            investigations.cancel(investigation, "an internal error; see the site's log")


def _moot(investigation: Investigation) -> str:
    """A rerun goes on when its own first run has withdrawn the alert, so as to say why."""
    alert = investigation.change.alert
    if investigation.requested_by or alert is None:
        return ""
    over = investigation.kind == Investigation.Kind.BISECT and alert.state in ("fixed", "withdrawn")
    return alert.state if over or alert.triage in Alert.DISMISSED else ""


def _not_yet(project: Project, kind: str) -> QuerySet[Alert]:
    """Bad news that has had no investigation of this kind, and has none of any kind under way."""
    earlier = Investigation.objects.filter(change__alert=OuterRef("id"))
    recently = timezone.now() - NEWS_AGE
    alerts = project.alerts.filter(kind__in=[Kind.REGRESSION, Kind.FAILURE]).exclude(
        triage__in=Alert.DISMISSED
    )
    if kind == Investigation.Kind.CONFIRM:
        # A withdrawn alert may come back with a later run. The lab's own runs are not rerun.
        same = Q(kind=kind, bad=OuterRef("first_bad"))
        alerts = alerts.filter(first_bad__purpose=Run.Purpose.TREND, first_bad__received_at__gt=recently)
    else:
        same, alerts = Q(kind=kind), alerts.filter(news_at__gt=recently, finding="")
        alerts = alerts.select_related(
            *(f"clearest__{run}__commit" for run in ("earliest_good", "first_bad", "latest_bad"))
        )
    return alerts.exclude(Exists(earlier.filter(same | Q(state=Investigation.State.RUNNING)))).order_by(
        "-rank"
    )


def _commit_is_in_doubt(alert: Alert) -> bool:
    if not (alert.project.bisect_budget and COMMIT in alert.suspects and alert.clearest):
        return False
    # The runs of a rerun may be about to clear the commit.
    waiting = alert.project.analysis_marks.filter(run__testbed=alert.clearest.first_bad.testbed_id)
    candidates = len(bisection.plausible_span(alert.clearest)[1:])
    return candidates > (0 if len(alert.suspects) > 1 else 1) and not waiting.exists()


def _can_be_narrowed(change: Change) -> bool:
    overlapping = Investigation.objects.filter(
        kind=Investigation.Kind.BISECT,
        change__series=change.series_id,
        good__position__lt=change.first_bad.position,
        bad__position__gt=change.last_good.position,
    )
    return (
        not (change.gradual or change.recovered_by_id)
        and bool(bisection.plausible_span(change))
        and overlapping.count() < _MOST_OF_ONE_RANGE
    )
