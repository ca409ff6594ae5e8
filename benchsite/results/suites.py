"""Keeps `Series.suite` in step with what results state and with the project's patterns."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal

from benchsite import runs
from benchsite.contract import thresholds
from benchsite.projects.models import Project
from benchsite.results.models import Run, Series, SuitePattern, Testbed
from benchsite.storage import bulk, fast_reads
from benchsite.storage.fast_reads import FixedQuery

# Sent with `project_id` and `moves`. What names a suite must follow before the analysis or a channel looks,
# so this cannot be left as pending work.
series_moved = Signal()
_IDENTITY = ("testbed", "case", "benchmark", "metric")
# An experiment or a pull request has no say in which suite a case is in.
_OF_THE_TREND = Run.objects.filter(purpose=Run.Purpose.TREND, pull_request=None)
_BEGUN = FixedQuery(lambda testbed_id: _OF_THE_TREND.filter(testbed=testbed_id).values_list("id"), int)


class Move(NamedTuple):
    """A live series that went from the suite `old` to `new`. An empty name stands for none."""

    testbed_id: int
    case: str
    benchmark: str
    metric: str
    old: str
    new: str
    is_inferred: bool = False
    """The series was never in `old`. Only other testbeds have its case there."""


def patterns_of(project_id: int) -> list[thresholds.SuitePattern]:
    stored = SuitePattern.objects.filter(project=project_id).order_by("suite", "benchmark")
    return [thresholds.SuitePattern(*row) for row in stored.values_list("benchmark", "suite", "id")]


def grouping_of(project_id: int) -> thresholds.Grouping:
    return thresholds.Grouping(patterns_of(project_id))


def state(project_id: int, named: Mapping[int, runs.Result]) -> None:
    """Records the suite that a result names for each series, given by its id."""
    if not named:
        return
    stated = ((result.suite.strip(), series_id) for series_id, result in named.items())
    bulk.update_rows(Series, ["stated_suite"], ["id"], stated)
    _announce(project_id, _apply_patterns(project_id, Series.objects.filter(id__in=bulk.among(named))))


def compare_new(testbed: Testbed) -> None:
    """Counts it as a move if a testbed begins its trend with a case in another suite than the others have.

    Only testbeds of its variant count, since some formats make a variant of each suite. Call it before a run
    of the trend is saved.
    """
    if _BEGUN.exists(testbed.id):
        return
    grouped = Series.objects.filter(testbed__project=testbed.project_id, archived=False).exclude(suite="")
    trending = Testbed.objects.filter(
        Exists(_OF_THE_TREND.filter(testbed=OuterRef("id"))),
        project=testbed.project_id,
        variant=testbed.variant,
    )
    elsewhere = defaultdict(set)
    others = (
        grouped.filter(testbed__in=trending.exclude(id=testbed.id)).values_list("case", "suite").distinct()
    )
    for case, suite in fast_reads.raw_rows(others):
        elsewhere[case].add(suite)
    own = grouped.filter(testbed=testbed).values_list("suite", "case", "benchmark", "metric")
    moves = [
        Move(testbed.id, case, benchmark, metric, old, suite, is_inferred=True)
        for suite, case, benchmark, metric in fast_reads.raw_rows(own)
        if suite not in elsewhere[case]
        for old in sorted(elsewhere[case])
    ]
    _announce(testbed.project_id, moves)


def regroup(project: Project, joined: Mapping[int, str] | None = None) -> None:
    """Applies the patterns to all series. Call it with the project's lock held.

    `joined` gives, by the id of a series, the suite of another that a merge has just made part of it.
    """
    series = Series.objects.filter(testbed__project=project)
    moves = _apply_patterns(project.id, series)
    if joined:
        rows = series.filter(id__in=bulk.among(joined)).values_list("id", "suite", *_IDENTITY)
        moves += [
            Move(testbed_id, case, benchmark, metric, joined[one], suite)
            for one, suite, testbed_id, case, benchmark, metric in rows
            if joined[one] != suite
        ]
    _announce(project.id, moves)


def _apply_patterns(project_id: int, series: QuerySet[Series]) -> list[Move]:
    """Puts the series into their suites, and gives the moves of the live ones."""
    grouping, changed, moves = grouping_of(project_id), [], []
    rows = fast_reads.raw_rows(series.values_list("id", "archived", "stated_suite", "suite", *_IDENTITY))
    for series_id, archived, stated, suite, testbed_id, case, benchmark, metric in rows:
        if (wanted := grouping.suite_of(benchmark, stated)) != suite:
            changed.append((wanted, series_id))
            moves += [] if archived else [Move(testbed_id, case, benchmark, metric, suite, wanted)]
    if changed:
        bulk.update_rows(Series, ["suite"], ["id"], changed)
    return moves


def _announce(project_id: int, moves: list[Move]) -> None:
    if moves:
        series_moved.send(Series, project_id=project_id, moves=moves)
