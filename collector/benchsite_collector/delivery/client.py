"""Posting one document, and telling apart the ways in which that can fail."""

import gzip
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, NamedTuple

import httpx
import tenacity

from benchsite.client import tls
from benchsite.client.connection import status_of
from benchsite_collector.delivery.site import Site

Route = Literal["runs", "commits"]

_TIMEOUT = httpx.Timeout(60, connect=10)
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.25)
# What the site's answer repeats from the document. A proxy's login page does not.
_RECEIPT_FIELD = {"runs": "id", "commits": "branch"}
_ADVICE = {
    401: "Check the token.",
    403: "The token must be of this project and allowed to upload.",
    404: "Check the URL and the project.",
}


class RefusedError(Exception):
    """The site will never take this document."""


class ConflictError(RefusedError):
    """The site holds another document under this id."""


class MisdirectedError(Exception):
    """The URL, project or token is wrong. The document is not at fault."""


class UnavailableError(Exception):
    """Worth trying again."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class SiteFaultError(UnavailableError):
    """The site is up but broke on this document, so it may still take others."""


class _UntrustedError(UnavailableError):
    """The site's certificate was refused. That takes a person to mend, so the next try is left for later."""


class Receipt(NamedTuple):
    is_new: bool
    page: str


class Client:
    def __init__(self, site: Site, own_clock: bool = True) -> None:
        """`own_clock` says that this machine dated the runs, so that the site can correct for its clock."""
        self._site = site
        self._own_clock = own_clock
        headers = {"Authorization": f"Bearer {site.token}", "Accept": "application/json"}
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT, verify=tls.context())

    def close(self) -> None:
        self._http.close()

    def post(self, route: Route, name: str, body: bytes, retry_for: float) -> Receipt:
        """The site's receipt for the run or branch called `name`. Sending one twice is harmless."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(UnavailableError)
            & tenacity.retry_if_not_exception_type(_UntrustedError),
            wait=_pause,
            stop=tenacity.stop_before_delay(retry_for),
            reraise=True,
        )
        return retrying(self._post_once, route, name, gzip.compress(body, compresslevel=6))

    def _post_once(self, route: Route, name: str, compressed: bytes) -> Receipt:
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        if self._own_clock:
            headers["Benchsite-Clock"] = f"{time.time():.0f}"
        try:
            response = self._http.post(self._site.endpoint(route), content=compressed, headers=headers)
        except httpx.RequestError as error:
            if refusal := tls.refusal(error):
                raise _UntrustedError(f"{self._site.url} cannot be reached: {refusal}") from None
            raise UnavailableError(
                f"{self._site.url} cannot be reached: {str(error) or type(error).__name__}"
            ) from None
        answer = _json_object(response)
        if response.status_code in (200, 201) and answer.get(_RECEIPT_FIELD[route]) == name:
            return Receipt(response.status_code == 201, answer.get("page", self._site.url))
        raise _failure(response, answer)


def _failure(response: httpx.Response, answer: dict[str, Any]) -> Exception:
    status = status_of(response)
    reason = f"{response.url} answered {response.status_code}"
    if "error" in answer:
        reason += f": {answer['error']}" + (f" (at {answer['field']})" if answer.get("field") else "")
    if status == 500:
        return SiteFaultError(reason, _retry_after(response))
    if status in (408, 425, 429) or response.is_server_error:
        return UnavailableError(reason, _retry_after(response))
    # A 400 without the site's own explanation comes from a wrong host name or scheme.
    if status == 413 or (status in (400, 409, 422) and "error" in answer):
        return ConflictError(reason) if status == 409 else RefusedError(reason)
    if response.is_redirect:
        advice = f"It redirects to {response.headers.get('Location')}: use the site's final URL."
    else:
        advice = _ADVICE.get(status, "That is not how a benchsite answers: check the URL, and any proxy.")
    return MisdirectedError(f"{reason.rstrip('.')}. {advice}")


def _json_object(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(answer := response.json(), dict):
            return answer
    return {}


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "")
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        if moment := parsedate_tz(header):
            return mktime_tz(moment) - time.time()
    return 0


def _pause(attempt: tenacity.RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    return max(_BACKOFF(attempt), error.retry_after if isinstance(error, UnavailableError) else 0)
