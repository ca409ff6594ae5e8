"""Merging a renamed machine, driver or benchmark. The site's worker finds the analysis that this leaves."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from django.db import OperationalError

from benchsite import runs
from benchsite.cli.support import find_project, printable, ready_site, say
from benchsite.errors import InputError

if TYPE_CHECKING:
    from benchsite.renames.merges import MergeReport

_JOINS_SHOWN = 20

merge = click.Group("merge", help="Merge a renamed machine, driver or benchmark. This cannot be undone.")
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be joined, and change nothing.")


@contextmanager
def _merging() -> Iterator[None]:
    ready_site()
    try:
        yield
    except InputError as error:
        raise click.ClickException(printable(str(error))) from None
    except OperationalError as error:
        raise click.ClickException(f"the database is busy or unreachable: {error}") from None


def _body(**fields: Any) -> bytes:
    """The arguments as the body of a request, so that they get the same checks."""
    return json.dumps(fields).encode()


def _params(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"expected NAME=VALUE, not {wrong[0]}")
    return dict(pair.split("=", 1) for pair in pairs)


@merge.command()
@click.argument("project")
@click.argument("old")
@click.argument("new")
@click.option("--force", is_flag=True, help="Merge them although both are in use with different cards.")
@_dry_run
def machine(project: str, old: str, new: str, force: bool, dry_run: bool) -> None:
    """Merge the machine OLD into NEW, or rename it if there is no NEW. OLD stays as an alias."""
    with _merging():
        from benchsite.renames.merges import MachineRequest, merge_machine

        request = runs.decode(_body(old=old, new=new, force=force, dry_run=dry_run), MachineRequest)
        _show(merge_machine(find_project(project), request))


@merge.command()
@click.argument("project")
@click.argument("old")
@click.argument("new")
@click.option("--force", is_flag=True, help="Merge them although a device used both side by side.")
@_dry_run
def driver(project: str, old: str, new: str, force: bool, dry_run: bool) -> None:
    """Merge the driver name OLD into NEW on every device. From then on both names mean one driver."""
    with _merging():
        from benchsite.renames.merges import DriverRequest, merge_driver

        request = runs.decode(_body(old=old, new=new, force=force, dry_run=dry_run), DriverRequest)
        _show(merge_driver(find_project(project), request))


@merge.command()
@click.argument("project")
@click.argument("old")
@click.argument("new")
@click.option("--param", multiple=True, callback=_params, metavar="NAME=VALUE", help="A param of both cases.")
@click.option("--old-param", multiple=True, callback=_params, metavar="NAME=VALUE", help="One of OLD alone.")
@click.option("--new-param", multiple=True, callback=_params, metavar="NAME=VALUE", help="One of NEW alone.")
@click.option("--metric", help="The metric of both cases.")
@click.option("--new-metric", help="The metric of NEW, if it is another.")
@click.option("--case", is_flag=True, help="Merge one case although it has no params and no metric.")
@_dry_run
def benchmark(
    project: str,
    old: str,
    new: str,
    param: dict[str, str],
    old_param: dict[str, str],
    new_param: dict[str, str],
    metric: str | None,
    new_metric: str | None,
    case: bool,
    dry_run: bool,
) -> None:
    """Merge the benchmark OLD into NEW on every testbed. OLD stays as an alias.

    With any param or metric, only the one case that has exactly those is merged.
    """
    sides: dict[str, Any] = {"old": old, "new": new}
    if case or param or old_param or new_param or metric is not None or new_metric is not None:
        new_metric = metric if new_metric is None else new_metric
        sides = {
            "old": {"benchmark": old, "params": param | old_param, "metric": metric or ""},
            "new": {"benchmark": new, "params": param | new_param, "metric": new_metric or ""},
        }
    with _merging():
        from benchsite.renames.merges import BenchmarkRequest, merge_benchmark

        request = runs.decode(_body(**sides, dry_run=dry_run), BenchmarkRequest)
        _show(merge_benchmark(find_project(project), request))


def _show(report: "MergeReport") -> None:
    from benchsite.results.names.identity import Case

    old, new = (side if isinstance(side, str) else Case.of(**side) for side in (report.old, report.new))
    say(f"{'Would merge' if report.dry_run else 'Merged'} {old} into {new}.")
    say(f"Results: {report.results:,}")
    say(f"Runs: {report.runs:,}")
    for name, tally in {
        "Devices": report.devices,
        "Testbeds": report.testbeds,
        "Series": report.series,
    }.items():
        if tally.joined or tally.moved:
            say(f"{name}: {tally.joined:,} joined, {tally.moved:,} moved")
    for join in report.joins[:_JOINS_SHOWN]:
        was, now = join["old"], join["new"]
        converted = "" if join["factor"] == 1 else f", converted from {was['unit']} to {now['unit']}"
        say(f"  {was['series']} -> {now['series']}  {now['label']} on {now['testbed']}{converted}")
    if report.series.joined > _JOINS_SHOWN:
        say(f"  and {report.series.joined - _JOINS_SHOWN:,} more")
    if report.rule:
        say("The benchmark's rule follows.")
    if report.channels:
        say(f"Channels whose filters follow: {', '.join(map(str, report.channels))}")
    for warning in report.warnings:
        say(f"Warning: {warning}", err=True)
    say("Nothing was changed." if report.dry_run else f"Uploads that say {old} now land on {new}.")
