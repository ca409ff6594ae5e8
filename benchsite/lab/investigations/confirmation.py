"""A rerun of both sides of a step. The runs join the trend, and the analysis draws its own conclusions."""

from benchsite.lab.investigations.evidence import (
    BisectedRuns,
    Conclusion,
    JobResult,
    NextJob,
    span,
    step_of,
    why_not,
)
from benchsite.lab.models import Investigation
from benchsite.regressions.attribution.reasoning import COMMIT_CLEARED


def next_step(investigation: Investigation, taken: list[JobResult]) -> NextJob | Conclusion:
    # The good side is first. A second bad point confirms an alert, which must not blame the commit unheard.
    commits = list(dict.fromkeys([investigation.good.commit, investigation.bad.commit]))
    if commits[-1] is None or commits[0] is None:
        commits = commits[-1:]
    if len(taken) < len(commits):
        return NextJob(commits[len(taken)], all_benchmarks=True)

    step, suspect = step_of(investigation), taken[len(commits) - 1]
    if suspect.value is None:
        return Conclusion(f"The suspect {why_not(suspect)}.", conclusive=False)
    if not step.shows_in([suspect.value]):
        return Conclusion("The change did not show again.")
    if len(commits) == 1:
        return Conclusion("The change showed again.")
    good = taken[-1] if len(taken) > 2 else taken[0]
    if good.value is None:
        return Conclusion(f"The change showed again. The last good commit {why_not(good)}.")
    if not step.shows_in([good.value]):
        return _still_good(investigation, good, was_doubted=len(taken) > 2)
    if len(taken) == 2:
        return NextJob(commits[0], all_benchmarks=True)
    return Conclusion(COMMIT_CLEARED)


def _still_good(investigation: Investigation, good: JobResult, was_doubted: bool) -> Conclusion:
    """Concludes that the good commit is good, with a finding if people may have heard otherwise."""
    commits = span(investigation.good, investigation.bad)[1:]
    if was_doubted and len(commits) == 1 and good.run:
        text = f"The last good commit was slow only once, so the commit is at fault after all: {commits[0]}."
        return Conclusion(
            text, True, commits, [BisectedRuns(investigation.change_id, good.run, investigation.bad)]
        )
    return Conclusion("The change showed again, and the last good commit is still good.")
