"""Finding alerts and their changes by words, device or suite, and ranking alerts by what was found."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import product
from typing import NamedTuple, cast

from django.db.models import (
    Case,
    Count,
    Exists,
    Expression,
    F,
    Max,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Abs, Coalesce, Least, Ln, NullIf, Round, Sqrt

from benchsite.contract.queries import ChangeFilter, SeriesFilter, TestbedFilter
from benchsite.projects.models import Project
from benchsite.projects.names import public_name
from benchsite.regressions.alerts.events import CERTAIN
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.commits import hashes
from benchsite.results.models import Run, Series
from benchsite.results.search import MOST_WORDS, containing, find_series
from benchsite.storage import bulk

# A change that rests on one run counts only while its whole alert is provisional.
IS_SHOWN = ~Q(basis=Change.Basis.ONE_POINT) | Q(alert__status=Alert.Status.PROVISIONAL)
_NUMBER = re.compile(r"#?([0-9]{1,9})")
_EXACT = ChangeFilter.__optional_keys__ - {"q"}
_TEXTS = ("title", "finding", "bug_url", "note")
_DRIVERS = ("last_good__setup__driver_version", "first_bad__setup__driver_version")
# `Change.size` in SQL.
_SIZE = Coalesce(100.0 * Abs(F("after") - F("before")) / NullIf(Abs("before"), 0.0), 100.0)


class Match(NamedTuple):
    """The conditions that a filter puts on changes, and on alerts that have none, such as silences."""

    changes: Q
    alerts: Q


def shown_changes() -> QuerySet[Change]:
    """`Alert.shown_changes` of the outer query's alert."""
    return Change.objects.filter(IS_SHOWN, alert=OuterRef("id"), withdrawn=False)


def match(project: Project, params: ChangeFilter) -> Match | None:
    """What the filter selects, or None if it is empty. Each word must fit the alert or the series."""
    changes, alerts = Q(), Q()
    if exact := cast(SeriesFilter, {name: value for name, value in params.items() if name in _EXACT}):
        series = find_series(project, exact)
        changes = Q(series__in=bulk.among(series.values_list("id", flat=True)))
        alerts = _silences(project, exact, series)
    for word in params.get("q", "").split()[:MOST_WORDS]:
        named = bulk.among(_alerts_named(project, word))
        found = find_series(project, {"q": word}).values_list("id", flat=True)
        changes &= Q(alert__in=named) | Q(series__in=bulk.among(found))
        alerts &= Q(id__in=named)
    return Match(changes, alerts) if changes else None


def number_in(words: str) -> int | None:
    """The alert's number, if that is all that the words say."""
    found = _NUMBER.fullmatch(words.strip())
    return int(found[1]) if found else None


def _silences(project: Project, params: SeriesFilter, series: QuerySet[Series]) -> Q:
    """The silences about the series, or about their machines if the filter names no benchmarks."""
    silences = project.alerts.filter(kind=Kind.SILENCE).values_list(
        "id", "machine__name", "devices", "benchmarks"
    )
    if not silences:
        return Q(pk__in=[])
    rows = set(series.values_list("testbed__device__machine__name", "benchmark").distinct())
    machines, by_place = {machine for machine, _ in rows}, params.keys() <= TestbedFilter.__optional_keys__
    if params.keys() == {"machine"}:
        # It may have an agent and no run yet.
        machines = {params["machine"]}

    def fits(names: set[str], benchmarks: list[str]) -> bool:
        if benchmarks and not by_place:
            return not rows.isdisjoint(product(names, benchmarks))
        return by_place and not machines.isdisjoint(names)

    return Q(
        id__in=bulk.among(
            one for one, machine, names, missing in silences if fits({machine, *names}, missing)
        )
    )


def assignees(project: Project) -> dict[str, str]:
    """Each assignee with their public name. Outsiders search only by that, or they could guess the rest."""
    names = project.alerts.exclude(assignee="").values_list("assignee", flat=True).distinct()
    return {name: public_name(name) for name in names}


def _alerts_named(project: Project, word: str) -> set[int]:
    """The ids of the alerts that have the word as their number, or in their texts, drivers or commits."""
    named = Q(*(containing(field, word) for field in (*_TEXTS, "machine__name")), _connector=Q.OR)
    named |= (
        Q(*((f"{field}__startswith", word) for field in _DRIVERS), _connector=Q.OR) if "." in word else Q()
    )
    wanted = public_name(word).casefold()
    named |= Q(assignee__in=[one for one, shown in assignees(project).items() if wanted in shown.casefold()])
    named |= Q(id=number) if (number := number_in(word)) else Q()
    found = project.alerts.filter(named).values_list("id", "merged_into")
    return {survivor or own for own, survivor in found} | _alerts_spanning(project, word)


def _alerts_spanning(project: Project, word: str) -> set[int]:
    """The ids of the alerts whose range of commits has one with the word as its hash or in its subject."""
    by_hash = [commit.id for commit in hashes.named(project, word)]
    commits = project.commits.filter(Q(id__in=by_hash) | containing("subject", word))
    if not (positions := dict(commits.values_list("id", "position"))):
        return set()
    # A commit that was measured only on other branches or as a proposal merely falls into the same time.
    runs = Run.objects.filter(commit__in=bulk.among(positions))
    measured = list(runs.values_list("commit", "branch", "pull_request", "dropped").distinct())
    unmeasured = sorted(positions[one] for one in positions.keys() - {row[0] for row in measured})
    by_branch = defaultdict(list)
    for commit_id, branch_id, pull_request, dropped in sorted(measured, key=lambda row: positions[row[0]]):
        if pull_request is None and not dropped:
            by_branch[branch_id].append(positions[commit_id])

    ranges = project.alerts.exclude(first_bad__commit=None).exclude(last_good=None)
    ends = "last_good__commit", "first_bad__commit", "last_good__position", "first_bad__position"
    return {
        alert_id
        for alert_id, branch_id, good, bad, start, end in ranges.values_list("id", "first_bad__branch", *ends)
        if good in by_hash
        or bad in positions
        or any(
            bisect_right(own, start) < bisect_right(own, end) for own in (unmeasured, by_branch[branch_id])
        )
    }


def narrowed(alerts: QuerySet[Alert], found: Match) -> QuerySet[Alert]:
    """The alerts that match, each with the rank, title and count of benchmarks of its matching changes."""
    changes = shown_changes().filter(found.changes)
    is_own_title = Case(When(alert__title_change=F("id"), then=0), default=1)
    is_fixed = Case(When(recovered_by=None, then=0), default=1)
    titles = changes.order_by(is_own_title, is_fixed, _SIZE.desc(), "id").values("id")[:1]
    return alerts.filter(Exists(changes) | found.alerts).annotate(
        matched_rank=Coalesce(_rank(changes.filter(recovered_by=None)), _rank(changes), "rank"),
        matched_title_id=Subquery(titles),
        benchmark_count=benchmark_count(changes),
    )


def benchmark_count(changes: QuerySet[Change]) -> Subquery:
    return _total(changes, Count("series__benchmark", distinct=True))


def _rank(changes: QuerySet[Change]) -> Subquery:
    """`Group.rank` in SQL."""
    certain, score = Value(float(CERTAIN)), Least("score", Value(float(CERTAIN)))
    certainty = Case(
        When(alert__status=Alert.Status.PROVISIONAL, then=0.25),
        default=Least(Sqrt(Sum(score * score)) / certain, 1.0),
    )
    return _total(changes, Round(Ln(1.0 + Max(_SIZE)) * (1.0 + Ln(Count("id")) / 2.0) * certainty, 2))


def _total(changes: QuerySet[Change], aggregate: Expression) -> Subquery:
    return Subquery(changes.values("alert").annotate(total=aggregate).values("total"))
