"""The regressions and failures that began or ended between two releases."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

from django.conf import settings
from django.db.models import F, Prefetch, Q

from benchsite.comparisons.sides.pairs import Pair, RunRef, refs
from benchsite.contract.queries import ChangeFilter
from benchsite.contract.releases import ReleaseAlert, ReleaseQuery
from benchsite.projects.models import Project
from benchsite.regressions.alerts import queries, search, titles
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.models import Run
from benchsite.results.trend import Trend
from benchsite.storage import bulk, fast_reads

_CHANGES = Change.objects.filter(
    search.IS_SHOWN, withdrawn=False, alert__isnull=False, kind__in=(Kind.REGRESSION, Kind.FAILURE)
).exclude(Q(alert__status=Alert.Status.WITHDRAWN) | Q(alert__triage=Alert.Triage.NOISE))


class Tally(NamedTuple):
    """How many of an alert's changes began or ended between the sides, and how many hold at the head."""

    alert: int
    changes: int
    remaining: int


class _Past(NamedTuple):
    """All that one side comes after: its branch up to its run, and the default branch up to the fork."""

    last: RunRef
    default_branch: int | None
    fork: int | None

    def holds(self, run: RunRef | None) -> bool:
        if run is None or run > self.last:
            return False
        inherited = self.fork is not None and run.branch == self.default_branch and run.position <= self.fork
        return inherited or run.branch == self.last.branch


def between(project: Project, pairs: Sequence[Pair], params: ReleaseQuery) -> tuple[list[Tally], list[Tally]]:
    """The alerts that were opened and those that were fixed after the bases and up to the heads, by rank."""
    pasts = _pasts(project, pairs)
    changes = _CHANGES.filter(
        series__testbed__in=list(pasts),
        first_bad__position__lte=max(head.last.position for _, head in pasts.values()),
        **{f"series__{name}": params.get(name) for name in ("suite", "metric") if name in params},
    )
    earliest = min(min(past.last.position, past.fork or past.last.position) for past, _ in pasts.values())
    touched = changes.filter(Q(first_bad__position__gte=earliest) | Q(recovered_by__position__gte=earliest))
    ranked = changes.filter(alert__in=touched.values("alert")).order_by("-alert__rank", "alert_id")
    leads = Q(id=F("alert__primary_change")) | Q(id=F("alert__title_change"))
    rows = list(
        fast_reads.raw_rows(
            ranked.annotate(leads=leads).values_list("alert", "leads", "first_bad", "recovered_by")
        )
    )
    ids = bulk.among({run for _, _, *ends in rows for run in ends if run})
    runs = {run.id: run for run in refs(Run.objects.filter(id__in=ids))} if rows else {}

    opened, fixed, remaining, new = Counter[int](), Counter[int](), Counter[int](), Counter[int]()
    unfixed = set()
    # The series of one alert mostly begin and end in the same runs.
    for (alert, is_leading, first_bad, recovered_by), series in Counter(rows).items():
        began, ended = runs[first_bad], runs.get(recovered_by)
        base, head = pasts[began.testbed]
        is_new, holds = (
            head.holds(began) and not base.holds(began),
            head.holds(began) and not head.holds(ended),
        )
        opened[alert] += series * is_new
        fixed[alert] += series * (head.holds(ended) and not base.holds(ended))
        remaining[alert] += series * holds
        new[alert] += series * (is_new and holds)
        if is_leading and holds:
            unfixed.add(alert)
    return (
        [Tally(alert, count, new[alert]) for alert, count in opened.items() if count],
        # An alert is not fixed because a few of its series have recovered, or all but the main one.
        [
            Tally(one, count + remaining[one], remaining[one])
            for one, count in fixed.items()
            if count > remaining[one] and one not in unfixed
        ],
    )


def _pasts(project: Project, pairs: Sequence[Pair]) -> dict[int, tuple[_Past, _Past]]:
    ends = {pair.head.main[0].testbed: (max(pair.base.main), max(pair.head.main)) for pair in pairs}
    used = {run.branch for both in ends.values() for run in both}
    branches = project.branches.filter(Q(id__in=used) | Q(name=project.default_branch))
    default = next((one.id for one in branches if one.name == project.default_branch), None)
    forks = {one.id: Trend.of(one).fork for one in branches}
    return {
        testbed: (_Past(base, default, forks[base.branch]), _Past(head, default, forks[head.branch]))
        for testbed, (base, head) in ends.items()
    }


def described(project: Project, params: ReleaseQuery, *lists: Sequence[Tally]) -> list[list[ReleaseAlert]]:
    """The lists' entries. In a narrowed report, each has the title of its changes that match."""
    title_changes = Prefetch("title_change", Change.objects.select_related("series"))
    counted = project.alerts.annotate(benchmark_count=search.benchmark_count(search.shown_changes()))
    listed = counted.filter(id__in=[one.alert for own in lists for one in own]).prefetch_related(
        title_changes
    )
    alerts: dict[int, Alert] = {one.id: one for one in listed}
    if alerts and (found := search.match(project, cast(ChangeFilter, params))):
        alerts |= {one.id: one for one in queries.as_matched(search.narrowed(listed, found))}

    def entry(tally: Tally) -> ReleaseAlert:
        alert = alerts[tally.alert]
        page = settings.BASE_URL + alert.get_absolute_url()
        return ReleaseAlert(
            alert.id, alert.kind, alert.state, titles.headline(alert), tally.changes, tally.remaining, page
        )

    return [[entry(tally) for tally in own if tally.alert in alerts] for own in lists]
