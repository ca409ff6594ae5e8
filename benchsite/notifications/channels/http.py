"""Posting to an address that a user gave, without letting it reach into the site's own network."""

import ipaddress
import socket
from collections.abc import Mapping
from http import HTTPStatus
from urllib.request import getproxies, proxy_bypass

import httpx
from django.conf import settings

from benchsite.notifications.channels.errors import SendError

_TIMEOUT = httpx.Timeout(10, connect=5)
_LONGEST_RETRY_AFTER = 3600
_WORTH_RETRYING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}


def public_addresses(url: httpx.URL) -> list[str]:
    """The host's addresses; none if it does not resolve. One private address among them is an error."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in map(ipaddress.ip_address, addresses):
        plain = getattr(address, "ipv4_mapped", None) or address
        if not plain.is_global or plain.is_multicast:
            raise SendError(
                "the address is on a private network; BENCHSITE_ALLOW_PRIVATE_WEBHOOKS=true allows that",
                final=True,
            )
    return addresses


def post(address: str, body: bytes, headers: Mapping[str, str] | None = None) -> None:
    url = httpx.URL(address)
    proxied = url.scheme in getproxies() and not proxy_bypass(url.host)
    targets = [url]
    if not settings.ALLOW_PRIVATE_WEBHOOKS:
        checked = public_addresses(url)
        # Connecting to the checked address leaves DNS no second chance to answer differently.
        targets = targets if proxied else [url.copy_with(host=one) for one in checked]
    sent = {"Host": url.netloc.decode(), "Content-Type": "application/json", "User-Agent": "benchsite"}
    problem = "the host name does not resolve"
    for target in targets:
        try:
            return _post_to(target, url.raw_host.decode(), body, sent | dict(headers or {}), proxied)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            problem = f"could not connect ({type(error).__name__})"
        except httpx.HTTPError as error:
            raise SendError(f"no answer ({type(error).__name__})") from None
    raise SendError(problem)


def _post_to(url: httpx.URL, host: str, body: bytes, headers: dict[str, str], proxied: bool) -> None:
    # A transport of our own keeps httpx from applying a proxy that `no_proxy` ruled out by name.
    with (
        httpx.Client(timeout=_TIMEOUT, transport=None if proxied else httpx.HTTPTransport()) as client,
        client.stream("POST", url, content=body, headers=headers, extensions={"sni_hostname": host}) as reply,
    ):
        if reply.is_success:
            return
        reason = f"HTTP {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
        if reply.is_redirect:
            raise SendError(f"{reason}: redirects are not followed, so give the final address", final=True)
        asked = reply.headers.get("Retry-After", "")
        raise SendError(
            reason,
            final=not reply.is_server_error and reply.status_code not in _WORTH_RETRYING,
            retry_after=min(max(float(asked), 1), _LONGEST_RETRY_AFTER) if asked.isdecimal() else None,
        )
