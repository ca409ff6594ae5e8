"""Deciding what each channel is owed."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from benchsite.notifications.filters import concerns, wanted
from benchsite.notifications.models import Channel, Delivery
from benchsite.projects.models import Project
from benchsite.regressions.findings import NEWS_AGE
from benchsite.regressions.models import Alert, Change
from benchsite.regressions.queries import changes_of
from benchsite.results.models import Run

# A fix this soon after a relapse goes untold, so that a setup that flips back and forth cannot flood.
_RELAPSE_QUIET = timedelta(days=1)
_TURNS = (Delivery.Kind.FIXED, Delivery.Kind.RELAPSE)


def pending() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.PENDING)


def fill(project: Project) -> None:
    """Queue what is due for the alerts that have changed, and for pull requests with new runs."""
    if behind_on_pull_requests().filter(project=project).exists():
        _queue_answers(project)
    due = project.alerts.filter(notification_due=True)
    if not due.exists():
        return
    with transaction.atomic():
        project.lock()
        channels = list(project.channels.filter(digest=False).exclude(kind=Channel.Kind.GITHUB))
        for alert in due.exclude(news_at=None).order_by("-rank") if channels else ():
            for channel in channels:
                if kind := owed(channel, alert):
                    channel.deliveries.create(kind=kind, alert=alert)
        due.update(notification_due=False)


def behind_on_pull_requests() -> QuerySet[Channel]:
    newer = Run.objects.filter(project=OuterRef("project"), id__gt=OuterRef("reported_run_id"))
    return Channel.objects.filter(Exists(newer.filter(pull_request__isnull=False)), kind=Channel.Kind.GITHUB)


@transaction.atomic
def _queue_answers(project: Project) -> None:
    # Uploads hold this lock too, so no run with a lower id is still on its way.
    project.lock()
    for channel in behind_on_pull_requests().filter(project=project):
        runs = project.runs.filter(pull_request__isnull=False, id__gt=channel.reported_run_id)
        recent = runs.filter(started_at__gt=timezone.now() - NEWS_AGE)
        for number in recent.order_by("pull_request").values_list("pull_request", flat=True).distinct():
            channel.deliveries.create(kind=Delivery.Kind.PULL_REQUEST, pull_request=number)
        project.channels.filter(id=channel.id).update(reported_run_id=runs.aggregate(last=Max("id"))["last"])


def owed(channel: Channel, alert: Alert, besides: Delivery | None = None) -> Delivery.Kind | None:
    """One announcement, however the alert merges or splits; then only its cause, a fix or a relapse."""
    if alert.news_at is None or alert.triage in Alert.DISMISSED:
        return None
    earlier = channel.deliveries.filter(alert__in=alert.lineage).exclude(state=Delivery.State.CANCELLED)
    told = list((earlier.filter(id__lt=besides.id) if besides else earlier).order_by("id"))
    announcements = [one for one in told if one.kind == Delivery.Kind.ALERT]
    if not announcements:
        is_news = alert.status == Alert.Status.OPEN and channel.created_at <= alert.news_at
        return Delivery.Kind.ALERT if is_news and concerns(channel, alert) else None
    if all(one.state == Delivery.State.FAILED for one in announcements):
        return None
    turns = [one for one in told if one.kind in _TURNS and one.alert_id == alert.id]
    return _follow_up(channel, alert, turns[-1] if turns else None) or _finding(alert, told)


def _finding(alert: Alert, told: list[Delivery]) -> Delivery.Kind | None:
    known = any(
        one.finding == alert.finding
        or (one.kind, one.state, one.alert_id) == (Delivery.Kind.FINDING, Delivery.State.PENDING, alert.id)
        for one in told
    )
    return (
        Delivery.Kind.FINDING if alert.finding and alert.status == Alert.Status.OPEN and not known else None
    )


def _follow_up(channel: Channel, alert: Alert, previous: Delivery | None) -> Delivery.Kind | None:
    if previous and previous.kind == Delivery.Kind.FIXED:
        back = alert.status == Alert.Status.OPEN and wanted(channel, relapses(changes_of(alert)))
        return Delivery.Kind.RELAPSE if back else None
    settled = previous is None or previous.created_at < timezone.now() - _RELAPSE_QUIET
    return Delivery.Kind.FIXED if alert.status == Alert.Status.FIXED and settled else None


def relapses(changes: list[Change]) -> list[Change]:
    """Fresh steps in series that had recovered from the same cause, as opposed to late news of the first."""
    recovered = [change for change in changes if change.recovered_by_id]
    return [
        change
        for change in changes
        if change.news
        and not change.recovered_by_id
        and any(
            old.series_id == change.series_id and old.first_bad.place < change.first_bad.place
            for old in recovered
        )
    ]


def queue_digests() -> None:
    now = timezone.now()
    for channel in Channel.objects.filter(digest=True):
        if channel.digested_until >= _latest_digest_time(channel, now):
            continue
        with transaction.atomic():
            mine = Channel.objects.filter(id=channel.id, digested_until=channel.digested_until)
            if mine.update(digested_until=now):
                channel.deliveries.create(
                    kind=Delivery.Kind.DIGEST, since=channel.digested_until, created_at=now
                )


def _latest_digest_time(channel: Channel, now: datetime) -> datetime:
    today = now.replace(hour=channel.digest_hour, minute=0, second=0, microsecond=0)
    return today if today <= now else today - timedelta(days=1)


@transaction.atomic
def queue_test(channel: Channel) -> Delivery:
    """Also ends a pause: whoever asks for a test has probably just mended the channel."""
    Channel.objects.filter(id=channel.id).update(paused_until=timezone.now())
    return channel.deliveries.create(kind=Delivery.Kind.TEST)
