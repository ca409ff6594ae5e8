"""A rerun of both sides of a step. The runs join the trend, and the analysis draws its own conclusions."""

from benchsite.lab.evidence import Conclusion, Order, Reading, step_of, why_not
from benchsite.lab.models import Investigation


def next_step(investigation: Investigation, taken: list[Reading]) -> Order | Conclusion:
    # The good side is first. A second bad point confirms an alert, which must not blame the commit unheard.
    commits = list(dict.fromkeys([investigation.good.commit, investigation.bad.commit]))
    if commits[-1] is None or commits[0] is None:
        commits = commits[-1:]
    if len(taken) < len(commits):
        return Order(commits[len(taken)], wide=True)

    *earlier, suspect = taken
    step = step_of(investigation)
    if suspect.value is None:
        return Conclusion(f"The suspect {why_not(suspect)}.", conclusive=False)
    if step.weights([suspect.value])[0] <= 0:
        return Conclusion("The change did not show again.")
    if not earlier:
        return Conclusion("The change showed again.")
    (good,) = earlier
    if good.value is None:
        return Conclusion(f"The change showed again. The last good commit {why_not(good)}.")
    if step.weights([good.value])[0] > 0:
        return Conclusion("The last good commit now shows the change too, which clears the commit.")
    return Conclusion("The change showed again, and the last good commit is still good.")
