"""Turning the evidence about a pair into judged rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import comb
from typing import NamedTuple

import msgspec
import numpy as np

from benchsite.comparisons.sides.pairs import Likeness, Pair, RunRef
from benchsite.comparisons.verdicts.evidence import SeriesRef, SideEvidence, gather
from benchsite.comparisons.verdicts.results import FAILED, Results, first
from benchsite.comparisons.verdicts.side_by_side import Candidates, Match, with_paired_rows
from benchsite.contract.comparisons import ComparedRow
from benchsite.projects.models import Project
from benchsite.regressions.rules import Rules
from benchsite.results.models import Run, Testbed
from benchsite.runs import units
from benchsite.stats.comparison.sides import Side, middle_values
from benchsite.stats.comparison.verdicts import RISK, compare_sides
from benchsite.stats.types import Flags, Floats
from benchsite.storage import bulk

_DOUBTS = {
    "chance": "too few runs to rule out chance among this many benchmarks",
    "outliers": "outliers this large are common here, so measure it again",
    "neighbours": "one side's run differs from the runs around it, and may be an outlier",
    "successor": "the branch's next run differs from the base in the same way",
}

# One spell of failures was a fault and its fix. This many show a benchmark that fails now and then.
_FLAKY_SPELLS = 2
_RUNS = Run.objects.select_related("testbed__device__machine", "setup", "commit").defer(
    "telemetry", "testbed__device__properties"
)
# The base's evidence and the head's, each with the runs that it draws on.
_Sides = tuple[tuple[SideEvidence, list[RunRef]], tuple[SideEvidence, list[RunRef]]]


class Surroundings(NamedTuple):
    """The trend around each side, with a row for each label and a column for each run."""

    labels: list[str]
    base: Floats
    head: Floats
    own: tuple[Floats, Floats]
    """The runs that stand for the base, and those for the head."""


@dataclass(frozen=True)
class Table:
    """A pair's rows, in no order, and the runs that they came from, oldest first."""

    rows: list[ComparedRow]
    base: list[Run]
    head: list[Run]
    main_base: Run | None
    main_head: Run | None
    guessed: bool
    where: str
    """The testbed, with the run's own card, since a pool's device is named after its newest."""
    sources: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The ids of the base's run and the head's that stand for each row, by its label."""
    surroundings: Surroundings | None = None

    def narrowed(self, suite: str | None, metric: str | None) -> "Table":
        """With only the rows of that suite and metric. None allows any."""
        rows = [row for row in self.rows if suite in (None, row.suite) and metric in (None, row.metric)]
        return replace(self, rows=rows)


def _where(run: Run) -> str:
    testbed, device = run.testbed, run.testbed.device
    return Testbed.title(device.machine.name, run.setup.model or str(device), testbed.driver, testbed.variant)


def _wheres(runs: Sequence[RunRef]) -> dict[int, str]:
    """`_where` of each run, without the cost of five models for each."""
    if not runs:
        return {}
    device = "testbed__device__"
    parts = f"{device}machine__name", "testbed__driver", "testbed__variant"
    cards = "setup__model", f"{device}model", f"{device}key"
    rows = Run.objects.filter(id__in=bulk.among(run.id for run in runs)).values_list("id", *parts, *cards)
    return {
        run_id: Testbed.title(machine, next(filter(None, names), ""), driver, variant)
        for run_id, machine, driver, variant, *names in rows
    }


def judge(
    project: Project,
    pairs: Sequence[Pair],
    likeness: Likeness,
    *,
    together: bool = True,
    absent_rows: bool = False,
) -> list[Table]:
    """One table for each pair. Judged `together`, they share the risk of a false regression.

    The table of a pair without a head is empty, unless `absent_rows` asks for what its base has measured.
    """
    rules = Rules(project)
    shares = max(sum(bool(pair.base.main and pair.head.main) for pair in pairs), 1) if together else 1
    candidates = Candidates([pair for pair in pairs if absent_rows or pair.head.main], likeness)
    absent = _wheres([pair.base.main[0] for pair in pairs if not (absent_rows or pair.head.main)])
    gathered = _gathered(project, pairs, likeness, absent_rows)
    used = {run.id for sides in gathered.values() for _, runs in sides for run in runs}
    runs = {run.id: run for run in _RUNS.filter(id__in=bulk.among(used))}

    def table_of(number: int, pair: Pair) -> Table:
        if number not in gathered:
            return Table([], [], [], None, None, pair.guessed, absent[pair.base.main[0].id])
        table = _table(pair, gathered[number], runs, rules, RISK / shares)
        return _with_pairings(table, pair, candidates.of(pair), rules)

    return [table_of(*one) for one in enumerate(pairs)]


def _gathered(
    project: Project, pairs: Sequence[Pair], likeness: Likeness, absent_rows: bool
) -> dict[int, _Sides]:
    """The evidence of each pair that gets rows, by its place among the pairs."""
    found, results = {}, None
    for number, pair in enumerate(pairs):
        if absent_rows or pair.head.main:
            base, head = gather(project, pair, likeness, results := Results(results))
            found[number] = (base, _used(base, pair.base.main)), (head, _used(head, pair.head.main))
    return found


def _with_pairings(table: Table, pair: Pair, matches: Sequence[Match], rules: Rules) -> Table:
    if not matches:
        return table
    runs = Run.objects.in_bulk([run.id for match in matches for run in (match.base, match.head)])
    rows, sources = with_paired_rows(table.rows, matches, pair, rules, table.where)
    return replace(
        table,
        rows=rows,
        sources=table.sources | sources,
        base=list(dict.fromkeys([*table.base, *(runs[match.base.id] for match in matches)])),
        head=list(dict.fromkeys([*table.head, *(runs[match.head.id] for match in matches)])),
    )


def _table(pair: Pair, sides: _Sides, runs: dict[int, Run], rules: Rules, risk: float) -> Table:
    (base, in_base), (head, in_head) = sides
    rows = [_row(old, new) for old, new in zip(base.series, head.series, strict=True)]
    table = Table(
        rows=rows,
        base=[runs[run.id] for run in sorted(in_base)],
        head=[runs[run.id] for run in sorted(in_head)],
        main_base=runs[in_base[0].id] if in_base else None,
        main_head=runs[in_head[0].id] if in_head else None,
        guessed=pair.guessed,
        where=_where(runs[(in_head or in_base)[0].id]),
        surroundings=Surroundings(
            [row.label for row in rows],
            base.recent.values,
            head.recent.values,
            (base.numbers.values, head.numbers.values),
        ),
    )
    if not table.rows:
        return table
    factors = _fill_in_values(table.rows, base, head)
    _judge_numbers(table.rows, base, head, factors, rules, risk)
    _judge_failures(table.rows, base, head)
    table.sources.update(_sources(table.rows, base, head))
    where, sources = table.where, first(base.picked.numbers).tolist()
    main_commit = table.main_base.commit_id if table.main_base else None
    may_stand_in = table.main_base is not None and pair.base.most > len(pair.base.main)
    for row, source, old, new in zip(table.rows, sources, base.passed, head.passed, strict=True):
        row.where, row.guessed = where, pair.guessed
        row.regressed &= not row.muted and not pair.guessed
        if row.percent is not None:
            origin = runs[base.picked.grid.runs[source].id]
            if may_stand_in and origin.commit_id != main_commit:
                _remark(row, f"against {origin.commit or origin}")
            if old.version and new.version and old.version != new.version:
                _remark(row, "the benchmark's own version differs")
    return table


def _sources(rows: list[ComparedRow], base: SideEvidence, head: SideEvidence) -> dict[str, tuple[int, int]]:
    """The first run that gives each row's base a number, and the first in which its head passed or failed."""
    failed = np.array([row.verdict == "failed" for row in rows])
    tried = head.picked.tried & (head.picked.grid.failed == failed[:, None])
    old_runs, new_runs = ([run.id for run in side.picked.grid.runs] for side in (base, head))
    return {
        row.label: (old_runs[old], new_runs[new])
        for row, old, new in zip(
            rows, first(base.picked.numbers).tolist(), first(tried).tolist(), strict=True
        )
        if old >= 0 <= new
    }


def _used(side: SideEvidence, main: list[RunRef]) -> list[RunRef]:
    """The runs that any row draws on, with the side's main ones first."""
    picked = side.picked
    columns = np.flatnonzero(((picked.tried & picked.grid.failed) | picked.numbers).any(axis=0))
    used = [picked.grid.runs[column] for column in columns.tolist()]
    return sorted(used, key=lambda run: run not in main) or main[:1]


def _remark(row: ComparedRow, text: str) -> None:
    row.message = "; ".join(filter(None, (row.message, text)))


def _row(old: SeriesRef | None, new: SeriesRef | None) -> ComparedRow:
    series = old if old and (old.unit or not new or not new.unit) else new
    assert series
    series_id, _, benchmark, metric, label, unit, better, params, suite = series
    names = benchmark, msgspec.json.decode(params), metric, label
    return ComparedRow(*names, unit, better, None, None, series=series_id, suite=(new and new.suite) or suite)


def _fill_in_values(rows: list[ComparedRow], base: SideEvidence, head: SideEvidence) -> Floats:
    """Sets each side's value, or what is missing. Returns the factors for the heads' units, or NaN."""
    factors = np.full(len(rows), np.nan)
    in_base, in_head = (middle_values(side.numbers.values).tolist() for side in (base, head))
    old_tried, new_tried = (side.picked.tried.sum(axis=1).tolist() for side in (base, head))
    for at, (row, old, new, series) in enumerate(zip(rows, in_base, in_head, head.series, strict=True)):
        # NaN is the one value that differs from itself.
        row.base, row.head = old if old == old else None, new if new == new else None
        if not new_tried[at]:
            row.verdict, row.message = "missing", head.messages[at] or "not measured in the head run"
        elif row.base is None:
            failed = ("unsure", "failed in the base run")
            row.verdict, row.message = (
                failed if old_tried[at] else ("missing", "not measured in the base run")
            )
        elif series and row.head is not None:
            try:
                factors[at] = factor = units.factor(series.unit, row.unit)
            except units.UnitError as error:
                row.head, row.message = None, str(error)
            else:
                row.head *= factor
    return factors


def _judge_numbers(
    rows: list[ComparedRow],
    base: SideEvidence,
    head: SideEvidence,
    factors: Floats,
    rules: Rules,
    risk: float,
) -> None:
    thresholds = [rules.threshold(row.benchmark, row.suite, row.metric) for row in rows]
    for row, threshold in zip(rows, thresholds, strict=True):
        row.muted = threshold.muted
    muted, higher = np.array([row.muted for row in rows]), np.array([row.better == "higher" for row in rows])
    least = np.array([threshold.least_effect for threshold in thresholds])
    names = "values", "history", "neighbours", "successor", "quartiles"
    converted = head.numbers._replace(
        **{name: getattr(head.numbers, name) * factors[:, None] for name in names}
    )
    # Muted benchmarks are judged apart, so that their outliers cannot hide a regression in the others.
    for part in (~muted, muted):
        if len(chosen := np.flatnonzero(part & ~np.isnan(factors))):
            old, new = (Side._make(array[chosen] for array in side) for side in (base.numbers, converted))
            outcomes = compare_sides(old, new, higher[chosen], least[chosen], risk)
            for at, outcome in zip(chosen.tolist(), outcomes, strict=True):
                row = rows[at]
                row.percent, row.interval, row.verdict = outcome.percent, outcome.interval, outcome.verdict
                row.regressed = row.verdict == "worse"
                if row.verdict == "unsure":
                    unknown = row.interval is None and row.percent is not None
                    row.message = "its noise is not known yet" if unknown else _DOUBTS.get(outcome.doubt, "")


def may_be_an_outlier(row: ComparedRow) -> bool:
    """Whether the runs around a side contradict the row's change."""
    return row.verdict == "unsure" and _DOUBTS["neighbours"] in row.message


def _judge_failures(rows: list[ComparedRow], base: SideEvidence, head: SideEvidence) -> None:
    failed = head.picked.tried & head.picked.grid.failed
    if not failed.any():
        return
    for at in np.flatnonzero(failed.any(axis=1)).tolist():
        row = rows[at]
        outcomes = [side.picked.grid.failed[at][side.picked.tried[at]] for side in (base, head)]
        before, now = (FailureCount(int(one.sum()), len(one)) for one in outcomes)
        past = base.recent.failed[at][(base.recent.passed | base.recent.failed)[at]]
        flaky = flakiness(outcomes[0]) or flakiness(past)
        is_new = are_new(now, before, flaky)
        all_suspect = not (head.picked.grid.statuses[at][failed[at]] == FAILED).any()
        reason = head.messages[at] or ("its number cannot be true" if all_suspect else "")
        count = f"failed {now}" if now.runs > 1 else ""
        row.message = ": ".join(filter(None, (count, reason)))
        if not is_new and (flaky or before.runs > 1):
            _remark(row, f"the base failed {flaky or before}")
        if is_new or now.failed == now.runs:
            row.verdict, row.regressed = "failed", is_new


class FailureCount(NamedTuple):
    failed: int
    runs: int

    def __str__(self) -> str:
        return f"{self.failed} of {self.runs}"


def flakiness(failed: Flags) -> FailureCount | None:
    """The failures among results in the order measured, if they came in separate spells."""
    spells = np.count_nonzero(np.diff(failed.astype(np.int8), prepend=0) == 1)
    return FailureCount(int(failed.sum()), len(failed)) if spells >= _FLAKY_SPELLS else None


def are_new(head: FailureCount, base: FailureCount, flaky: FailureCount | None) -> bool:
    """The head fails more often than the base, and more often than the base's flakiness makes likely."""
    if head.failed * max(base.runs, 1) <= base.failed * head.runs:
        return False
    if flaky is None:
        return True
    rate = flaky.failed / flaky.runs
    counts = range(head.failed, head.runs + 1)
    return sum(comb(head.runs, n) * rate**n * (1 - rate) ** (head.runs - n) for n in counts) < RISK
