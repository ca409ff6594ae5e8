"""Sending a mended channel what it missed, as far as that is still open."""

import uuid
from collections import defaultdict

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from benchsite.notifications.filters import concerns
from benchsite.notifications.models import Channel, Delivery
from benchsite.notifications.outbox import queueing
from benchsite.regressions.alerts import queries
from benchsite.regressions.detection.changes import NOTIFIABLE_AGE
from benchsite.regressions.models import Alert


def missed(channel: Channel) -> list[Delivery]:
    """The deliveries that did not reach everyone and are about something open. It takes one query."""
    undelivered = Q(state=Delivery.State.FAILED) | (Q(state=Delivery.State.SENT) & ~Q(error=""))
    later = channel.deliveries.filter(id__gt=OuterRef("id")).exclude(state=Delivery.State.CANCELLED)
    open_alerts = Alert.objects.filter(project=channel.project_id, status=Alert.Status.OPEN).exclude(
        triage__in=Alert.DISMISSED
    )
    alert_open = Q(alert__in=open_alerts) | Q(alert__merged_into__in=open_alerts)
    newest_on_alert = ~Exists(later.filter(alert=OuterRef("alert")))
    in_digest = open_alerts.filter(
        notifiable_at__gte=OuterRef("since"), notifiable_at__lte=OuterRef("created_at")
    )
    # The site is not told when a pull request closes, so only recent ones count as open.
    recent_pull_request = Q(kind=Delivery.Kind.PULL_REQUEST, created_at__gt=timezone.now() - NOTIFIABLE_AGE)
    candidates = channel.deliveries.filter(
        undelivered,
        Q(requeued_at=None) | Q(requeued_at__lt=F("finished_at")),
        (alert_open & (Q(kind=Delivery.Kind.ALERT) | newest_on_alert))
        | (recent_pull_request & ~Exists(later.filter(pull_request=OuterRef("pull_request"))))
        | Q(Exists(in_digest), kind=Delivery.Kind.DIGEST),
    )
    return [one for one in candidates.order_by("id") if _lacks_a_recipient(one)]


def _lacks_a_recipient(delivery: Delivery) -> bool:
    return not delivery.accepted_for or not set(delivery.channel.to) <= set(delivery.accepted_for)


def _is_still_owed(delivery: Delivery) -> bool:
    """Whether a missed delivery still passes the filters, and its alert was not announced meanwhile."""
    channel = delivery.channel
    if delivery.alert_id is not None:
        alert = queries.resolve(channel.project, delivery.alert_id)
        return queueing.owed(channel, alert, besides=delivery) == delivery.kind
    if delivery.kind == Delivery.Kind.DIGEST:
        period = (delivery.since, delivery.created_at)
        alerts = channel.project.alerts.filter(status=Alert.Status.OPEN, notifiable_at__range=period)
        return any(concerns(channel, alert) for alert in alerts.exclude(triage__in=Alert.DISMISSED))
    return True


@transaction.atomic
def resend(channel: Channel) -> int:
    """Queues them again, with the announcements as one message. Returns how many there were."""
    channel.project.lock()
    offered, now = missed(channel), timezone.now()
    deliveries = list(filter(_is_still_owed, offered))
    # This also ends the offer of those that are no longer owed.
    channel.deliveries.filter(id__in=[one.id for one in offered]).update(requeued_at=now)
    keys: dict[frozenset[str], uuid.UUID] = defaultdict(uuid.uuid4)
    for delivery in deliveries:
        if delivery.kind == Delivery.Kind.ALERT:
            delivery.key = keys[frozenset(delivery.accepted_for)]
        delivery.state, delivery.attempts, delivery.error = Delivery.State.PENDING, 0, ""
        delivery.refused_for, delivery.retry_at, delivery.finished_at = {}, None, None
        delivery.requeued_at = now
        delivery.save()
    channel.resume()
    return len(deliveries)
