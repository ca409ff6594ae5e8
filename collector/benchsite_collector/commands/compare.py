"""`benchsite-collector compare`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args

import click

from benchsite.client import ApiError, Client
from benchsite.contract.comparisons import Comparison
from benchsite.contract.lab import Job
from benchsite.contract.queries import LARGEST_ID, JobFilter, Sided, Sides
from benchsite_collector.commands import code_output
from benchsite_collector.commands.options import settings, site_options, storable_name
from benchsite_collector.commands.verdicts import Output, verdict_options
from benchsite_collector.delivery.site import Site
from benchsite_collector.errors import CollectorError, Exit, SettingsError
from benchsite_collector.paired.report import failed_build
from benchsite_collector.source.git import Git, GitError
from benchsite_collector.terminal import Terminal

_EXIT_FOR_STATUS = {
    400: Exit.BAD_SETTINGS,
    401: Exit.SITE_REFUSED,
    403: Exit.SITE_REFUSED,
    404: Exit.CANNOT_MEASURE,
}
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 10


@click.command()
@click.argument("sides", nargs=-1, metavar="[[BASE] HEAD]")
@click.option("--by", type=click.Choice(get_args(Sides)), help="What BASE and HEAD name. Default: run.")
@click.option("--machine", callback=storable_name, help="Only this machine's devices.")
@click.option("--suite", callback=storable_name, help="Only this suite's benchmarks.")
@click.option("--metric", callback=storable_name, help="Only this metric.")
@click.option(
    "--job", type=click.IntRange(1, LARGEST_ID), metavar="ID", help="Compare what this job measured."
)
@click.option(
    "--wait",
    type=click.IntRange(0),
    metavar="SECONDS",
    help="Wait this long for the job, or for HEAD's jobs.",
)
@verdict_options
@site_options
@click.pass_obj
def compare(
    terminal: Terminal,
    /,
    sides: tuple[str, ...],
    by: Sides | None,
    machine: str | None,
    suite: str | None,
    metric: str | None,
    job: int | None,
    wait: int | None,
    **given: Any,
) -> Exit:
    """Compare results on the site, and exit with 6 if anything got worse or began to fail.

    Without BASE, it is the nearest measured ancestor. Without either, HEAD is the commit checked out here.
    With --by commit, a tag will do for a hash.
    """
    output, config = Output.taken_from(given), settings(**given)
    if job and (sides or by or machine):
        raise SettingsError("--job says what to compare, so it takes no sides, --by or --machine")
    site, query = Site.from_config(config, uploading=False), None if job else _query(sides, by, machine)
    if query and wait is not None and query["by"] != "commit":
        raise SettingsError("--wait is for commits and for --job")
    try:
        with site.client(config.retry_for) as client:
            jobs = []
            if job:
                jobs = _ended(lambda: [client.job(job)], wait or 0, terminal)
            elif query and wait is not None:
                jobs = _ended(lambda: _newest_jobs(client, query), wait, terminal)
            comparison = _failed_build(jobs) or client.compare(
                **_only(query or _sides_of(jobs[0]), suite, metric)
            )
            diffs = (
                code_output.diffs(comparison.results, code_output.from_site(client)) if output.diff else []
            )
    except ApiError as error:
        terminal.error(str(error))
        if error.status == 404 and not _has_project(site):
            return Exit.SITE_REFUSED
        return _EXIT_FOR_STATUS.get(error.status, Exit.STILL_QUEUED)
    return output.conclude(comparison, terminal, diffs)


def _has_project(site: Site) -> bool:
    """Tells a wrong URL or project from a comparison that has no runs, as both get a 404."""
    try:
        with site.client(0) as client:
            client.thresholds()
    except ApiError as error:
        return error.status != 404
    return True


def _query(sides: tuple[str, ...], by: Sides | None, machine: str | None) -> Sided:
    if len(sides) > 2 or not all(side and side.isprintable() for side in sides):
        raise SettingsError("give HEAD, or BASE and HEAD, or neither")
    query = {"machine": machine} if machine else {}
    if sides:
        return cast(
            Sided, query | dict(zip(("head", "base"), reversed(sides), strict=False)) | {"by": by or "run"}
        )
    try:
        commit = Git(Path.cwd()).resolve("HEAD") if by in (None, "commit") else None
    except GitError:
        commit = None
    if not commit:
        raise SettingsError("name what to compare, or run this in a git checkout without --by")
    return cast(Sided, query | {"by": "commit", "head": commit})


def _only(query: Sided, suite: str | None, metric: str | None) -> Sided:
    return cast(
        Sided, {**query, **{name: one for name, one in (("suite", suite), ("metric", metric)) if one}}
    )


def _newest_jobs(client: Client, query: Sided) -> list[Job]:
    """Each machine's newest job for the head, leaving out reruns and bisections."""
    wanted: JobFilter = {"revision": query["head"], "machine": query.get("machine", "")}
    own = [job for job in client.jobs(**wanted) if job.investigation is None]
    return list({job.machine: job for job in reversed(own)}.values())


def _ended(jobs: Callable[[], list[Job]], seconds: float, terminal: Terminal) -> list[Job]:
    """Waits until the jobs have ended. Raises if time runs out, or if one could not be done."""
    deadline, pause, last_said = time.monotonic() + seconds, _SHORTEST_PAUSE, ""
    while True:
        found = jobs()
        waiting = ", ".join(_state(job) for job in found if job.state in ("queued", "running"))
        if not waiting:
            break
        if time.monotonic() >= deadline:
            raise CollectorError(f"{waiting} after {seconds:g} s. Give a longer --wait", Exit.STILL_QUEUED)
        if waiting != last_said:
            terminal.note(f"Waiting: {waiting}")
        last_said, pause = waiting, min(1.5 * pause, _LONGEST_PAUSE)
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
    if undone := next((job for job in found if job.state in ("failed", "cancelled")), None):
        raise CollectorError(f"{_state(undone)}: {undone.message} {undone.page}")
    return found


def _state(job: Job) -> str:
    return f"job {job.id} on {job.machine} {'has' if job.state == 'failed' else 'is'} {job.state}"


def _failed_build(jobs: list[Job]) -> Comparison | None:
    if not (job := next((job for job in jobs if job.state == "build_failed"), None)):
        return None
    comparison = failed_build(("its base", (job.revision or "")[:10]), f"see job {job.id}", of_base=False)
    comparison.page = job.page
    return comparison


def _sides_of(job: Job) -> Sided:
    if job.pairing:
        return {"by": "pairing", "head": job.pairing}
    if job.revision:
        return {"by": "commit", "head": job.revision, "machine": job.machine}
    raise CollectorError(f"job {job.id} measured no commit and no pair of sides, so compare its runs by id")
