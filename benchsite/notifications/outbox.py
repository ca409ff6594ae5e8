"""Deciding what each channel is owed."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchsite.notifications.filters import wanted
from benchsite.notifications.models import Channel, Delivery
from benchsite.projects.models import Project
from benchsite.regressions.models import Alert
from benchsite.regressions.queries import changes_of


def pending() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.PENDING)


def fill(project: Project) -> None:
    """Queue what is due for the alerts that have changed."""
    due = project.alerts.filter(notification_due=True)
    if not due.exists():
        return
    with transaction.atomic():
        project.lock()
        channels = list(project.channels.filter(digest=False))
        for alert in due.exclude(news_at=None).order_by("-rank") if channels else ():
            for channel in channels:
                if kind := owed(channel, alert):
                    channel.deliveries.create(kind=kind, alert=alert)
        due.update(notification_due=False)


def owed(channel: Channel, alert: Alert, besides: Delivery | None = None) -> Delivery.Kind | None:
    """One announcement and one follow-up, however the alert merges, splits, closes or reopens."""
    if alert.news_at is None or alert.triage in Alert.DISMISSED:
        return None
    earlier = channel.deliveries.filter(alert__in=alert.lineage).exclude(state=Delivery.State.CANCELLED)
    if besides:
        earlier = earlier.filter(id__lt=besides.id)
    told = list(earlier.values_list("kind", "alert", "state"))
    announcements = [state for kind, _, state in told if kind == Delivery.Kind.ALERT]
    if alert.status == Alert.Status.OPEN and not announcements and channel.created_at <= alert.news_at:
        return Delivery.Kind.ALERT if wanted(channel, changes_of(alert)) else None
    followed_up = any(kind == Delivery.Kind.FIXED and about == alert.id for kind, about, _ in told)
    heard = any(state != Delivery.State.FAILED for state in announcements)
    return Delivery.Kind.FIXED if alert.status == Alert.Status.FIXED and heard and not followed_up else None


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
