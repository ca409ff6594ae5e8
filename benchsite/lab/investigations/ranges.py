"""The commits among which a change's culprit is sought."""

from benchsite.lab.investigations.evidence import step_now
from benchsite.regressions.models import Change
from benchsite.results import trend
from benchsite.results.commits.graph import commits_between
from benchsite.results.models import Commit, Result, Run

MOST_COMMITS = 5000
# Each doubling of the range costs a job or two. An end on the wrong side of the step costs the answer.
_MARGIN_RUNS = 5


def span(good: Run, bad: Run) -> list[Commit]:
    """The good commit and all up to the bad one. Empty if the site does not know what lies between."""
    between = commits_between(good.commit, bad.commit, MOST_COMMITS)
    return [good.commit, *between] if good.commit and between else []


def plausible_span(change: Change) -> list[Commit]:
    """A faint step may lie some runs off where it seems to."""
    return span(change.earliest_good, change.latest_bad) or span(change.last_good, change.first_bad)


def ends_to_search(change: Change) -> tuple[Run, Run] | None:
    plausible = change.earliest_good, change.latest_bad
    choices = [plausible, (change.last_good, change.first_bad)]
    if not step_now(change).is_clear:
        choices.insert(0, _with_a_margin(change))
    return next((ends for ends in choices if span(*ends)), None)


def _with_a_margin(change: Change) -> tuple[Run, Run]:
    """It stops short of the series' other changes."""
    good, bad, own_trend = change.earliest_good, change.latest_bad, trend.Trend.of(change.branch)
    runs = own_trend.runs().filter(results__series=change.series_id, results__status=Result.Status.OK)
    for other in change.series.changes.filter(withdrawn=False).exclude(id=change.id):
        if other.first_bad.place < change.first_bad.place:
            runs = runs.filter(position__gte=other.latest_bad.position)
        else:
            runs = runs.filter(position__lte=other.earliest_good.position)
    earlier = runs.filter(position__lt=good.position).order_by(*trend.NEWEST_FIRST)[:_MARGIN_RUNS]
    later = runs.filter(position__gt=bad.position).order_by(*trend.OLDEST_FIRST)[:_MARGIN_RUNS]
    return [good, *earlier][-1], [bad, *later][-1]
