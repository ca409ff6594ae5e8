"""Telling the site that the trend could not be measured, or that a pull request does not build."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from benchsite.client.connection import ApiError, Connection
from benchsite.contract.lab import FailedAttempt
from benchsite_collector.config import Config
from benchsite_collector.delivery.site import Site
from benchsite_collector.errors import BuildError, CollectorError, Exit, NoMatchError
from benchsite_collector.source import revision
from benchsite_collector.terminal import Terminal


def report(config: Config, attempt: FailedAttempt) -> None:
    """Sends the report at once or not at all, as a spooled one would be stale when it arrived."""
    site = Site.from_config(config)
    with closing(Connection(site.root, site.token, 0)) as connection, suppress(ApiError):
        connection.call("POST", "failed-attempts/", FailedAttempt, body=attempt)


@contextmanager
def reported(config: Config, wanted: revision.Wanted, purpose: str) -> Iterator[None]:
    """Reports an error that ends the block. A mistake in the flags is the user's to see."""
    try:
        yield
    except CollectorError as error:
        own_fault = error.exit_code != Exit.CANNOT_MEASURE or isinstance(error, NoMatchError)
        if (
            isinstance(error, BuildError)
            if wanted.pull_request is not None
            else purpose == "trend" and not own_fault
        ):
            report_attempt(config, wanted, error)
        raise


def report_attempt(config: Config, wanted: revision.Wanted, error: CollectorError) -> None:
    cause: Literal["build", "setup"] = "build" if isinstance(error, BuildError) else "setup"
    report(
        config, FailedAttempt(config.machine_name, cause, *_attempted(config, wanted), wanted.pull_request)
    )


def _attempted(config: Config, wanted: revision.Wanted) -> tuple[str | None, str | None]:
    """The branch and the commit."""
    if repository := config.repository:
        clone, branch = revision.clone_of(repository), wanted.branch or repository.branch
        return branch, clone.resolve(wanted.commit) if wanted.commit else clone.branch_head(branch)
    with revision.prepared(wanted, None, Terminal(quiet=True)) as here:
        return (here.commit.branch, here.commit.hash) if here.commit else (wanted.branch, None)
