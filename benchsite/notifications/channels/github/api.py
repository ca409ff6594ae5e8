"""Keeping one comment on a pull request up to date, and setting a status on its commit."""

import re
import time
from typing import TypeVar

import httpx
import msgspec
from django.utils.crypto import salted_hmac
from django.utils.text import Truncator

from benchsite import runs
from benchsite.notifications.channels import http
from benchsite.notifications.channels.base import SendError
from benchsite.notifications.messages.message import Message
from benchsite.notifications.messages.pull_requests import Answer
from benchsite.notifications.models import REPOSITORY_NAME, Channel

T = TypeVar("T")

API = "https://api.github.com"
_STATUS_CHARACTERS = 140
_PAGE = 100
_MOST_PAGES = 100
_REPLY_BYTES = 32 * 2**20
# GitHub asks for this long where it names no time.
_SECONDARY_LIMIT_SECONDS = 60
_ADVICE = {
    401: "the token is wrong or has expired",
    403: "the token needs write access to pull requests and commit statuses",
    404: "the repository or the pull request does not exist, or the token cannot see it",
}


class _Comment(msgspec.Struct):
    id: int
    body: str | None = None


class _Problem(msgspec.Struct):
    message: str = ""


class _Repository(msgspec.Struct):
    full_name: str


def send(channel: Channel, message: Message) -> None:
    """Updates the comment and the status. A test message only reads the repository."""
    if message.answer is None:
        _read(_call(channel, "GET", ""), _Repository)
        return
    # One must not hold up the other: a locked conversation takes no comment, and a rebased commit no status.
    refusals = []
    for part in (_keep_comment, _set_status):
        try:
            part(channel, message.answer)
        except SendError as error:
            if not error.final:
                raise
            refusals.append(error)
    if refusals:
        raise refusals[0]


def _keep_comment(channel: Channel, answer: Answer) -> None:
    """Posts or updates the comment. It is found by its first line, so a crash makes no second one.

    Nobody can guess that line, and so have a comment of their own taken for the site's.
    """
    proof = salted_hmac("pull request", f"{channel.project.slug}#{answer.number}", algorithm="sha256")
    marker = f"<!-- benchsite {proof.hexdigest()[:24]} -->"
    body, own = f"{marker}\n{answer.comment}", _find_comment(channel, answer.number, marker)
    if own is None:
        _call(channel, "POST", f"/issues/{answer.number}/comments", {"body": body})
    elif (own.body or "").strip() != body.strip():
        _call(channel, "PATCH", f"/issues/comments/{own.id}", {"body": body}, gone_is_final=False)


def _find_comment(channel: Channel, number: int, marker: str) -> _Comment | None:
    route, query = f"/issues/{number}/comments", f"per_page={_PAGE}"
    for _ in range(_MOST_PAGES):
        reply = _call(channel, "GET", f"{route}?{query}")
        for comment in _read(reply, list[_Comment]):
            if (comment.body or "").startswith(marker):
                return comment
        if "next" not in reply.links:
            return None
        # Only the link's query is followed, so the token never goes to another address.
        query = httpx.URL(reply.links["next"]["url"]).query.decode()
    raise SendError(f"the pull request has over {_PAGE * _MOST_PAGES:,} comments", final=True)


def _set_status(channel: Channel, answer: Answer) -> None:
    if answer.commit:
        status = {
            "state": answer.state,
            "description": Truncator(answer.verdict).chars(_STATUS_CHARACTERS),
            "target_url": answer.link,
            "context": f"benchsite/{channel.project.slug}",
        }
        _call(channel, "POST", f"/statuses/{answer.commit}", status)


def _call(
    channel: Channel, method: str, route: str, body: object = None, gone_is_final: bool = True
) -> httpx.Response:
    reply = _request(channel, method, _address(channel, route), body)
    if reply.has_redirect_location:
        _follow_rename(channel)
        reply = _request(channel, method, _address(channel, route), body)
    return _successful(channel, reply, gone_is_final)


def _address(channel: Channel, route: str) -> str:
    return f"{channel.url.rstrip('/')}/repos/{channel.repository}{route}"


def _request(channel: Channel, method: str, address: str, body: object = None) -> httpx.Response:
    headers = {"Authorization": f"Bearer {channel.secret}", "Accept": "application/vnd.github+json"}
    return http.request(method, address, b"" if body is None else runs.encode(body), headers, _REPLY_BYTES)


def _follow_rename(channel: Channel) -> None:
    """Stores the new name of a renamed or transferred repository, as someone else may take its old one.

    The repository itself is asked, since one of its issues may have moved without it.
    """
    reply = _request(channel, "GET", _address(channel, ""))
    if not reply.has_redirect_location:
        return
    target = httpx.URL(_address(channel, "")).join(reply.headers["Location"])
    # The token goes to no other API than the channel's own.
    if str(target).startswith(f"{str(httpx.URL(channel.url)).rstrip('/')}/"):
        name = _read(_successful(channel, _request(channel, "GET", str(target))), _Repository).full_name
        if re.match(REPOSITORY_NAME, name):
            Channel.objects.filter(id=channel.id, repository=channel.repository).update(repository=name)
            channel.repository = name
    elif "/repositories/" in target.path:
        raise SendError("the repository has been renamed or moved: give its new OWNER/NAME", final=True)


def _successful(channel: Channel, reply: httpx.Response, gone_is_final: bool = True) -> httpx.Response:
    if reply.is_success:
        return reply
    error, explanation = http.failure(reply), _message(reply).replace(channel.secret, "…")
    if reply.status_code in (403, 429) and (pause := _rate_limit_pause(reply, error, explanation)):
        raise SendError("GitHub's rate limit was reached", retry_after=pause)
    reason = ": ".join(filter(None, [str(error), _ADVICE.get(reply.status_code) or explanation]))
    final = error.final and (gone_is_final or reply.status_code != 404)
    raise SendError(reason, final=final, retry_after=error.retry_after)


def _rate_limit_pause(reply: httpx.Response, error: SendError, explanation: str) -> float | None:
    reset = reply.headers.get("x-ratelimit-reset", "")
    if error.retry_after:
        return error.retry_after
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return min(max(float(reset) - time.time(), 0) + 1, http.LONGEST_RETRY_AFTER)
    return (
        _SECONDARY_LIMIT_SECONDS if reply.status_code == 429 or "rate limit" in explanation.lower() else None
    )


def _message(reply: httpx.Response) -> str:
    try:
        return _read(reply, _Problem).message.replace("\0", "")
    except SendError:
        return ""


def _read(reply: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise SendError(
            "that is not how GitHub's API answers; an Enterprise Server's ends in /api/v3", final=True
        ) from None
