"""Replies as they are shown to a visitor who may not read logs and commands."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from benchsite.contract.lab import Job, JobDetail
from benchsite.contract.results import RunDetail, RunResult

J = TypeVar("J", bound=Job)

# The collector records the variables that it put before an external command as "env of TITLE".
_PART_OF_A_COMMAND = "env of "


def public_result(result: RunResult) -> RunResult:
    return replace(result, command="", log="")


def public_environment(facts: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in facts.items() if not name.startswith(_PART_OF_A_COMMAND)}


def public_run(run: RunDetail) -> RunDetail:
    results = list(map(public_result, run.results))
    return replace(run, results=results, environment=public_environment(run.environment))


def public_job(job: J) -> J:
    """A job's message is left out with its log, because it can quote whatever git or a build printed."""
    return replace(job, message="", log="") if isinstance(job, JobDetail) else replace(job, message="")
