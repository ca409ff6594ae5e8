"""Reading the results of many runs as a grid, and picking those that stand for a side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from benchsite.comparisons.sides.pairs import MOST_RUNS, RunRef, Selection
from benchsite.results.models import Result
from benchsite.stats.types import Flags, Floats, Ints
from benchsite.storage import bulk, fast_reads

OK, FAILED, SKIPPED, SUSPECT = (status.value for status in Result.Status)
ABSENT = -1
_ROW = np.dtype([("run", "i8"), ("series", "i8"), ("status", "i2"), ("value", "f8")])
_RESULTS = Result.objects.values_list("run", "series", "status", Coalesce("value", 0.0))


class _Block(NamedTuple):
    """What one query gave, by sorted ids. A last row and column stand for the ids that it lacks."""

    series: Ints
    runs: Ints
    statuses: NDArray[np.int8]
    values: Floats

    @classmethod
    def of(cls, rows: fast_reads.Rows) -> "_Block":
        series, runs = _distinct(rows["series"]), _distinct(rows["run"])
        statuses = np.full((len(series) + 1, len(runs) + 1), ABSENT, np.int8)
        values = np.full(statuses.shape, np.nan)
        at = np.searchsorted(series, rows["series"]) * statuses.shape[1] + np.searchsorted(runs, rows["run"])
        statuses.put(at, rows["status"])
        values.put(at, np.where(rows["status"] == OK, rows["value"], np.nan))
        return cls(series, runs, statuses, values)

    def part(self, runs: Collection[int], series: Collection[int] | None) -> "_Block":
        """With only those of the runs and series that it has. None stands for all series."""
        columns = np.isin(self.runs, list(runs))
        rows = np.ones(len(self.series), bool) if series is None else np.isin(self.series, list(series))
        cells = np.ix_(np.append(rows, True), np.append(columns, True))
        return _Block(self.series[rows], self.runs[columns], self.statuses[cells], self.values[cells])


class Results:
    """The statuses and values that have been read so far for one table.

    `earlier` is another table's, whose runs need not be queried again. A testbed's tables share most of them.
    """

    def __init__(self, earlier: "Results | None" = None) -> None:
        self._blocks: list[_Block] = []
        self._whole_runs: list[_Block] = earlier._whole_runs if earlier else []

    def read(self, runs: Collection[int], series: Collection[int] | None = None) -> None:
        if series is not None and not series:
            return
        unread = set(runs)
        for block in self._whole_runs:
            if known := unread.intersection(block.runs.tolist()):
                unread -= known
                if len((part := block.part(known, series)).series):
                    self._blocks.append(part)
        if not unread:
            return
        found = _RESULTS.filter(run__in=bulk.among(unread))
        if series is not None:
            found = found.filter(series__in=bulk.among(series))
        if len(rows := fast_reads.numbers(found, _ROW)):
            self._blocks.append(block := _Block.of(rows))
            self._whole_runs += [block] if series is None else []

    def series_in(self, runs: Sequence[RunRef]) -> set[int]:
        found: set[int] = set()
        for block in self._blocks:
            statuses = block.statuses[:-1, _places([run.id for run in runs], block.runs)]
            found.update(block.series[(statuses != ABSENT).any(axis=1)].tolist())
        return found

    def grid(self, series: Ints, runs: Sequence[RunRef]) -> "Grid":
        """A row for each series, where 0 stands for none, and a column for each run."""
        statuses = np.full((len(series), len(runs)), ABSENT, np.int8)
        values = np.full(statuses.shape, np.nan)
        for block in self._blocks if runs else ():
            rows, columns = _places(series, block.series), _places([run.id for run in runs], block.runs)
            own = block.statuses[:, columns][rows]
            np.copyto(statuses, own, where=own != ABSENT)
            np.copyto(values, block.values[:, columns][rows], where=own != ABSENT)
        return Grid(list(runs), statuses, values)


def _distinct(ids: Ints) -> Ints:
    ordered = np.sort(ids)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def _places(ids: Ints | list[int], ordered: Ints) -> Ints:
    """The index of each id among the ordered ones, or -1."""
    places = np.minimum(np.searchsorted(ordered, ids), len(ordered) - 1)
    return np.where(ordered[places] == ids, places, -1)


@dataclass(frozen=True)
class Grid:
    """Results by series and run. `values` is NaN for all that did not pass."""

    runs: list[RunRef]
    statuses: NDArray[np.int8]
    values: Floats

    @property
    def passed(self) -> Flags:
        passed: Flags = self.statuses == OK
        return passed

    @property
    def failed(self) -> Flags:
        """Which results failed or are suspect."""
        failed: Flags = (self.statuses == FAILED) | (self.statuses == SUSPECT)
        return failed


def first(mask: Flags) -> Ints:
    """The first true column of each row, or -1."""
    if not mask.shape[1]:
        return np.full(len(mask), -1)
    found: Ints = np.where(mask.any(axis=1), mask.argmax(axis=1), -1)
    return found


def last(mask: Flags) -> Ints:
    """The last true column of each row, or -1."""
    found: Ints = np.where(mask, np.arange(mask.shape[1]), -1).max(axis=1, initial=-1)
    return found


def packed(values: Floats, width: int) -> Floats:
    """The last numbers of each row without the gaps between them, padded with NaN in front."""
    padded = np.hstack([np.full((len(values), 1), np.nan), values])
    known = ~np.isnan(padded)
    width = min(width, max(int(known.sum(axis=1).max(initial=0)), 1))
    return np.take_along_axis(padded, np.argsort(known, axis=1, kind="stable")[:, -width:], axis=1)


@dataclass(frozen=True)
class Picked:
    """Which of a side's results stand for each series."""

    grid: Grid
    tried: Flags
    """Those that passed or failed, in the first group that has any."""
    numbers: Flags
    """Those whose median is the side's value."""

    @property
    def values(self) -> Floats:
        return packed(np.where(self.numbers, self.grid.values, np.nan), MOST_RUNS)


def group_of_each_run(selection: Selection) -> Ints:
    return np.repeat(np.arange(len(selection.groups)), [len(group) for group in selection.groups])


def measured_by_group(selection: Selection, grid: Grid) -> Flags:
    groups, tried = group_of_each_run(selection), grid.passed | grid.failed
    return np.column_stack([tried[:, groups == one].any(axis=1) for one in range(len(selection.groups))])


def pick(selection: Selection, grid: Grid, *, fall_back: bool, group: Ints | None = None) -> Picked:
    """Picks each series' results from the first group that has it, or with `fall_back` has a number for it.

    `group` names the group that each series must use.
    """
    groups = group_of_each_run(selection)

    def in_first_group(mask: Flags, most: int) -> Flags:
        chosen = np.append(groups, -1)[first(mask)] if group is None else group
        own = mask & (groups == chosen[:, None])
        kept: Flags = own & (own.cumsum(axis=1) <= most)
        return kept

    tried = in_first_group(grid.passed | grid.failed, MOST_RUNS)
    return Picked(
        grid, tried, in_first_group(grid.passed if fall_back else grid.passed & tried, selection.most)
    )
