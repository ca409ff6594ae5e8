"""The options of `run` and `list` that choose cases."""

from typing import get_args

import click

from benchsite_collector.commands.options import Command
from benchsite_collector.config import Suite

_MOST_VALUES = 32


def _params(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, list[str]]:
    params: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, values = pair.partition("=")
        if not (name and values and pair.isprintable()):
            raise click.BadParameter("must look like size=64M, or size=1M,64M")
        params.setdefault(name.strip(), []).extend(value.strip() for value in values.split(","))
    if any(len(values) > _MOST_VALUES for values in params.values()):
        raise click.BadParameter(f"takes up to {_MOST_VALUES} values of one name")
    return params


_OPTIONS = [
    click.option(
        "--suite", type=click.Choice(get_args(Suite)), help="The built-in benchmarks: quick by default."
    ),
    click.option(
        "--filter", "filters", multiple=True, metavar="GLOB", help="Only matching cases. May be repeated."
    ),
    click.option(
        "--param",
        "params",
        multiple=True,
        callback=_params,
        metavar="NAME=VALUE",
        help="Set it in the cases that have it. May be repeated, and takes a list with commas.",
    ),
]


def choice_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
