"""Turning the search of `stats.bisection` into jobs, and its outcome into words."""

from collections import Counter
from dataclasses import replace
from statistics import median

from benchsite.lab.investigations import evidence
from benchsite.lab.investigations.evidence import BisectedRuns, Conclusion, JobResult, NextJob, span
from benchsite.lab.models import Investigation
from benchsite.regressions.attribution.reasoning import COMMIT_CLEARED
from benchsite.regressions.models import Change
from benchsite.results.models import Commit, Run
from benchsite.results.setups import differences
from benchsite.results.trend import analysable_runs
from benchsite.stats.bisection import Found, NoStep, Probe, next_move

_MOST_NAMED = 3
# No other commit can stand in for an end.
_TRIES_OF_AN_END = 2
# In steps, from the earlier level.
_OVERSHOOT = 2.5


def next_step(investigation: Investigation, taken: list[JobResult]) -> NextJob | Conclusion:
    commits = span(investigation.good, investigation.bad)
    if not commits or investigation.bad.dropped:
        return Conclusion("The commits are no longer on the branch.", conclusive=False)
    step = _try_the_known_culprit(investigation, commits, taken) or _search(investigation, commits, taken)
    if isinstance(step, NextJob) and len(taken) >= investigation.project.bisect_budget:
        return Conclusion(f"The budget of {len(taken)} jobs was spent first.", conclusive=False)
    return step


def _try_the_known_culprit(
    investigation: Investigation, commits: list[Commit], taken: list[JobResult]
) -> NextJob | Conclusion | None:
    """Tests in two jobs whether the commit found for another change of the alert explains this one."""
    change = investigation.change
    others = Change.objects.filter(alert=change.alert_id, withdrawn=False, bisected=True).exclude(
        id=change.id
    )
    known = others.exclude(bisected_bad=None).order_by("id").first()
    if known is None or change.bisected or any(not one.job.all_benchmarks for one in taken):
        return None
    found = span(known.last_good, known.first_bad)
    if not found or found[0] not in commits or found[-1] not in commits:
        return None
    outcome = _check_siblings(change, found[0], found[-1], taken)
    if isinstance(outcome, NextJob):
        return outcome
    shares_it = any(one.change_id == change.id for one in outcome)
    return Conclusion(known.finding, True, found[1:], outcome) if shares_it else None


def _search(
    investigation: Investigation, commits: list[Commit], taken: list[JobResult]
) -> NextJob | Conclusion:
    own = evidence.on_the_present_setup([one for one in taken if one.job.run_as is None])
    numbers, last = {one.hash: at for at, one in enumerate(commits)}, len(commits) - 1
    placed = [(numbers[one.job.revision], one) for one in own if one.job.revision in numbers]
    history = [(at, one.value) for at, one in placed if one.value is not None]
    failures = Counter(at for at, one in placed if one.value is None)
    for name, end in (("last good", 0), ("first bad", last)):
        if failures[end] >= _TRIES_OF_AN_END:
            why = evidence.why_not(next(one for at, one in placed if at == end and one.value is None))
            return Conclusion(f"The {name} commit {why}.", conclusive=False)

    unmeasurable = failures.keys() - {0, last} - {at for at, _ in history}
    move = next_move(evidence.step_of(investigation), last, history, unmeasurable)
    if isinstance(move, Probe):
        return NextJob(commits[move.commit])
    measured = [(at, one.run) for at, one in placed if one.run and one.value is not None]
    if isinstance(move, NoStep):
        if not move.both_bad:
            return Conclusion("The change does not show any more, at either end.", conclusive=False)
        cleared = Conclusion(
            COMMIT_CLEARED, bisected=[BisectedRuns(investigation.change_id, dict(measured)[0], None)]
        )
        return _check_on_old_driver(investigation, cleared, commits[-1], taken)

    change, good, bad = investigation.change, commits[move.good], commits[move.bad]
    others = _check_siblings(change, good, bad, own) if sibling_changes(change) else []
    if isinstance(others, NextJob):
        return others
    if len(taken) < investigation.project.bisect_budget and (
        check := _check_side_by_side(investigation, good, bad)
    ):
        return check
    finding = BisectedRuns(change.id, dict(measured)[move.good], dict(reversed(measured))[move.bad])
    suspects = commits[move.good + 1 : move.bad + 1]
    text = _named(suspects) + _overshoot(investigation, move, history)
    return _check_on_old_driver(
        investigation, Conclusion(text, True, suspects, [*others, finding]), bad, taken
    )


def _check_side_by_side(
    investigation: Investigation, good: Commit, bad: Commit
) -> NextJob | Conclusion | None:
    """The job that measures the two commits in turn, and then a conclusion if they do not make the step."""
    found = evidence.in_turn(investigation, good, bad)
    if found is None or isinstance(found, NextJob):
        return found
    text = f"The search led to {bad}, but side by side it shows {found.words}. No commit is blamed."
    return Conclusion(text, conclusive=False) if found.rules_it_out else None


def _check_siblings(
    change: Change, good: Commit, bad: Commit, taken: list[JobResult]
) -> NextJob | list[BisectedRuns]:
    """The next job that measures all the alert's benchmarks on one side, or then those that moved."""
    runs = {one.job.revision: one.run for one in taken if one.job.all_benchmarks}
    for commit in (good, bad):
        if commit.hash not in runs:
            return NextJob(commit, all_benchmarks=True)
    old, new = runs[good.hash], runs[bad.hash]
    changes = [change, *(one for one in sibling_changes(change) if not one.bisected)]
    return evidence.moved_between(changes, old, new) if old and new else []


def _overshoot(investigation: Investigation, found: Found, history: list[tuple[int, float]]) -> str:
    bad, end = (
        median(value for at, value in history if at == place) for place in (found.bad, max(history)[0])
    )
    good = median(value for at, value in history if at == found.good)
    if end != good and (bad - good) / (end - good) > _OVERSHOOT:
        return " Later commits undo much of its effect, so one of them may be at fault for what is left."
    return ""


def sibling_changes(change: Change) -> list[Change]:
    """The other changes of its alert on its testbed."""
    others = Change.objects.filter(alert=change.alert_id, withdrawn=False, branch=change.branch_id)
    others = others.filter(series__testbed=change.series.testbed_id).exclude(series=change.series_id)
    return list(others.select_related("series"))


def _named(suspects: list[Commit]) -> str:
    if len(suspects) == 1:
        subject = f" “{suspects[0].subject}”" if suspects[0].subject else ""
        return f"Bisection found the commit: {suspects[0]}{subject}."
    listed = (
        ", ".join(map(str, suspects)) if len(suspects) <= _MOST_NAMED else f"{suspects[0]} to {suspects[-1]}"
    )
    return f"Bisection narrowed it to {len(suspects)} commits, {listed}. Only the last can be measured."


def _check_on_old_driver(
    investigation: Investigation, conclusion: Conclusion, bad: Commit, taken: list[JobResult]
) -> NextJob | Conclusion:
    """The job that measures the bad commit on the old driver, or then the conclusion with its result."""
    old = investigation.good.setup.driver_version
    if (variant := _variant_with_the_old_driver(investigation)) is None:
        return conclusion
    on_old_driver = [one for one in taken if one.job.run_as is not None]
    values = [
        one.value
        for one in on_old_driver
        if one.value is not None and one.run and one.run.setup.driver_version == old
    ]
    if len(values) < len(on_old_driver):
        return conclusion
    shows = evidence.step_of(investigation).has_happened(values)
    if shows is None:
        return NextJob(bad, run_as=variant)
    if conclusion.commits:
        remark = (
            "It shows on driver {} too." if shows else "It takes the new driver too: on {} it does not show."
        )
    else:
        remark = (
            "It shows on driver {} too, so look at the machine."
            if shows
            else "On driver {} it does not show."
        )
    return replace(conclusion, text=f"{conclusion.text} {remark.format(old)}")


def _driver_changed(good: Run, bad: Run) -> bool:
    return any(one.suspect == "driver" for one in differences(good, bad))


def _variant_with_the_old_driver(investigation: Investigation) -> str | None:
    if not _driver_changed(investigation.good, investigation.bad):
        return None
    own = investigation.change.series.testbed
    for other in own.device.testbeds.filter(driver=own.driver).exclude(id=own.id).order_by("id"):
        versions = analysable_runs().filter(testbed=other).values_list("setup__driver_version", flat=True)
        if versions.order_by("-started_at").first() == investigation.good.setup.driver_version:
            return other.variant
    return None
