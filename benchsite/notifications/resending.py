"""Sending a mended channel what it missed, as far as that is still open."""

import uuid
from collections import defaultdict

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from benchsite.notifications import outbox
from benchsite.notifications.filters import concerns
from benchsite.notifications.models import Channel, Delivery
from benchsite.regressions import queries
from benchsite.regressions.findings import NEWS_AGE
from benchsite.regressions.models import Alert


def missed(channel: Channel) -> list[Delivery]:
    """The deliveries that did not reach everyone and still have something to say."""
    undelivered = Q(state=Delivery.State.FAILED) | (Q(state=Delivery.State.SENT) & ~Q(error=""))
    later = channel.deliveries.filter(id__gt=OuterRef("id")).exclude(state=Delivery.State.CANCELLED)
    alert_open = Q(alert__status=Alert.Status.OPEN) | Q(alert__merged_into__status=Alert.Status.OPEN)
    newest_on_alert = ~Exists(later.filter(alert=OuterRef("alert")))
    # The site is not told when a pull request closes, so only recent ones count as open.
    recent_pull_request = Q(kind=Delivery.Kind.PULL_REQUEST, created_at__gt=timezone.now() - NEWS_AGE)
    candidates = channel.deliveries.filter(
        undelivered,
        (alert_open & (Q(kind=Delivery.Kind.ALERT) | newest_on_alert))
        | (recent_pull_request & ~Exists(later.filter(pull_request=OuterRef("pull_request"))))
        | Q(kind=Delivery.Kind.DIGEST),
    )
    return [one for one in candidates.order_by("id") if _lacks_a_recipient(one) and _is_still_open(one)]


def _lacks_a_recipient(delivery: Delivery) -> bool:
    return not delivery.accepted_for or not set(delivery.channel.to) <= set(delivery.accepted_for)


def _is_still_open(delivery: Delivery) -> bool:
    channel = delivery.channel
    if delivery.alert_id is not None:
        alert = queries.resolve(channel.project, delivery.alert_id)
        return outbox.owed(channel, alert, besides=delivery) == delivery.kind
    if delivery.kind == Delivery.Kind.DIGEST:
        period = (delivery.since, delivery.created_at)
        alerts = channel.project.alerts.filter(status=Alert.Status.OPEN, news_at__range=period)
        return any(concerns(channel, alert) for alert in alerts.exclude(triage__in=Alert.DISMISSED))
    return True


@transaction.atomic
def resend(channel: Channel) -> int:
    """Queues them again, with the announcements as one message. Returns how many there were."""
    channel.project.lock()
    deliveries, now = missed(channel), timezone.now()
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
