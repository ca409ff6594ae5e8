"""Emptying a channel's outbox in order, with retries.

A delivery is marked after it is sent. A crash in between repeats one message, which is better than losing it.
"""

import logging
import time
from datetime import timedelta
from traceback import format_exc

import tenacity
from django.db import InterfaceError, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone

from benchsite.notifications import outbox
from benchsite.notifications.channels import SENDERS
from benchsite.notifications.channels.errors import SendError
from benchsite.notifications.message import compose
from benchsite.notifications.models import Channel, Delivery
from benchsite.storage import leases

log = logging.getLogger(__name__)

GIVE_UP_AFTER = timedelta(days=3)
# Slack allows a webhook one message a second, and GitHub asks for as long between writes.
SPACING = timedelta(seconds=1)
_DATABASE_PATIENCE = timedelta(minutes=10)
_SPACED = (Channel.Kind.SLACK, Channel.Kind.GITHUB)


def channels_with_mail() -> QuerySet[Channel]:
    soon = timezone.now() + SPACING
    return Channel.objects.filter(id__in=outbox.pending().values("channel"), paused_until__lte=soon)


def send_pending(channel_id: int) -> None:
    while channels_with_mail().filter(id=channel_id).exists():
        with leases.claim(f"channel:{channel_id}") as claim:
            if claim is None:
                return
            waiting = outbox.pending().filter(channel=channel_id, channel__in=channels_with_mail())
            if delivery := waiting.select_related("channel__project").order_by("id").first():
                time.sleep(max(0, (delivery.channel.paused_until - timezone.now()).total_seconds()))
                _attempt(delivery, claim)


def _attempt(delivery: Delivery, claim: leases.Claim) -> None:
    channel = delivery.channel
    delivery.attempts += 1
    try:
        if message := compose(delivery):
            SENDERS[channel.kind](channel, message)
    except SendError as error:
        log.warning("delivery %s on channel %s failed: %s", delivery.id, channel.id, error)
        pause = _record_failure(delivery, error)
    except Exception:
        log.error(
            "delivery %s on channel %s failed:\n%s", delivery.id, channel.id, channel.redact(format_exc())
        )
        pause = _record_failure(delivery, SendError("internal error; see the site's log"))
    else:
        delivery.state, delivery.error = Delivery.State.SENT if message else Delivery.State.CANCELLED, ""
        delivery.finding = message.alerts[0].finding if message and delivery.alert_id else ""
        pause = SPACING if message and channel.kind in _SPACED else timedelta()
    _save_outcome(delivery, pause, claim)


@tenacity.retry(
    retry=tenacity.retry_if_exception_type((OperationalError, InterfaceError)),
    before_sleep=lambda _: connection.close(),
    wait=tenacity.wait_fixed(0.25),
    stop=tenacity.stop_after_delay(_DATABASE_PATIENCE),
    reraise=True,
)
def _save_outcome(delivery: Delivery, pause: timedelta, claim: leases.Claim) -> None:
    """It waits for a database that is restarting, as a message not known to be sent is sent again."""
    now, channel = timezone.now(), delivery.channel
    last_error = channel.last_error if delivery.state == Delivery.State.CANCELLED else delivery.error
    with claim.atomic():
        Delivery.objects.filter(id=delivery.id).update(
            state=delivery.state,
            attempts=delivery.attempts,
            finding=delivery.finding,
            error=delivery.error,
            finished_at=None if delivery.state == Delivery.State.PENDING else now,
        )
        Channel.objects.filter(id=channel.id).update(paused_until=now + pause, last_error=last_error)


def _record_failure(delivery: Delivery, error: SendError) -> timedelta:
    """Gives the pause before the channel's next attempt."""
    age = timezone.now() - delivery.created_at
    delivery.error = str(error)[:500]
    # Whoever asked for a test is waiting for its outcome, not for a retry.
    if error.final or age > GIVE_UP_AFTER or (delivery.kind == Delivery.Kind.TEST and not error.retry_after):
        delivery.state = Delivery.State.FAILED
        return timedelta()
    # Short while an outage may be brief, so that messages follow soon after it ends.
    longest = 30 if age < timedelta(hours=1) else 600
    return timedelta(seconds=error.retry_after or min(longest, 2 ** min(delivery.attempts, 10)))
