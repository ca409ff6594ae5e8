"""Where a clone came from, with the login kept apart from the address."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from benchsite_collector.source.git import Git

# The settings of a clone that say how to reach its remote and its Git LFS server.
_ACCESS_SETTINGS = r"^(credential|http|url|lfs|filter\.lfs|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$"
_WEB_ADDRESS = re.compile(
    r"(?P<scheme>(?:http|ftp)s?://)(?P<login>[^/]*)@(?P<host>[^/]*)(?P<path>.*)", re.IGNORECASE
)
_HELPER = (
    '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" '
    '"$BENCHSITE_GIT_USER" "$BENCHSITE_GIT_PASSWORD"; }; f'
)


@dataclass(frozen=True)
class Remote:
    """A clone's remote. `url` holds no login, and `variables` let git log in without writing it down."""

    url: str
    partial_filter: str = ""
    variables: dict[str, str] = field(default_factory=dict, repr=False)


def remote_of(clone: Git) -> Remote:
    """The configured remote, else the only one, else `origin`. A clone with none stands for itself."""
    names = clone.run("remote").split()
    name = clone.remote or (names[0] if len(names) == 1 else "origin")
    url = clone.answer("config", "--get", f"remote.{name}.url") or "."
    if ":" not in url.partition("/")[0]:
        url = str((clone.directory / Path(url).expanduser()).resolve())
    listed = clone.answer("config", "--local", "--includes", "--null", "--get-regexp", _ACCESS_SETTINGS) or ""
    # A setting with no value is true.
    settings = [
        (key, value if has_value else "true")
        for key, has_value, value in (entry.partition("\n") for entry in listed.split("\0") if entry)
    ]
    variables = {}
    if address := _WEB_ADDRESS.fullmatch(url):
        server = address["scheme"] + address["host"]
        url = server + address["path"]
        user, has_password, password = address["login"].partition(":")
        variables = {"BENCHSITE_GIT_USER": unquote(user), "BENCHSITE_GIT_PASSWORD": unquote(password)}
        # A name alone is a token, unless one of the user's helpers has a password for it.
        if has_password:
            settings.append((f"credential.{server}.helper", ""))
        settings += [
            (f"credential.{server}.username", unquote(user)),
            (f"credential.{server}.helper", _HELPER),
        ]
    partial_filter = clone.answer("config", "--get", f"remote.{name}.partialclonefilter") or ""
    return Remote(url, partial_filter, variables | _as_variables(settings))


def _as_variables(settings: list[tuple[str, str]]) -> dict[str, str]:
    """Git settings as environment variables, after any that the user gives in the same way."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))} if settings else {}
    for index, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables
