"""Which site and project documents go to."""

import re
from dataclasses import dataclass, field

import httpx

from benchsite.client import Client
from benchsite_collector.config import Config
from benchsite_collector.errors import SettingsError


@dataclass(frozen=True)
class Site:
    url: str
    project: str
    token: str = field(repr=False)

    @classmethod
    def from_config(cls, config: Config, uploading: bool = True) -> "Site":
        """The site that the config names. Reading a public project takes no token."""
        given = {"url": config.url.strip(), "project": config.project.strip(), "token": config.token.strip()}
        if missing := [name for name, value in given.items() if not value and (uploading or name != "token")]:
            raise SettingsError(
                f"to {'upload' if uploading else 'reach the site'}, "
                f"set {', '.join(f'BENCHSITE_{name.upper()}' for name in missing)} "
                f"(or {', '.join(f'--{name}' for name in missing)}, or the same keys in the config file)"
                + (". To measure without a site, use `run --output FILE`" if uploading else "")
            )
        if not re.fullmatch(r"[\w-]+", given["project"], re.ASCII):
            raise SettingsError(f"the project {given['project']!r} is not a slug: letters, digits, - and _")
        if not re.fullmatch(r"[!-~]*", given["token"]):
            raise SettingsError("the token holds spaces or other characters that no token has")
        return cls(_base_url(given["url"]), given["project"], given["token"])

    @property
    def root(self) -> str:
        return f"{self.url}/api/v1/projects/{self.project}/"

    def client(self, retry_for: float) -> Client:
        return Client(self.url, self.project, self.token, retry_for=retry_for)


def _base_url(text: str) -> str:
    """The address in one spelling, since the spool is filed by it."""
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.userinfo:
        raise SettingsError("the site's URL may not hold a user name or password: the token logs in")
    if (
        url.scheme not in ("http", "https")
        or not url.host
        or url.query
        or url.fragment
        or (url.port or 0) >= 2**16
    ):
        raise SettingsError(
            "the site's URL must look like https://bench.example.com or http://127.0.0.1:8000"
        )
    return str(url).rstrip("/")
