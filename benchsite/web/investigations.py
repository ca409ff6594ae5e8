"""An alert's reruns and bisections, laid out commit by commit."""

from collections import defaultdict
from typing import NamedTuple

from benchsite.lab.investigations import evidence, lifecycle, planning
from benchsite.lab.investigations.evidence import JobResult
from benchsite.lab.models import Investigation, Job
from benchsite.regressions.models import Alert
from benchsite.results.models import Commit

MOST_SHOWN = 3


class Row(NamedTuple):
    """One measured commit. `skipped` counts those before it that did not need measuring."""

    commit: Commit | None
    variant: str | None
    verdict: str
    job_results: list[JobResult]
    skipped: int
    at_fault: bool


class Inquiry(NamedTuple):
    investigation: Investigation
    rows: list[Row]
    job_count: int
    current: Job | None
    pairings: list[str]


def inquiries(alert: Alert) -> list[Inquiry]:
    shown = lifecycle.of_alert(alert).select_related(
        "project", "change__series", "good__commit", "bad__commit"
    )
    return list(map(_inquiry, shown[:MOST_SHOWN]))


def offered(alert: Alert) -> dict[str, bool]:
    """Which kinds the lab could start now."""
    if lifecycle.of_alert(alert).filter(state=Investigation.State.RUNNING).exists():
        return {}
    if (change := lifecycle.subject(alert, planning.present_agents(alert.project))) is None:
        return {}
    return {"confirm": True, "bisect": bool(evidence.plausible_span(change))}


def _inquiry(investigation: Investigation) -> Inquiry:
    taken = [one for one in evidence.job_results(investigation) if one.job.state != Job.State.CANCELLED]
    by_place = defaultdict(list)
    for job_result in taken:
        by_place[job_result.job.revision, job_result.job.run_as].append(job_result)
    commits = investigation.project.commits.filter(hash__in={one.job.revision for one in taken})
    by_hash = {commit.hash: commit for commit in commits}
    whole = evidence.span(investigation.good, investigation.bad) if investigation.kind == "bisect" else []
    numbers = {commit.hash: number for number, commit in enumerate(whole)}
    at_fault, step = set(investigation.commits.all()), evidence.step_of(investigation)
    rows, last = [], 0
    for revision, variant in sorted(by_place, key=lambda place: numbers.get(place[0] or "", 0)):
        job_results, commit = by_place[revision, variant], by_hash.get(revision or "")
        values = [one.value for one in job_results if one.value is not None]
        verdict = ("bad" if step.shows_in(values) else "good") if values else "skipped"
        number = numbers.get(revision or "", 0)
        rows.append(Row(commit, variant, verdict, job_results, max(number - last - 1, 0), commit in at_fault))
        last = number
    jobs = list(investigation.jobs.exclude(state=Job.State.CANCELLED).defer("log").order_by("id"))
    pairings = [job.pairing for job in jobs if job.against is not None and not job.unfinished]
    current = next((job for job in jobs if job.unfinished), None)
    return Inquiry(investigation, rows, len(taken) + len(pairings), current, list(filter(None, pairings)))
