"""Incoming webhooks of Slack and Mattermost."""

import re

import httpx
import msgspec

from benchsite import runs
from benchsite.notifications.channels import http
from benchsite.notifications.channels.base import ChannelKind
from benchsite.notifications.channels.slack.payload import payload
from benchsite.notifications.messages.message import Message
from benchsite.notifications.models import Channel


class Slack(ChannelKind):
    title = "Slack"
    form = http.WebhookForm
    destination = ("url",)
    spacing = 1

    def send(self, channel: Channel, message: Message) -> None:
        reply = http.request("POST", channel.url, runs.encode(payload(message)), {})
        if not reply.is_success:
            raise http.failure(reply, channel.redact(_explanation(reply)))


class _MattermostError(msgspec.Struct):
    message: str


def _explanation(reply: httpx.Response) -> str:
    """The service's reason for a refusal, such as `channel_is_archived`, but not a proxy's error page."""
    try:
        return msgspec.json.decode(reply.content, type=_MattermostError).message
    except (msgspec.DecodeError, UnicodeDecodeError):
        return reply.text.strip() if re.fullmatch(r"[^<{]{1,200}", reply.text) else ""
