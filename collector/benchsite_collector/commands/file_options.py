"""The options of `convert` and `import` that say what a file does not."""

from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click

from benchsite.formats import Hints, Overrides
from benchsite.formats.parsing.times import moment_of
from benchsite.runs.document import Purpose
from benchsite.runs.units import Better
from benchsite_collector.commands.options import Command, storable_name
from benchsite_collector.source.git import Git


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is not None and not moment_of(text):
        raise click.BadParameter("must look like 2026-03-09 or 2026-03-09T01:30:00+01:00")
    return moment_of(text)


_OPTIONS = [
    click.option("--machine", callback=storable_name, help="The machine's name."),
    click.option("--device", callback=storable_name, help="The device's id."),
    click.option("--driver", callback=storable_name, help="The driver's name."),
    click.option("--driver-version", callback=storable_name, help="The driver's version."),
    click.option("--variant", callback=storable_name, help="A name for this way of running."),
    click.option("--purpose", type=click.Choice(get_args(Purpose)), help="`experiment` is only compared."),
    click.option("--commit", callback=storable_name, metavar="HASH", help="The commit that was measured."),
    click.option("--branch", callback=storable_name, help="The branch that the commit is on."),
    click.option(
        "--pull-request", type=click.IntRange(0, 2**31 - 1), metavar="NUMBER", help="Keep out of the trend."
    ),
    click.option(
        "--base", callback=storable_name, metavar="REV", help="The commit to compare a pull request with."
    ),
    click.option("--time", callback=_moment, help="When it was measured."),
    click.option("--suite-version", callback=storable_name, help="The benchmarks' own revision."),
    click.option("--better", type=click.Choice(get_args(Better)), help="For units that do not settle it."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="For a CSV that leaves it open."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For a CSV that leaves it open."),
]


def file_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def file_settings(given: dict[str, Any]) -> tuple[Overrides, Hints]:
    """Takes its own options out of `given`."""
    if base := given["base"]:
        # A shallow clone lacks the base, but the site may know it by its hash.
        given["base"] = Git(Path.cwd()).resolve(base) or base
    return (
        Overrides(**{field.name: given.pop(field.name) for field in fields(Overrides)}),
        Hints(**{field.name: given.pop(field.name) for field in fields(Hints)}),
    )
