"""Options that subcommands share, and how they combine with the config file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from msgspec.structs import replace

from benchsite.runs import limits
from benchsite.runs.document import Name
from benchsite_collector import config

Command = TypeVar("Command", bound=Callable[..., Any])

config_option = click.option(
    "--config", "config_file", type=click.Path(dir_okay=False, path_type=Path), help="A TOML file."
)
_SITE_OPTIONS = [
    config_option,
    click.option("--url", envvar="BENCHSITE_URL", show_envvar=True, help="The site's address."),
    click.option("--project", envvar="BENCHSITE_PROJECT", show_envvar=True, help="The project's slug."),
    click.option("--token", envvar="BENCHSITE_TOKEN", show_envvar=True, help="A token of the project."),
    click.option(
        "--spool",
        envvar="BENCHSITE_SPOOL_DIR",
        show_envvar=True,
        metavar="DIR",
        help="Where runs wait for the site.",
    ),
    click.option(
        "--retry-for",
        type=click.IntRange(0),
        metavar="SECONDS",
        help="How long to wait for a site that is down.",
    ),
]


def site_options(command: Command) -> Command:
    for option in reversed(_SITE_OPTIONS):
        command = option(command)
    return command


def storable_name(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """Refuses now what the site would refuse after the measuring."""
    try:
        return text and msgspec.convert(text.encode().decode(), Name)
    except (msgspec.ValidationError, UnicodeError):
        raise click.BadParameter(f"must be text of up to {limits.NAME_CHARACTERS} characters") from None


def settings(config_file: Path | None, **given: Any) -> config.Config:
    """Flags, then environment variables, then the file. Click has already settled the first two."""
    base = config.load(config_file) if config_file else config.Config()
    return replace(base, **{name: value for name, value in given.items() if value is not None})
