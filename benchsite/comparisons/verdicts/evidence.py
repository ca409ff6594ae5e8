"""Gathering all that is known about each benchmark of a pair."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from benchsite.comparisons.sides.pairs import Likeness, Pair, RunRef, Selection
from benchsite.comparisons.verdicts import history
from benchsite.comparisons.verdicts.results import (
    ABSENT,
    Grid,
    Picked,
    Results,
    first,
    measured_by_group,
    pick,
)
from benchsite.projects.models import Project
from benchsite.results import samples
from benchsite.results.models import Result, Series
from benchsite.runs import limits
from benchsite.stats.comparison.sides import Side, sample_quartiles
from benchsite.stats.types import Floats, Ints
from benchsite.storage.fast_reads import FixedQuery


class SeriesRef(NamedTuple):
    """What a comparison needs of a series. Thousands of models would cost far more."""

    id: int
    case: str
    benchmark: str
    metric: str
    label: str
    unit: str
    better: str
    params: str
    suite: str


class Detail(NamedTuple):
    samples: bytes | None
    summary: str | None
    message: str | None
    version: int | None


_NO_DETAIL = Detail(None, None, None, None)
_SERIES = FixedQuery(lambda ids: Series.objects.filter(id__in=ids).values_list(*SeriesRef._fields), list)
# A summary matters only beside samples.
_DETAILED = Result.objects.exclude(samples=None, message=None, version=None).values_list(
    "run", "series", "samples", "summary", "message__content", "version"
)
_DETAILS_OF_RUNS = FixedQuery(lambda runs: _DETAILED.filter(run__in=runs), list)
_DETAILS_OF_SERIES = FixedQuery(lambda runs, ids: _DETAILED.filter(run__in=runs, series__in=ids), list, list)


@dataclass(frozen=True)
class SideEvidence:
    """One side of a table. Each list and array has a row for each benchmark."""

    series: list[SeriesRef | None]
    picked: Picked
    recent: Grid
    """The history that goes with this side."""
    numbers: Side
    passed: list[Detail]
    """Of the first run that gives a number."""
    messages: list[str]
    """Why it failed or was skipped."""


def gather(
    project: Project, pair: Pair, likeness: Likeness, results: Results
) -> tuple[SideEvidence, SideEvidence]:
    """The base's evidence and the head's. `results` must not have read anything yet."""
    likeness.read([*pair.base.runs, *pair.head.runs])
    histories = history.histories(project, pair, likeness)
    near = {run.id for run in (*pair.head.runs, *pair.base.main, *_nearest(pair.base))}
    near |= {run.id for one in histories for run in one.runs}
    results.read(near)
    base_rows, head_rows = _rows(pair, results)

    # A series that the nearest runs lack is sought further back on its own testbed.
    if pair.base.main and pair.head.main and pair.base.main[0].testbed == pair.head.main[0].testbed:
        base_rows = [old or new for old, new in zip(base_rows, head_rows, strict=True)]
    old_ids, new_ids = (
        np.array([one.id if one else 0 for one in side], np.int64) for side in (base_rows, head_rows)
    )
    if further := {run.id for run in pair.base.runs} - near:
        lacking = ~results.grid(old_ids, _nearest(pair.base)).passed.any(axis=1) & (old_ids > 0)
        results.read(further, old_ids[lacking].tolist())

    old_grid, new_grid = results.grid(old_ids, pair.base.runs), results.grid(new_ids, pair.head.runs)
    group = None
    if pair.aligned:
        both = measured_by_group(pair.base, old_grid) & measured_by_group(pair.head, new_grid)
        group = np.maximum(first(both), 0)
    picks = (
        pick(pair.base, old_grid, fall_back=True, group=group),
        pick(pair.head, new_grid, fall_back=False, group=group),
    )
    base, head = (
        _side(pair, *parts, results, likeness)
        for parts in zip((base_rows, head_rows), (old_ids, new_ids), picks, histories, strict=True)
    )
    return base, head


def _nearest(side: Selection) -> list[RunRef]:
    """The runs of the nearest groups, as many as give most series a number."""
    runs: list[RunRef] = []
    for group in side.groups:
        if len(runs) < history.RUNS_AFTER:
            runs += group
    return runs


def _rows(pair: Pair, results: Results) -> tuple[list[SeriesRef | None], list[SeriesRef | None]]:
    """The series of each side for each case that the head measured, or that is expected of it."""
    in_head, in_base = results.series_in(pair.head.runs), results.series_in(pair.base.runs)
    expected_runs = pair.base.main
    if not pair.whole_head and in_head & in_base:
        expected_runs = [run for run in expected_runs if not in_head.isdisjoint(results.series_in([run]))]
    expected = results.series_in(expected_runs)
    series = list(map(SeriesRef._make, sorted(_SERIES.rows(list(in_head | in_base)))))
    # Where a case has an archived series and a live one, the later entry wins.
    head_rows = {one.case: one for one in series if one.id in in_head}
    series.sort(key=lambda one: one.id in in_head)
    base_rows = {one.case: one for one in series if one.id in in_base}
    cases = [
        *head_rows,
        *(case for case, one in base_rows.items() if one.id in expected and case not in head_rows),
    ]
    return [base_rows.get(case) for case in cases], [head_rows.get(case) for case in cases]


def _side(
    pair: Pair,
    series: list[SeriesRef | None],
    ids: Ints,
    picked: Picked,
    around: history.History,
    results: Results,
    likeness: Likeness,
) -> SideEvidence:
    recent, older = history.read_history(around, ids, results)
    grid = picked.grid
    failure = first(picked.tried & grid.failed)
    remark = np.where(picked.tried.any(axis=1), failure, first(grid.statuses != ABSENT))
    passed, remarks = (_details(ids, grid, columns) for columns in (first(picked.numbers), remark))
    quartiles, counts = _samples(passed)
    numbers = Side(
        values=picked.values,
        runs=picked.numbers.sum(axis=1).astype(np.float64),
        history=np.hstack([older, history.without_own_runs(picked, recent)]),
        neighbours=history.neighbours(picked, recent, likeness),
        successor=history.successor(pair, picked, recent, likeness),
        quartiles=quartiles,
        samples=counts,
    )
    return SideEvidence(series, picked, recent, numbers, passed, [one.message or "" for one in remarks])


def _details(series: Ints, grid: Grid, columns: Ints) -> list[Detail]:
    """The samples and message of the result in the given column of each row, or none for -1."""
    run_ids = np.array([*(run.id for run in grid.runs), 0])[columns]
    rows = []
    if (wanted := columns >= 0).any():
        runs = list(set(run_ids[wanted].tolist()))
        rows = (
            _DETAILS_OF_RUNS.rows(runs)
            if wanted.all()
            else _DETAILS_OF_SERIES.rows(runs, series[wanted].tolist())
        )
    if not rows:
        return [_NO_DETAIL] * len(series)
    found = {row[:2]: Detail._make(row[2:]) for row in rows}
    return [found.get(key, _NO_DETAIL) for key in zip(run_ids.tolist(), series.tolist(), strict=True)]


def _samples(details: list[Detail]) -> tuple[Floats, Floats]:
    """The quartiles of each result's samples, and how many there were before retention thinned them."""
    quartiles, counts = np.full((len(details), 2), np.nan), np.ones(len(details))
    for row, detail in enumerate(details):
        if detail.samples:
            drawn = samples.unpack(detail.samples)
            thinned_from = msgspec.json.decode(detail.summary or "{}").get(samples.THINNED_FROM, 0)
            quartiles[row] = sample_quartiles(drawn)
            counts[row] = max(len(drawn), min(thinned_from, limits.SAMPLES))
    return quartiles, counts
