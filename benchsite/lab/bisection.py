"""Turning the search of `stats.bisection` into jobs, and its outcome into words."""

from dataclasses import replace

from benchsite.lab import evidence
from benchsite.lab.evidence import Conclusion, Order, Reading
from benchsite.lab.models import Investigation
from benchsite.regressions.models import Change
from benchsite.results.commits import commits_between
from benchsite.results.models import Commit, Run
from benchsite.results.setups import differences
from benchsite.results.trend import analysable_runs
from benchsite.stats.bisection import NoStep, Probe, next_move

MOST_COMMITS = 5000
_MOST_NAMED = 3


def span(good: Run, bad: Run) -> list[Commit]:
    """The good commit and all up to the bad one. Empty if the site does not know what lies between."""
    between = commits_between(good.commit, bad.commit, MOST_COMMITS)
    return [good.commit, *between] if good.commit and between else []


def plausible_ends(change: Change) -> tuple[Run, Run]:
    """A faint step may lie some runs off where it seems to."""
    wide = change.earliest_good, change.latest_bad
    return wide if span(*wide) else (change.last_good, change.first_bad)


def plausible_span(change: Change) -> list[Commit]:
    return span(change.earliest_good, change.latest_bad) or span(change.last_good, change.first_bad)


def next_step(investigation: Investigation, taken: list[Reading]) -> Order | Conclusion:
    commits = span(investigation.good, investigation.bad)
    if not commits or investigation.bad.dropped:
        return Conclusion("The commits are no longer on the branch.", conclusive=False)
    step = _search(investigation, commits, taken)
    if isinstance(step, Order) and len(taken) >= investigation.project.bisect_budget:
        return Conclusion(f"The budget of {len(taken)} jobs was spent first.", conclusive=False)
    return step


def _search(investigation: Investigation, commits: list[Commit], taken: list[Reading]) -> Order | Conclusion:
    own = evidence.on_the_present_setup([one for one in taken if one.job.run_as is None])
    values, numbers = evidence.values_by_revision(own), {one.hash: at for at, one in enumerate(commits)}
    failed = {one.job.revision: one for one in own if one.job.revision not in values}
    for name, end in (("last good", commits[0]), ("first bad", commits[-1])):
        if end.hash in failed:
            return Conclusion(f"The {name} commit {evidence.why_not(failed[end.hash])}.", conclusive=False)

    move = next_move(
        evidence.step_of(investigation),
        len(commits) - 1,
        {at: values[name] for name, at in numbers.items() if name in values},
        {at for name, at in numbers.items() if name in failed},
    )
    if isinstance(move, Probe):
        return Order(commits[move.commit])
    newest = {one.job.revision: one.run for one in own if one.value is not None}
    if isinstance(move, NoStep):
        if not move.both_bad:
            return Conclusion("The change does not show any more, at either end.", conclusive=False)
        text = "The last good commit now shows the change too, which clears the commit."
        return _crossed(investigation, Conclusion(text, good=newest[commits[0].hash]), commits[-1], taken)

    good, bad = commits[move.good], commits[move.bad]
    if order := _look_at_the_others(investigation, (good, bad), own):
        return order
    suspects = commits[move.good + 1 : move.bad + 1]
    first_bad = next(one.run for one in own if one.job.revision == bad.hash and one.value is not None)
    found = Conclusion(_named(suspects), True, suspects, newest[good.hash], first_bad)
    return _crossed(investigation, found, bad, taken)


def _look_at_the_others(
    investigation: Investigation, sides: tuple[Commit, Commit], taken: list[Reading]
) -> Order | None:
    """The alert's other benchmarks may have another culprit. If so, these runs split them off."""
    if not companions(investigation.change):
        return None
    done = {one.job.revision for one in taken if one.job.wide}
    return next((Order(commit, wide=True) for commit in sides if commit.hash not in done), None)


def companions(change: Change) -> list[Change]:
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


def _crossed(
    investigation: Investigation, conclusion: Conclusion, bad: Commit, taken: list[Reading]
) -> Order | Conclusion:
    """The good commit has run on the new driver. If the old one is at hand, the bad one runs on that."""
    old = investigation.good.setup.driver_version
    if (variant := _variant_with_the_old_driver(investigation)) is None:
        return conclusion
    crossed = [one for one in taken if one.job.run_as is not None]
    values = [
        one.value
        for one in crossed
        if one.value is not None and one.run and one.run.setup.driver_version == old
    ]
    if len(values) < len(crossed):
        return conclusion
    shows = evidence.step_of(investigation).has_happened(values)
    if shows is None:
        return Order(bad, run_as=variant)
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


def driver_changed(good: Run, bad: Run) -> bool:
    return any(one.suspect == "driver" for one in differences(good, bad))


def _variant_with_the_old_driver(investigation: Investigation) -> str | None:
    if not driver_changed(investigation.good, investigation.bad):
        return None
    own = investigation.change.series.testbed
    for other in own.device.testbeds.filter(driver=own.driver).exclude(id=own.id).order_by("id"):
        versions = analysable_runs().filter(testbed=other).values_list("setup__driver_version", flat=True)
        if versions.order_by("-started_at").first() == investigation.good.setup.driver_version:
            return other.variant
    return None
