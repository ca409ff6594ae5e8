"""Requests to one project, retried while the site is busy."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, TypeVar

import httpx
import msgspec
import tenacity

from benchsite.client import tls
from benchsite.contract.queries import MOST_PER_PAGE
from benchsite.contract.results import Error, Page

T = TypeVar("T")
P = TypeVar("P", bound=Page[Any])

_TIMEOUT = httpx.Timeout(60, connect=10)
_BUSY = (429, 502, 503, 504)
_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=10)


class ApiError(Exception):
    """`status` is 0 where the site could not be reached. `field` names the input at fault, if one is."""

    def __init__(self, message: str, status: int = 0, field: str | None = None, retry_after: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.field = field
        self.retry_after = retry_after


class _UntrustedError(ApiError):
    """The site's certificate was refused, which no waiting mends."""


class Connection:
    def __init__(self, root: str, token: str, retry_for: float) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=root, headers=headers, timeout=_TIMEOUT, verify=tls.context())
        self._retry_for = retry_for

    def close(self) -> None:
        self._http.close()

    def call(
        self, method: str, route: str, shape: type[T], query: Mapping[str, object] = {}, body: object = None
    ) -> T:
        content = None if body is None else msgspec.json.encode(body)
        response = self._send(self._http.build_request(method, route, params=_spelt(query), content=content))
        try:
            return msgspec.json.decode(response.read(), type=shape)
        except (msgspec.DecodeError, httpx.RequestError) as error:
            raise ApiError(f"{response.url} did not answer as a benchsite does: {error}") from None
        finally:
            response.close()

    def pages(self, route: str, shape: type[P], query: Mapping[str, object]) -> Iterator[P]:
        """Only the query of a `next` link is followed, so the token never goes to another address."""
        page = self.call("GET", route, shape, {**query, "limit": MOST_PER_PAGE})
        yield page
        while page.next:
            params = httpx.URL(page.next).params
            page = self.call("GET", route, shape, {name: params.get_list(name) for name in params})
            yield page

    def chunks(self, route: str, query: Mapping[str, object]) -> Iterator[bytes]:
        response = self._send(self._http.build_request("GET", route, params=_spelt(query)))
        try:
            yield from response.iter_bytes()
        except httpx.RequestError as error:
            raise ApiError(f"the download from {response.url} broke off: {error}") from None
        finally:
            response.close()

    def _send(self, request: httpx.Request) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_temporary),
            wait=_pause,
            stop=tenacity.stop_before_delay(self._retry_for),
            reraise=True,
        )
        return retrying(self._send_once, request)

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self._http.send(request, stream=True)
            if response.is_success:
                return response
            content = response.read()
        except httpx.RequestError as error:
            if refusal := tls.refusal(error):
                raise _UntrustedError(f"{self._http.base_url} cannot be reached: {refusal}") from None
            raise ApiError(
                f"{self._http.base_url} cannot be reached: {str(error) or type(error).__name__}"
            ) from None
        try:
            reply = msgspec.json.decode(content, type=Error)
        except msgspec.DecodeError:
            reply = Error(f"{response.url} answered {response.status_code}", None)
        wait = response.headers.get("Retry-After", "")
        raise ApiError(reply.error, status_of(response), reply.field, int(wait) if wait.isdecimal() else 0)


def status_of(response: httpx.Response) -> int:
    """A 429 with a challenge is about a bad token, which no waiting mends."""
    return (
        401
        if response.status_code == 429 and "WWW-Authenticate" in response.headers
        else response.status_code
    )


def _spelt(query: Mapping[str, object]) -> dict[str, Any]:
    if empty := [name for name, value in query.items() if value == []]:
        # Left out of the address, it would match everything instead of nothing.
        raise ValueError(f"`{empty[0]}` is an empty list")
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in query.items()
        if value is not None
    }


def _is_temporary(error: BaseException) -> bool:
    is_untrusted = isinstance(error, _UntrustedError)
    return isinstance(error, ApiError) and error.status in (0, *_BUSY) and not is_untrusted


def _pause(attempt: tenacity.RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    return max(_BACKOFF(attempt), error.retry_after if isinstance(error, ApiError) else 0)
