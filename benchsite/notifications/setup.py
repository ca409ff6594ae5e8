"""Creating and changing channels."""

import secrets
from collections.abc import Mapping
from typing import Any

import httpx
from django.conf import settings
from django.utils import timezone

from benchsite.notifications.channels import http, mail
from benchsite.notifications.channels.errors import SendError
from benchsite.notifications.models import Channel
from benchsite.runs import DocumentError


def save_channel(channel: Channel, fields: Mapping[str, Any]) -> str:
    """Gives the signing secret if one was made just now, as that is the only time it is shown."""
    if channel.id and fields.get("kind", channel.kind) != channel.kind:
        raise DocumentError("it cannot change; make another channel", "kind")
    if fields.get("digest") and not channel.digest:
        channel.digested_until = timezone.now()
    for name, value in fields.items():
        setattr(channel, name, value)

    by_mail = channel.kind == Channel.Kind.EMAIL
    needed, unused = ("to", "url") if by_mail else ("url", "to")
    if not getattr(channel, needed):
        raise DocumentError(f"a channel of kind {channel.kind} needs this", needed)
    if getattr(channel, unused):
        raise DocumentError(f"a channel of kind {channel.kind} does not take this", unused)
    if by_mail and not settings.EMAIL_CONFIGURED:
        channel.last_error = mail.NOT_CONFIGURED
    if not by_mail:
        _check_address(channel.url)

    new_secret = ""
    if channel.kind == Channel.Kind.WEBHOOK and not channel.secret:
        if channel.id:
            raise DocumentError("a webhook needs this", "secret")
        channel.secret = new_secret = secrets.token_hex(24)
    channel.paused_until = timezone.now()
    channel.save()
    return new_secret


def _check_address(address: str) -> None:
    try:
        url = httpx.URL(address)
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
            raise httpx.InvalidURL(address)
        if not settings.ALLOW_PRIVATE_WEBHOOKS:
            http.public_addresses(url)
    except (httpx.InvalidURL, ValueError):
        raise DocumentError("expected an http:// or https:// address", "url") from None
    except SendError as error:
        raise DocumentError(str(error), "url") from None
