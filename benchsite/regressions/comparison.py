"""Comparing two runs, or a run with the trend at its base."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q

from benchsite import stats
from benchsite.regressions.rules import Rules
from benchsite.results import samples, trend
from benchsite.results.commits import ancestry
from benchsite.results.models import Result, Run, Series
from benchsite.results.setups import same_setup
from benchsite.runs import units
from benchsite.storage import bulk

# Enough runs to estimate noise to about a sixth, and few enough to be recent.
HISTORY_RUNS = 30
VERDICTS = ["failed", "worse", "missing", "unsure", "better", "same"]


@dataclass
class Row:
    benchmark: str
    params: dict[str, str]
    metric: str
    label: str
    unit: str
    better: str
    base: float | None
    head: float | None
    percent: float | None = None
    interval: tuple[float, float] | None = None
    verdict: str = "unsure"
    message: str = ""
    series: int = 0


@dataclass(frozen=True)
class _Side:
    series: Series
    status: int
    value: float | None
    samples: tuple[float, ...]
    message: str
    history: list[float] = field(default_factory=list)

    def measurement(self, scale: float = 1.0) -> stats.Measurement:
        assert self.value is not None
        return stats.Measurement(
            self.value * scale, [n * scale for n in self.samples], [n * scale for n in self.history]
        )


def default_base(head: Run) -> Run | None:
    """The nearest measured ancestor on the same device and variant; without ancestry, the run before."""
    candidates = trend.analysable_runs().exclude(id=head.id).filter(off_setup=False)
    candidates = candidates.filter(
        testbed__device=head.testbed.device_id, testbed__variant=head.testbed.variant
    )
    start = head.pull_request_base_id or (head.commit.parent_id if head.commit else None)
    # An experiment on a measured commit is about something other than the commit.
    if head.commit_id and head.purpose == Run.Purpose.EXPERIMENT and head.pull_request is None:
        start = head.commit_id
    choices = [Q(commit__in=bulk.among(ancestry(start)))] if start else []
    earlier = trend.earlier_than(head)
    if head.pull_request_base and head.pull_request_base.time:
        earlier = Q(position__lte=head.pull_request_base.position)
    choices += [earlier & Q(branch=head.branch_id), earlier & Q(branch__name=head.project.default_branch)]
    for same_driver in (Q(testbed=head.testbed_id), Q()):
        for choice in choices:
            if base := candidates.filter(same_driver, choice).order_by(*trend.NEWEST_FIRST).first():
                return _rerun_on_the_same_setup(base, head) or base
    return None


def _rerun_on_the_same_setup(base: Run, head: Run) -> Run | None:
    if base.commit_id is None or same_setup(base, head):
        return None
    reruns = (
        trend.analysable_runs().filter(testbed=base.testbed_id, commit=base.commit_id).exclude(id=head.id)
    )
    return next(
        (run for run in reruns.select_related("setup").order_by("-started_at") if same_setup(run, head)), None
    )


def compare_runs(base: Run, head: Run) -> list[Row]:
    """One row per benchmark, params and metric of either run, worst first."""
    bases, heads = _sides(base), _sides(head, with_history=head.testbed_id != base.testbed_id)
    rules = Rules(head.project)
    rows, judged, pairs = [], [], []
    for case in bases.keys() | heads.keys():
        old, new = bases.get(case), heads.get(case)
        row, scale = _row(old, new)
        rows.append(row)
        if old and new and scale:
            judged.append(row)
            least_effect = rules.threshold(row.benchmark).least_effect
            pairs.append((old.measurement(), new.measurement(scale), row.better == "higher", least_effect))
    for row, outcome in zip(judged, stats.compare_many(pairs), strict=True):
        row.percent, row.interval, row.verdict = outcome.percent, outcome.interval, outcome.verdict
    return sorted(rows, key=_worst_first)


def _worst_first(row: Row) -> tuple[object, ...]:
    return VERDICTS.index(row.verdict), -abs(float("inf") if row.percent is None else row.percent), row.label


def _row(old: _Side | None, new: _Side | None) -> tuple[Row, float | None]:
    """The row so far, and the factor for the head's unit if there are two numbers to judge."""
    series = min((side.series for side in (old, new) if side), key=lambda one: not one.unit)
    row = Row(
        *(series.benchmark, series.params, series.metric, series.label, series.unit, series.better),
        base=old.value if old else None,
        head=new.value if new else None,
        series=series.id,
    )
    if new and new.status == Result.Status.FAILED:
        row.verdict, row.message = "failed", new.message
    elif not new or new.status == Result.Status.SKIPPED:
        row.verdict, row.message = "missing", (new and new.message) or "not measured in the head run"
    elif not old or old.status == Result.Status.SKIPPED:
        row.verdict, row.message = "missing", "not measured in the base run"
    elif old.status == Result.Status.FAILED:
        row.message = "failed in the base run"
    elif Result.Status.SUSPECT in (old.status, new.status):
        row.message = "one of the numbers cannot be true"
    else:
        try:
            scale = units.factor(new.series.unit, series.unit)
        except units.UnitError as error:
            row.head, row.message = None, str(error)
        else:
            row.head = new.measurement().value * scale
            return row, scale
    return row, None


def _sides(run: Run, with_history: bool = True) -> dict[str, _Side]:
    history = _history(run) if with_history else {}
    series = Series.objects.filter(results__run=run).in_bulk()
    results = run.results.values_list("series", "status", "value", "samples", "message__content")
    return {
        series[series_id].case: _Side(
            series[series_id],
            status,
            value,
            samples.unpack(packed),
            message or "",
            history.get(series_id, []),
        )
        for series_id, status, value, packed, message in bulk.raw_rows(results)
    }


def _history(run: Run) -> dict[int, list[float]]:
    """Each series' trend up to the run. A run beside the trend borrows the default branch's."""
    branch = run.branch
    if run.only_compared:
        branch = run.project.branches.filter(name=run.project.default_branch).first() or branch
    recent = (
        trend.Trend.of(branch).runs().filter(trend.earlier_than(run) | Q(id=run.id), testbed=run.testbed_id)
    )
    run_ids = list(recent.order_by(*trend.NEWEST_FIRST).values_list("id", flat=True)[:HISTORY_RUNS])
    age = {run_id: age for age, run_id in enumerate(run_ids)}
    passed = Result.objects.filter(run__in=run_ids, status=Result.Status.OK).values_list(
        "run", "series", "value"
    )
    history = defaultdict(list)
    for _, series_id, value in sorted(bulk.raw_rows(passed) if run_ids else (), key=lambda row: -age[row[0]]):
        history[series_id].append(value)
    return history
