"""What an investigation's jobs have measured, and what it may do next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import F

from benchsite.lab.models import Investigation, Job
from benchsite.regressions.models import Kind
from benchsite.results.models import Commit, Result, Run
from benchsite.results.setups import same_setup
from benchsite.stats.bisection import Step

# A failure is bisected like any other step, as one from 0 to 1.
FAILING = Step(0, 1, 0)


class Reading(NamedTuple):
    """One finished job. It has no value if the commit did not build, or the benchmark gave no number."""

    job: Job
    run: Run | None
    value: float | None


@dataclass(frozen=True)
class Order:
    """The next job. It measures the clearest series, or if `wide` all that the alert has on that testbed."""

    commit: Commit | None
    wide: bool = False
    run_as: str | None = None


@dataclass(frozen=True)
class Conclusion:
    """`good` and `bad` are the runs around the `commits`. `good` alone is a run that clears the commit."""

    text: str
    conclusive: bool = True
    commits: Sequence[Commit] = field(default_factory=tuple)
    good: Run | None = None
    bad: Run | None = None


def step_of(investigation: Investigation) -> Step:
    return Step(investigation.before, investigation.after, investigation.noise)


def readings(investigation: Investigation) -> list[Reading]:
    """Oldest first."""
    change = investigation.change
    results = Result.objects.filter(series=change.series_id, run__invalid=False)
    results = results.filter(run__jobs__investigation=investigation).annotate(job=F("run__jobs"))
    found = {}
    for result in results.select_related("run__setup", "run__commit"):
        failing = {Result.Status.OK.value: 0.0, Result.Status.FAILED.value: 1.0}.get(result.status)
        number = result.value if result.status == Result.Status.OK else None
        found[result.job] = result.run, failing if change.kind == Kind.FAILURE else number
    jobs = investigation.jobs.exclude(state__in=Job.UNFINISHED).defer("log").order_by("id")
    return [Reading(job, *found.get(job.id, (None, None))) for job in jobs]


def on_the_present_setup(taken: list[Reading]) -> list[Reading]:
    """Without those from before an upgrade in mid-search.

    If the first two, which are of the ends, differ in their setup, then that comes of the commit.
    """
    runs = [one.run for one in taken if one.run]
    if len(runs) < 2 or not same_setup(runs[0], runs[1]):
        return taken
    return [one for one in taken if one.run is None or same_setup(one.run, runs[-1])]


def values_by_revision(taken: list[Reading]) -> dict[str | None, list[float]]:
    values = defaultdict(list)
    for one in taken:
        if one.value is not None:
            values[one.job.revision].append(one.value)
    return values


def why_not(reading: Reading) -> str:
    """For one that has no value."""
    if reading.job.state == Job.State.BUILD_FAILED:
        return "does not build"
    message = reading.job.message.partition("\n")[0]
    return f"could not be measured ({message})" if message else "gave no result"
