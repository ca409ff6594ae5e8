"""JSON to any address, signed so that the receiver can tell it came from this site and is fresh."""

import hmac
import time

from benchsite import runs
from benchsite.notifications.channels import http
from benchsite.notifications.message import Message
from benchsite.notifications.models import Channel


def send(channel: Channel, message: Message) -> None:
    body = runs.encode(
        {
            "id": message.delivery.key,
            "event": message.delivery.kind,
            "project": channel.project.slug,
            "subject": message.subject,
            "link": message.link,
            "alerts": message.alerts,
        }
    )
    now = str(int(time.time()))
    signature = hmac.new(channel.secret.encode(), f"{now}.".encode() + body, "sha256").hexdigest()
    headers = {"X-Benchsite-Timestamp": now, "X-Benchsite-Signature": f"sha256={signature}"}
    if not (reply := http.request("POST", channel.url, body, headers)).is_success:
        raise http.failure(reply)
