"""Judging the two sides of a comparison, benchmark by benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
import numpy as np
from django.conf import settings
from django.db.models import Q
from django.urls import reverse

from benchsite import stats
from benchsite.contract import figures
from benchsite.contract.comparisons import VERDICTS, ComparedRow
from benchsite.projects.models import Project
from benchsite.regressions.pairs import Pair
from benchsite.regressions.rules import Rules
from benchsite.results import samples, trend
from benchsite.results.models import Result, Run, Series
from benchsite.runs import limits, units
from benchsite.storage import bulk, columns

# Enough runs to estimate noise to about a sixth, and few enough to be recent.
HISTORY_RUNS = 30
_OK, _FAILED, _SKIPPED, _SUSPECT = (status.value for status in Result.Status)
_PAST = np.dtype([("run", "i4"), ("series", "i4"), ("value", "f8")])


class _Outcome(NamedTuple):
    status: int
    value: float | None
    samples: bytes | None
    message: str | None
    summary: str | None


class _Series(NamedTuple):
    """Thousands of these cost a fraction of as many models."""

    id: int
    case: str
    benchmark: str
    metric: str
    label: str
    unit: str
    better: str
    params: str


class _Side(NamedTuple):
    series: _Series
    outcome: _Outcome
    passes: int
    history: list[float]

    def measurement(self, scale: float = 1.0) -> stats.Measurement:
        assert self.outcome.value is not None
        value = self.outcome.value * scale
        history = self.history if scale == 1 else [n * scale for n in self.history]
        if not self.outcome.samples:
            return stats.Measurement(value, (), history, self.passes)
        drawn: Sequence[float] = samples.unpack(self.outcome.samples)
        drawn = drawn if scale == 1 else [n * scale for n in drawn]
        summary = msgspec.json.decode(self.outcome.summary or "{}")
        count = int(min(max(summary.get(samples.THINNED_FROM, 0), 0), limits.SAMPLES))
        return stats.Measurement(value, drawn, history, self.passes, count)


class _Results:
    """All that some comparisons read, in three queries however many they are."""

    def __init__(self, compared: Iterable[Run], earlier: Iterable[int]) -> None:
        self._outcomes: dict[int, dict[int, _Outcome]] = defaultdict(dict)
        results = Result.objects.filter(run__in=bulk.among({run.id for run in compared}))
        rows = results.values_list(
            "run", "series", "status", "value", "samples", "message__content", "summary"
        )
        for row in bulk.raw_rows(rows):
            self._outcomes[row[0]][row[1]] = _Outcome._make(row[2:])
        measured = {series_id for outcomes in self._outcomes.values() for series_id in outcomes}
        series = Series.objects.filter(id__in=bulk.among(measured)).values_list(*_Series._fields)
        self._series = {row[0]: _Series._make(row) for row in bulk.raw_rows(series)}

        passed = Result.objects.filter(run__in=bulk.among(set(earlier)), status=_OK)
        self._past = columns.numbers(passed.values_list("run", "series", "value"), _PAST)

    def _histories(self, earlier: list[int]) -> dict[int, list[float]]:
        """Each series' values in those runs, in their order."""
        rows = self._past[np.isin(self._past["run"], earlier)]
        by_id = np.argsort(earlier)
        rows = rows[np.lexsort((by_id[np.searchsorted(earlier, rows["run"], sorter=by_id)], rows["series"]))]
        ids, starts = np.unique(rows["series"], return_index=True)
        values, bounds = rows["value"].tolist(), pairwise([*starts.tolist(), len(rows)])
        return {one: values[start:stop] for one, (start, stop) in zip(ids.tolist(), bounds, strict=True)}

    def sides(self, runs: list[Run], earlier: list[int]) -> dict[str, _Side]:
        outcomes = defaultdict(list)
        for run in runs:
            for series_id, outcome in self._outcomes[run.id].items():
                outcomes[series_id].append(outcome)
        past = self._histories(earlier)
        return {
            self._series[series_id].case: _Side(
                self._series[series_id],
                *_typical(listed),
                past.get(series_id, []),
            )
            for series_id, listed in outcomes.items()
        }


def _typical(outcomes: list[_Outcome]) -> tuple[_Outcome, int]:
    """The median of those that passed, and their number. It has failed if half of them did."""
    if len(outcomes) == 1:
        return outcomes[0], 1
    values = [one.value for one in outcomes if one.status == _OK and one.value is not None]
    failed = [one for one in outcomes if one.status == _FAILED]
    if len(failed) >= len(values):
        return (failed or outcomes)[-1], 1
    newest = next(one for one in reversed(outcomes) if one.status == _OK)
    return newest._replace(value=median(values), message=None), len(values)


def compare_pairs(pairs: Sequence[Pair]) -> list[list[ComparedRow]]:
    """For each pair, one row per benchmark, params and metric of either side, in no order."""
    if not pairs:
        return []
    histories = [
        (
            _history(pair.base) if pair.base else [],
            _history(pair.head) if pair.base and pair.head[0].testbed_id != pair.base[0].testbed_id else [],
        )
        for pair in pairs
    ]
    results = _Results(
        (run for pair in pairs for run in pair.base + pair.head),
        (run_id for old, new in histories for run_id in old + new),
    )
    rules = Rules(pairs[0].head[0].project)
    return [
        _judged(
            results.sides(pair.base, old), results.sides(pair.head, new), str(pair.head[0].testbed), rules
        )
        for pair, (old, new) in zip(pairs, histories, strict=True)
    ]


def _judged(bases: dict[str, _Side], heads: dict[str, _Side], where: str, rules: Rules) -> list[ComparedRow]:
    rows, judged, measurements = [], [], []
    for case in bases.keys() | heads.keys():
        old, new = bases.get(case), heads.get(case)
        row, scale = _row(old, new)
        threshold = rules.threshold(row.benchmark)
        row.where, row.muted = where, threshold.muted
        newly_fails = row.verdict == "failed" and not (old and old.outcome.status == _FAILED)
        row.regressed = newly_fails and not row.muted
        rows.append(row)
        if old and new and scale:
            judged.append(row)
            least = threshold.least_effect
            measurements.append((old.measurement(), new.measurement(scale), row.better == "higher", least))
    for row, outcome in zip(judged, stats.compare_many(measurements), strict=True):
        row.percent, row.interval, row.verdict = outcome.percent, outcome.interval, outcome.verdict
        row.regressed = row.verdict == "worse" and not row.muted
    return rows


def comparison_page(project: Project, query: Mapping[str, object]) -> str:
    return f"{settings.BASE_URL}{reverse('compare', args=[project.slug])}?{urlencode(query)}"


def worst_first(row: ComparedRow) -> tuple[object, ...]:
    size = figures.magnitude(row.percent)
    return VERDICTS.index(row.verdict), not row.regressed, -size, row.label, row.where


def verdict_counts(rows: Iterable[ComparedRow]) -> dict[str, int]:
    counts = Counter(row.verdict for row in rows)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def _row(old: _Side | None, new: _Side | None) -> tuple[ComparedRow, float | None]:
    """The row so far, and the factor for the head's unit if there are two numbers to judge."""
    shown = old if old and (old.series.unit or not new or not new.series.unit) else new
    assert shown
    series = shown.series
    row = ComparedRow(
        *(
            series.benchmark,
            msgspec.json.decode(series.params),
            series.metric,
            series.label,
            series.unit,
            series.better,
        ),
        base=old.outcome.value if old else None,
        head=new.outcome.value if new else None,
        series=series.id,
    )
    if new and new.outcome.status == _FAILED:
        row.verdict, row.message = "failed", new.outcome.message or ""
    elif not new or new.outcome.status == _SKIPPED:
        row.verdict, row.message = "missing", (new and new.outcome.message) or "not measured in the head run"
    elif not old or old.outcome.status == _SKIPPED:
        row.verdict, row.message = "missing", "not measured in the base run"
    elif old.outcome.status == _FAILED:
        row.message = "failed in the base run"
    elif _SUSPECT in (old.outcome.status, new.outcome.status):
        row.message = "one of the numbers cannot be true"
    else:
        try:
            scale = units.factor(new.series.unit, series.unit)
        except units.UnitError as error:
            row.head, row.message = None, str(error)
        else:
            row.head = (row.head or 0) * scale
            return row, scale
    return row, None


def _history(side: list[Run]) -> list[int]:
    """The trend's runs up to the side's last. A run beside the trend borrows the default branch's."""
    run, branch = side[-1], side[-1].branch
    if run.only_compared:
        branch = run.project.branches.filter(name=run.project.default_branch).first() or branch
    recent = (
        trend.Trend.of(branch).runs().filter(trend.earlier_than(run) | Q(id=run.id), testbed=run.testbed_id)
    )
    return list(recent.order_by(*trend.NEWEST_FIRST).values_list("id", flat=True)[:HISTORY_RUNS])[::-1]
