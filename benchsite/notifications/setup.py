"""Creating and changing channels."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

import httpx
from django.conf import settings
from django.db.models import Max
from django.utils import timezone

from benchsite.errors import InputError
from benchsite.notifications import credentials
from benchsite.notifications.channels import github, http, mail
from benchsite.notifications.channels.errors import SendError
from benchsite.notifications.models import Channel


def save_channel(channel: Channel, fields: Mapping[str, Any]) -> str:
    """Gives the signing secret if one was made just now, as that is the only time it is shown."""
    if channel.id and fields.get("kind", channel.kind) != channel.kind:
        raise InputError("it cannot change; make another channel", "kind")
    if fields.get("digest") and not channel.digest:
        channel.digested_until = timezone.now()
    if channel.kind == Channel.Kind.GITHUB and channel.id and fields.get("url", channel.url) != channel.url:
        # Otherwise the stored token could be sent to any address, and so be read.
        channel.secret = ""
    secret_was_lost = "secret" in channel.unreadable_credentials
    if secret_was_lost and channel.kind != Channel.Kind.GITHUB:
        channel.secret = ""
    for name, value in fields.items():
        setattr(channel, name, value)
    if unreadable := channel.unreadable_credentials:
        raise InputError("give it again, as it was encrypted with another secret key", unreadable[0])
    if channel.last_error in (credentials.UNREADABLE, Channel.SUSPENDED):
        channel.last_error = ""
    _check_destination(channel)

    new_secret = ""
    if channel.kind == Channel.Kind.WEBHOOK and not channel.secret:
        if channel.id and not secret_was_lost:
            raise InputError("a webhook needs this", "secret")
        channel.secret = new_secret = secrets.token_hex(24)
    channel.save()
    channel.resume()
    return new_secret


def _check_destination(channel: Channel) -> None:
    if channel.kind == Channel.Kind.GITHUB:
        _prepare_github(channel)
    elif channel.repository:
        raise InputError(f"a channel of kind {channel.kind} does not take this", "repository")

    by_mail = channel.kind == Channel.Kind.EMAIL
    needed, unused = ("to", "url") if by_mail else ("url", "to")
    if not getattr(channel, needed):
        raise InputError(f"a channel of kind {channel.kind} needs this", needed)
    if getattr(channel, unused):
        raise InputError(f"a channel of kind {channel.kind} does not take this", unused)
    if by_mail and not settings.EMAIL_CONFIGURED:
        channel.last_error = mail.NOT_CONFIGURED
    if not by_mail:
        _check_address(channel.url)


def _prepare_github(channel: Channel) -> None:
    if not channel.repository:
        raise InputError("give it as OWNER/NAME", "repository")
    if not re.fullmatch(r"[!-~]+", channel.secret):
        raise InputError("give a GitHub token, also when the address changes", "secret")
    for name in ("kinds", "benchmarks", "devices", "least_percent", "digest"):
        if getattr(channel, name):
            raise InputError("a channel of kind github does not take this", name)
    channel.url = channel.url or github.API
    if not channel.id:
        channel.reported_run_id = channel.project.runs.aggregate(last=Max("id", default=0))["last"]


def _check_address(address: str) -> None:
    try:
        url = httpx.URL(address)
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
            raise httpx.InvalidURL(address)
        if not settings.ALLOW_PRIVATE_WEBHOOKS:
            http.public_addresses(url)
    except (httpx.InvalidURL, ValueError):
        raise InputError("expected an http:// or https:// address", "url") from None
    except SendError as error:
        raise InputError(str(error), "url") from None
