"""`benchsite-collector compare`."""

from pathlib import Path
from typing import Any, cast, get_args

import click

from benchsite.client import ApiError, Client
from benchsite.contract import figures
from benchsite.contract.comparisons import ComparedRow, Comparison
from benchsite.contract.markdown import comparison_markdown
from benchsite.contract.queries import Sided, Sides
from benchsite_collector.commands.options import settings, site_options, storable_name
from benchsite_collector.delivery.site import Site
from benchsite_collector.errors import Exit, SettingsError
from benchsite_collector.source.git import Git, GitError
from benchsite_collector.terminal import Terminal, printable

_EXIT_FOR_STATUS = {
    400: Exit.BAD_SETTINGS,
    401: Exit.SITE_REFUSED,
    403: Exit.SITE_REFUSED,
    404: Exit.CANNOT_MEASURE,
}


@click.command()
@click.argument("sides", nargs=-1, metavar="[[BASE] HEAD]")
@click.option("--by", type=click.Choice(get_args(Sides)), help="What BASE and HEAD name. Default: run.")
@click.option("--machine", callback=storable_name, help="Only this machine's devices.")
@click.option("--markdown", is_flag=True, help="Print Markdown instead of a table.")
@click.option("--all", "everything", is_flag=True, help="List the rows that did not move, too.")
@click.option("--fail-on-missing", is_flag=True, help="Fail if HEAD lacks a benchmark or a device.")
@site_options
@click.pass_obj
def compare(
    terminal: Terminal,
    /,
    sides: tuple[str, ...],
    by: Sides | None,
    machine: str | None,
    markdown: bool,
    everything: bool,
    fail_on_missing: bool,
    **given: Any,
) -> Exit:
    """Compare results on the site, and exit with 6 if anything got worse or began to fail.

    Without BASE, it is the nearest measured ancestor. Without either, HEAD is the commit checked out here.
    """
    config = settings(**given)
    site, query = Site.from_config(config, uploading=False), _query(sides, by)
    if machine:
        query["machine"] = machine
    try:
        with Client(site.url, site.project, site.token, retry_for=config.retry_for) as client:
            comparison = client.compare(**query)
    except ApiError as error:
        terminal.error(str(error))
        return _EXIT_FOR_STATUS.get(error.status, Exit.STILL_QUEUED)

    def counts(row: ComparedRow) -> bool:
        return row.regressed or (fail_on_missing and row.lost)

    if markdown:
        click.echo(printable(comparison_markdown(comparison)), nl=False)
    else:
        moved = [row for row in comparison.results if counts(row) or row.prominent]
        _show(terminal, comparison, comparison.results if everything else moved)
    if any(map(counts, comparison.results)):
        return Exit.REGRESSION
    if all(None in (row.base, row.head) for row in comparison.results):
        terminal.error("no benchmark has a number on both sides, so nothing was compared")
        return Exit.CANNOT_MEASURE
    return Exit.OK


def _query(sides: tuple[str, ...], by: Sides | None) -> Sided:
    if len(sides) > 2 or not all(side and side.isprintable() for side in sides):
        raise SettingsError("give HEAD, or BASE and HEAD, or neither")
    if sides:
        return cast(Sided, dict(zip(("head", "base"), reversed(sides), strict=False)) | {"by": by or "run"})
    try:
        commit = Git(Path.cwd()).resolve("HEAD") if by in (None, "commit") else None
    except GitError:
        commit = None
    if not commit:
        raise SettingsError("name what to compare, or run this in a git checkout without --by")
    return {"by": "commit", "head": commit}


def _show(terminal: Terminal, comparison: Comparison, rows: list[ComparedRow]) -> None:
    terminal.say(f"{comparison.head} against {comparison.base}: {figures.tally(comparison.verdicts)}")
    for one in comparison.differences:
        terminal.say(f"  {one.fact}: {one.before} → {one.after}")
    if rows:
        several = comparison.several
        titles = ["Verdict", "Benchmark", "Base", "Head", "Unit", "Change", "95% interval"]
        terminal.table(titles, [_cells(row, several) for row in rows])
    for line in (f"{comparison.conclusion}.", *comparison.notes(), comparison.page):
        terminal.say(line)


def _cells(row: ComparedRow, several: bool) -> list[str]:
    name = f"{row.label} on {row.where}" if several else row.label
    numbers = figures.number(row.base), figures.number(row.head), row.unit, figures.percent(row.percent)
    return [row.ruling, name, *numbers, row.remark]
