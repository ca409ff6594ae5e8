"""The part of an upload that grows with its size: series and results."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from msgspec.structs import replace

from benchsite import runs
from benchsite.results import samples, suites
from benchsite.results.commits import hashes
from benchsite.results.commits.ordering import position_of
from benchsite.results.ingest import former_names, texts
from benchsite.results.models import Result, Run, Series, Testbed
from benchsite.results.names.aliases import Aliases
from benchsite.results.names.identity import fingerprint
from benchsite.results.names.spelling import trimmed_results
from benchsite.results.trend import analysable_runs
from benchsite.runs import units
from benchsite.runs.document import as_strings
from benchsite.storage import bulk
from benchsite.storage.fast_reads import FixedQuery

_STATUS = {str(status.label): status.value for status in Result.Status}


class _Stored(NamedTuple):
    case: str
    id: int
    unit: str
    better: str
    stated_suite: str


_LIVE = FixedQuery(
    lambda testbed_id: Series.objects.filter(testbed=testbed_id, archived=False).values_list(
        *_Stored._fields
    ),
    int,
)


def store_results(
    run: Run, stated: Sequence[runs.Result], commit: runs.Commit | None
) -> Sequence[runs.Result]:
    """Stores the results of a run that has yet to be saved, and gives them under their series' names."""
    testbed, aliases = run.testbed, Aliases.of(run.project)
    results = aliases.applied_to(stated)
    cases, stored = _cases(results), _live_series(testbed)
    if not all(case in stored for case in cases):
        # An alias may have been made for a name with or without the spaces around it.
        tidy = trimmed_results(testbed, results)
        results = former_names.continued(testbed, results if tidy is results else aliases.applied_to(tidy))
        cases, stored = _cases(results), _live_series(testbed)
    if (widened := _spread(testbed, results)) is not results:
        results, cases = widened, _cases(widened)
    by_case = dict(zip(cases, results, strict=True))
    # Before new series are stored, which would make a renamed suite look like another that was joined.
    _relabel(run, commit, by_case, stored)
    _write(run, results, _series_for(run, by_case, stored))
    return results


def _relabel(
    run: Run, commit: runs.Commit | None, results: dict[str, runs.Result], stored: dict[str, _Stored]
) -> None:
    """Moves series to the suites that the run names. Only the trend's newest run overrules another."""
    named = [
        (one, result)
        for case, result in results.items()
        if (one := stored.get(case)) and result.suite.strip() not in ("", one.stated_suite)
    ]
    if any(one.stated_suite for one, _ in named) and not _is_newest_on_trend(run, commit):
        named = [(one, result) for one, result in named if not one.stated_suite]
    suites.state(run.project_id, {one.id: result for one, result in named})


def _is_newest_on_trend(run: Run, commit: runs.Commit | None) -> bool:
    """Whether it will be the testbed's last in commit order, with the default branch after any other.

    The run has not been given its place yet, so this goes by the commit that it states.
    """
    project, known = run.project, hashes.named(run.project, commit.hash) if commit else []
    position = known[0].position if known else position_of((commit and commit.time) or run.started_at)
    later = Q(position__gt=position) | Q(position=position, started_at__gt=run.started_at)
    on_default = Q(branch__name=project.default_branch)
    is_on_default = not commit or (commit.branch or "").strip() in ("", project.default_branch)
    ahead = on_default & later if is_on_default else on_default | later
    others = analysable_runs().filter(ahead, testbed=run.testbed_id, purpose=Run.Purpose.TREND)
    return run.purpose == Run.Purpose.TREND and run.pull_request is None and not others.exists()


def _cases(results: Sequence[runs.Result]) -> list[str]:
    return [fingerprint(result.identity) for result in results]


def _live_series(testbed: Testbed) -> dict[str, _Stored]:
    return {row[0]: _Stored._make(row) for row in _LIVE.rows(testbed.id)}


def _write(run: Run, results: Sequence[runs.Result], series: list[_Stored]) -> None:
    rows = [_row(run.id, index, *pair) for index, pair in enumerate(zip(results, series, strict=True))]
    contents = list(map(texts.of, results))
    with texts.stored(run.project_id, run.id, set(chain.from_iterable(contents)) - {""}) as text_ids:
        bulk.insert(
            Result,
            ["series", "run", "status", "value", "samples", "summary", "flags", *texts.FIELDS],
            ((*row, *map(text_ids.get, own)) for row, own in zip(rows, contents, strict=True)),
        )


def _row(run_id: int, index: int, result: runs.Result, series: _Stored) -> tuple[object, ...]:
    value, packed, scale = result.number, None, 1.0
    if value is not None:
        scale = _scale(result, series.unit, index)
        value *= scale
        packed = samples.pack([sample * scale for sample in result.samples]) if result.samples else None
    summary = samples.scaled_summary(result.summary, scale) if result.summary else None
    return series.id, run_id, _STATUS[result.status], value, packed, summary, result.flags or None


def _scale(result: runs.Result, series_unit: str, index: int) -> float:
    try:
        return units.factor(result.unit, series_unit) if result.unit else 1.0
    except units.UnitError as error:
        raise runs.DocumentError(
            f"{error}, the unit of {result.label}. Give the result another metric, or archive the series",
            f"results[{index}].unit",
        ) from None


def _series_for(run: Run, results: dict[str, runs.Result], stored: dict[str, _Stored]) -> list[_Stored]:
    """The series of each result, given by its case. Those that are new are stored."""
    for case in _archive_wrong_units(run, stored, results):
        del stored[case]

    new, first_numbers = [], []
    for case, result in results.items():
        if case in stored and stored[case].unit and stored[case].better:
            continue
        # The unit that a failure claims is often a guess, so the first number settles it.
        unit, better = ("", "") if result.number is None else (result.unit.strip(), result.direction or "")
        if case not in stored:
            identity = (case, result.benchmark, as_strings(result.params), result.metric, result.label)
            new.append((run.testbed_id, *identity, unit, better, False, result.suite.strip()))
        elif unit:
            first_numbers.append(
                Series(
                    id=stored[case].id, unit=stored[case].unit or unit, better=stored[case].better or better
                )
            )
    if new or first_numbers:
        names = ["testbed", "case", "benchmark", "params", "metric", "label", "unit", "better", "archived"]
        grouping = suites.grouping_of(run.project_id)
        rows = [(*row, grouping.suite_of(row[2], row[-1])) for row in new]
        bulk.insert(Series, [*names, "stated_suite", "suite"], rows)
        bulk.update(Series, ["unit", "better"], first_numbers)
        stored = _live_series(run.testbed)
    return [stored[case] for case in results]


def _archive_wrong_units(run: Run, stored: dict[str, _Stored], results: dict[str, runs.Result]) -> list[str]:
    """Archive the series that cannot take this run's unit and have no number to vouch for their own.

    An invalid run vouches for nothing, and an experiment or a pull request for nothing against the trend.
    """
    clashing = {
        stored[case].id: case
        for case, result in results.items()
        if case in stored and _clashes(result, stored[case].unit)
    }
    if not clashing:
        return []
    vouching = Run.objects.filter(testbed=run.testbed, invalid=False)
    if not run.only_compared:
        vouching = vouching.filter(pull_request=None).exclude(purpose=Run.Purpose.EXPERIMENT)
    numbers = Result.objects.filter(series=OuterRef("id"), run__in=vouching, value__isnull=False)
    unfounded = Series.objects.filter(~Exists(numbers), id__in=bulk.among(clashing))
    cases = list(unfounded.values_list("case", flat=True))
    unfounded.update(archived=True)
    return cases


def _clashes(result: runs.Result, series_unit: str) -> bool:
    if not series_unit or result.unit in ("", series_unit) or result.number is None:
        return False
    return units.parse(result.unit).dimension != units.parse(series_unit).dimension


def _spread(testbed: Testbed, results: Sequence[runs.Result]) -> Sequence[runs.Result]:
    """Lets a failure that names no metric fail each metric that the run lacks. Results keep their index."""
    whole = {
        result.identity[:2]: index
        for index, result in enumerate(results)
        if result.status == "failed" and not result.metric
    }
    if not whole:
        return results
    reported = {result.identity for result in results if result.metric}
    live = testbed.series.filter(archived=False, benchmark__in=bulk.among({name for name, _ in whole}))
    metrics = defaultdict(list)
    for benchmark, params, metric in live.order_by("metric").values_list("benchmark", "params", "metric"):
        case = benchmark, tuple(sorted(params.items()))
        if (*case, metric) not in reported:
            metrics[case].append(metric)
    widened = list(results)
    for case, index in whole.items():
        widened[index], *others = (replace(results[index], metric=metric) for metric in metrics[case] or [""])
        widened += others
    return widened
