"""One module per kind of channel. Each `send` returns, or raises `SendError`."""

from collections.abc import Callable

from benchsite.notifications.channels import github, mail, slack, webhook
from benchsite.notifications.message import Message
from benchsite.notifications.models import Channel

SENDERS: dict[str, Callable[[Channel, Message], None]] = {
    Channel.Kind.EMAIL: mail.send,
    Channel.Kind.GITHUB: github.send,
    Channel.Kind.SLACK: slack.send,
    Channel.Kind.WEBHOOK: webhook.send,
}
