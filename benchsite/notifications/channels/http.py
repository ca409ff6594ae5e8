"""What channels that call an address share. None may reach into the site's own network."""

import ipaddress
import socket
from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
from django import forms
from django.conf import settings

from benchsite.errors import InputError
from benchsite.notifications.channels.base import AlertsForm, SendError, tls_context, tls_problem
from benchsite.notifications.models import Channel

# A receiver that is slow to answer has the message already, so giving up on it would send a duplicate.
_TIMEOUT = httpx.Timeout(10, connect=5, read=120)
_ERROR_BYTES = 4096
LONGEST_RETRY_AFTER = 3600
# Mapped addresses, and those of NAT64.
_ENDING_IN_IPV4 = [ipaddress.IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "64:ff9b::/96")]
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_WORTH_RETRYING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}


class WebhookForm(AlertsForm):
    url = forms.CharField(
        label="Webhook address", max_length=2000, widget=forms.PasswordInput({"autocomplete": "off"})
    )
    field_order = ["name", "url"]

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(data, channel)
        if channel.url:
            self.fields["url"].required = False
            self.fields["url"].help_text = "It is never shown again. Leave this empty to keep it."


def check_address(address: str) -> None:
    """Raises `InputError` unless the site may call it."""
    try:
        url = httpx.URL(address)
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
            raise httpx.InvalidURL(address)
        if not settings.ALLOW_PRIVATE_WEBHOOKS:
            public_addresses(url)
    except (httpx.InvalidURL, ValueError):
        raise InputError("expected an http:// or https:// address", "url") from None
    except SendError as error:
        raise InputError(str(error), "url") from None


def public_addresses(url: httpx.URL) -> list[str]:
    """The host's addresses; none if it does not resolve. One private address among them is an error."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(_is_public, addresses)):
        raise SendError(
            "the address is on a private network; BENCHSITE_ALLOW_PRIVATE_WEBHOOKS=true allows that",
            final=True,
        )
    return addresses


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _ENDING_IN_IPV4):
            address = ipaddress.IPv4Address(address.packed[-4:])
        elif address.sixtofour:
            address = address.sixtofour
        elif address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast


def request(
    method: str, address: str, body: bytes, headers: Mapping[str, str], most_bytes: int = 0
) -> httpx.Response:
    """The reply, whatever its status, with about `most_bytes` of its content or the start of an error."""
    url = httpx.URL(address)
    proxied = url.scheme in getproxies() and not proxy_bypass(url.host)
    targets = [url]
    if not settings.ALLOW_PRIVATE_WEBHOOKS:
        checked = public_addresses(url)
        # Connecting to the checked address leaves DNS no second chance to answer differently.
        targets = targets if proxied else [url.copy_with(host=one) for one in checked]
    sent = {"Host": url.netloc.decode(), "Content-Type": "application/json", "User-Agent": "benchsite"}
    sent["Accept-Encoding"] = "identity"
    problem = "the host name does not resolve"
    for target in targets:
        try:
            name = {"sni_hostname": url.raw_host.decode()}
            prepared = httpx.Request(
                method, target, content=body, headers=sent | dict(headers), extensions=name
            )
            return _send(prepared, proxied, most_bytes)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            problem = tls_problem(error) or f"could not connect ({type(error).__name__})"
        except httpx.HTTPError as error:
            raise SendError(f"no answer ({type(error).__name__})") from None
    raise SendError(problem)


def _send(prepared: httpx.Request, proxied: bool, most_bytes: int) -> httpx.Response:
    prepared.extensions["timeout"] = _TIMEOUT.as_dict()
    trusted = tls_context()
    # A transport of our own keeps httpx from applying a proxy that `no_proxy` ruled out by name.
    with (
        httpx.Client(verify=trusted, transport=None if proxied else httpx.HTTPTransport(trusted)) as client,
        closing(client.send(prepared, stream=True)) as reply,
    ):
        content, most_bytes = bytearray(), _ERROR_BYTES if reply.is_error else most_bytes
        # No compression was offered, so the raw bytes are the content.
        for chunk in reply.iter_raw() if most_bytes else ():
            content += chunk
            if len(content) > most_bytes:
                break
        kept = [(name, value) for name, value in reply.headers.raw if name.lower() != b"content-encoding"]
        return httpx.Response(reply.status_code, headers=kept, content=bytes(content))


def failure(reply: httpx.Response, explanation: str = "") -> SendError:
    reason = f"HTTP {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
    if reply.is_redirect:
        return SendError(f"{reason}: redirects are not followed, so give the final address", final=True)
    retry_after = reply.headers.get("Retry-After", "")
    return SendError(
        f"{reason}: {explanation}" if explanation else reason,
        final=not reply.is_server_error and reply.status_code not in _WORTH_RETRYING,
        retry_after=min(max(float(retry_after), 1), LONGEST_RETRY_AFTER) if retry_after.isdecimal() else None,
    )
