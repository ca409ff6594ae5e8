"""JSON to any address, signed so that the receiver can tell it came from this site and is fresh."""

import hmac
import secrets
import time
from collections.abc import Mapping
from typing import Any

from benchsite import runs
from benchsite.errors import InputError
from benchsite.notifications.channels import http
from benchsite.notifications.channels.base import ChannelKind
from benchsite.notifications.messages.message import Message
from benchsite.notifications.models import Channel


class Webhook(ChannelKind):
    title = "Webhook"
    form = http.WebhookForm
    destination = ("url",)

    def configure(self, channel: Channel, fields: Mapping[str, Any]) -> None:
        """Makes a signing secret for a new channel that is given none, or for one whose secret was lost."""
        if not fields.get("secret") and (not channel.id or "secret" in channel.unreadable_credentials):
            channel.new_secret = secrets.token_hex(24)
            fields = {**fields, "secret": channel.new_secret}
        super().configure(channel, fields)
        if not channel.secret:
            raise InputError("a webhook needs this", "secret")

    def send(self, channel: Channel, message: Message) -> None:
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
