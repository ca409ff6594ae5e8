"""Loading a bounded stretch of one testbed's trend, so that analysis costs the same at any age."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from django.db.models import F, Q, QuerySet
from django.db.models import Window as Over
from django.db.models.functions import Coalesce, RowNumber
from numpy.typing import NDArray

from benchsite import stats
from benchsite.regressions.detection import pools
from benchsite.results import trend as trends
from benchsite.results.models import Result, Run, Series, Setup, Testbed
from benchsite.results.setups import hardware, same_setup
from benchsite.storage import bulk, fast_reads

# Runs loaded on either side of those to analyse, and the most that those may span in one window.
CONTEXT = 200
CORE = 300
# At a window's edge the detector lacks context, so stored changes this many points from it are left alone.
GUARD_BEFORE = 60
GUARD_AFTER = 100
# A series with less context than this, such as a weekly one on a busy testbed, gets more of its own.
_ENOUGH_CONTEXT = 160
# A reply takes six times the memory of its rows while it is read, and PostgreSQL sends none over 1 GB.
_ROWS_AT_ONCE = 400_000

_ROW = np.dtype([("series", "i8"), ("run", "i8"), ("status", "i2"), ("value", "f8"), ("version", "i8")])
Rows = NDArray[np.void]
_OK = Result.Status.OK.value
# A number that cannot be true is a wrong answer, like any other failure.
FAILING = (Result.Status.FAILED.value, Result.Status.SUSPECT.value)


@dataclass(frozen=True)
class SeriesHistory:
    """One series' points in trend order. A slot is an index into the window's runs."""

    series: Series
    slots: NDArray[np.intp]
    statuses: NDArray[np.int16]
    values: NDArray[np.float64]
    versions: NDArray[np.int64]
    beside: NDArray[np.bool_]
    """Old commits measured on a later setup, or with a later version of the benchmark."""
    more_before: bool
    more_after: bool

    @property
    def failed(self) -> NDArray[np.bool_]:
        failed: NDArray[np.bool_] = (self.statuses == FAILING[0]) | (self.statuses == FAILING[1])
        return failed

    def as_input(self, at: NDArray[np.intp]) -> stats.Series:
        """Those points as the detector takes them, without a copy if they are all."""
        chosen = at if len(at) < len(self.slots) else slice(None)
        return stats.Series(
            self.slots[chosen], self.values[chosen], self.series.better == Series.Better.HIGHER
        )

    def sparkline(self, at: NDArray[np.intp]) -> bytes:
        """Those points packed like samples, with NaN for each that did not pass."""
        return np.where(self.statuses[at] == _OK, self.values[at], np.nan).astype("<f8").tobytes()


@dataclass(frozen=True)
class Window:
    """A stretch of a testbed's trend. Runs off their setup are evidence only. It settles `core`."""

    testbed: Testbed
    trend: trends.Trend
    runs: list[Run]
    histories: list[SeriesHistory]
    core: set[int]
    superseded: set[int]
    at_head: bool
    pool: pools.Pool
    groups: NDArray[np.intp]
    """The hardware group of each run, or -1 for a late run on a model that the pool lacks."""


def load(testbed: Testbed, trend: trends.Trend, requested: Collection[Run]) -> Window:
    """The window around the earliest of the runs to analyse, which need not be on the trend any more."""
    candidates = trend.candidates().filter(testbed=testbed).defer("telemetry").select_related("commit")
    first = min(requested, key=lambda run: run.place)
    behind = candidates.filter(trends.earlier_than(first)).order_by(*trends.NEWEST_FIRST)
    ahead = candidates.filter(trends.not_earlier_than(first)).order_by(*trends.OLDEST_FIRST)
    before, after = list(behind[:CONTEXT])[::-1], list(ahead[: CORE + CONTEXT])
    more_before, more_after = len(before) == CONTEXT, len(after) == CORE + CONTEXT
    core = {run.id for run in requested if not more_after or run.place < after[CORE].place}

    superseded = trends.superseded(before + after)
    runs = [run for run in before + after if run.id not in superseded]
    rows = _rows_of_runs(runs, testbed.series.count())
    in_core = Result.objects.filter(run__in=core).values_list("series").distinct()
    touched = {series for (series,) in fast_reads.raw_rows(in_core)}
    whole_before: set[int] = set()
    whole_after: set[int] = set()
    if more_before:
        outside = trends.earlier_than(before[0])
        rows, whole_before = _extend(rows, touched, before, candidates.filter(outside), backwards=True)
    if more_after:
        outside = trends.not_earlier_than(runs[-1]) & ~Q(id=runs[-1].id)
        rows, whole_after = _extend(rows, touched, after[CORE:], candidates.filter(outside), backwards=False)
    if further := set(np.unique(rows["run"]).tolist()) - {run.id for run in runs}:
        runs = sorted(chain(runs, candidates.filter(id__in=bulk.among(further))), key=lambda run: run.place)
    pool, groups = _judge_setups(runs)

    series = testbed.series.filter(id__in=bulk.among(touched.union(np.unique(rows["series"]).tolist())))
    off_setup = np.array([run.off_setup for run in runs], dtype=bool)
    any_late = bool(trends.measured_out_of_their_time(runs, alike=lambda *_: False))
    histories = []
    for one, (slots, statuses, values, versions) in _by_series(
        rows, runs, series.defer("params").order_by("case", "id")
    ):
        beside = off_setup[slots] | (any_late and _rewritten_since(runs, slots, versions))
        cuts = more_before and one.id not in whole_before, more_after and one.id not in whole_after
        histories.append(SeriesHistory(one, slots, statuses, values, versions, beside, *cuts))
    return Window(testbed, trend, runs, histories, core, superseded, not more_after, pool, groups)


def _rows(results: QuerySet[Result]) -> Rows:
    query = results.values_list("series", "run", "status", Coalesce("value", 0.0), Coalesce("version", 0))
    return fast_reads.numbers(query, _ROW)


def _rows_of_runs(runs: list[Run], series_count: int) -> Rows:
    step = max(_ROWS_AT_ONCE // max(series_count, 1), 1)
    batches = (bulk.among(run.id for run in runs[at : at + step]) for at in range(0, len(runs), step))
    return np.concatenate(
        [np.empty(0, _ROW), *(_rows(Result.objects.filter(run__in=ids)) for ids in batches)]
    )


def _extend(
    rows: Rows, touched: set[int], context: list[Run], outside: QuerySet[Run], backwards: bool
) -> tuple[Rows, set[int]]:
    """Add further points of the sparse series, and say which of them now have all that there are."""
    near = rows["series"][np.isin(rows["run"], [run.id for run in context])]
    ids, counts = np.unique(near, return_counts=True)
    sparse = touched - set(ids[counts >= _ENOUGH_CONTEXT].tolist())
    if not sparse:
        return rows, set()
    order = [F(f"run__{field}").desc() if backwards else F(f"run__{field}") for field in trends.OLDEST_FIRST]
    more = _rows(
        Result.objects.filter(series__in=bulk.among(sparse), run__in=outside.values("id"))
        .alias(nearness=Over(RowNumber(), partition_by="series", order_by=order))
        .filter(nearness__lte=CONTEXT)
    )
    ids, counts = np.unique(more["series"], return_counts=True)
    return np.concatenate([rows, more]), sparse - set(ids[counts == CONTEXT].tolist())


def _judge_setups(runs: list[Run]) -> tuple[pools.Pool, NDArray[np.intp]]:
    """Put each run in a hardware group, and set `off_setup` by its neighbours in that group."""
    setups = Setup.objects.filter(id__in={run.setup_id for run in runs}).in_bulk()
    for run in runs:
        run.setup = setups[run.setup_id]
    models = {setup.id: hardware(setup) for setup in setups.values()}
    # Old commits that are measured on today's card would look like two cards taking turns.
    late = trends.measured_out_of_their_time(runs, alike=lambda *_: False)
    timely = [run for run in runs if run.id not in late]
    pool = pools.find([models[run.setup_id] for run in timely], [run.host for run in timely])
    group_of = {setup_id: pool.group_of(model) if pool.mixed else 0 for setup_id, model in models.items()}
    on_setup: set[int] = set()
    for group in range(pool.size):
        own = [run for run in runs if group_of[run.setup_id] == group]
        on_setup |= {run.id for run in own} - trends.measured_out_of_their_time(own, same_setup)
    for run in runs:
        run.off_setup = run.id not in on_setup
    groups = [-1 if (found := group_of[run.setup_id]) is None else found for run in runs]
    return pool, np.array(groups, dtype=np.intp)


def _rewritten_since(
    runs: list[Run], slots: NDArray[np.intp], versions: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which of a series' points are late ones with another version of the benchmark than their neighbours."""
    if len(np.unique(versions)) < 2:
        return np.zeros(len(slots), dtype=bool)
    own = [runs[slot] for slot in slots.tolist()]
    version = {run.id: known for run, known in zip(own, versions.tolist(), strict=True)}
    mismatched = trends.measured_out_of_their_time(
        own, alike=lambda one, other: len({version[one.id], version[other.id]} - {0}) < 2
    )
    return np.array([run.id in mismatched for run in own], dtype=bool)


_Columns = tuple[NDArray[np.intp], NDArray[np.int16], NDArray[np.float64], NDArray[np.int64]]


def _by_series(rows: Rows, runs: list[Run], series: Iterable[Series]) -> Iterable[tuple[Series, _Columns]]:
    run_ids = np.array([run.id for run in runs], dtype=np.int64)
    by_id = np.argsort(run_ids)
    slots = by_id[np.searchsorted(run_ids, rows["run"], sorter=by_id)]
    order = np.argsort(rows["series"].astype(np.int64) * len(runs) + slots)
    slots = slots[order]
    owners, statuses, values, versions = (
        rows[name][order] for name in ("series", "status", "value", "version")
    )
    for one in series:
        # With bounds of a wider type, numpy would convert all the owners for each series.
        own = slice(*owners.searchsorted(np.array([one.id, one.id + 1], owners.dtype)))
        yield one, (slots[own], statuses[own], values[own], versions[own])
