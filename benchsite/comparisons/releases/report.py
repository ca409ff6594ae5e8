"""Putting a release report together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from benchsite.comparisons.releases import alerts, sides
from benchsite.comparisons.releases.speedups import Part, combined, parts_of
from benchsite.comparisons.report import MOST_PAIRS, caveats, differences, narrowed
from benchsite.comparisons.sides.pairs import Likeness
from benchsite.comparisons.verdicts.rows import Table, judge
from benchsite.contract import figures
from benchsite.contract.comparisons import Caveat, ComparedRow, verdict_counts
from benchsite.contract.releases import (
    ROWS_LISTED,
    Measured,
    Release,
    ReleaseDevice,
    ReleaseQuery,
    Speedup,
    Unmeasured,
)
from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.results.models import Run
from benchsite.results.search import find_testbeds

_FILTERS = ("suite", "metric", "machine", "device", "driver", "variant", "testbed")


def release(project: Project, params: ReleaseQuery) -> Release:
    """The whole report. Raises `ObjectDoesNotExist` if there is nothing to compare."""
    by, top, likeness = params.get("by", "commit"), params.get("top", ROWS_LISTED), Likeness()
    chosen = sides.chosen(project, params, likeness)
    if not chosen.pairs:
        raise Run.DoesNotExist(f"no device has measured both {chosen.base.name} and {chosen.head.name}")
    if len(chosen.pairs) > MOST_PAIRS:
        raise InputError(
            f"{len(chosen.pairs)} testbeds measured both; narrow them to {MOST_PAIRS}", "machine"
        )
    judged = judge(project, chosen.pairs, likeness)
    tables = sorted(narrowed(judged, params), key=lambda table: table.where)
    rows = [row for table in tables for row in table.rows]
    parts = [parts_of(table) for table in tables]
    overall, suites = _speedups(parts, project)
    lists = _lists(rows)
    opened, fixed = alerts.between(project, chosen.pairs, params)
    alerts_opened, alerts_fixed = alerts.described(project, params, opened[:top], fixed[:top])
    devices = [_device(table, own, by, project) for table, own in zip(tables, parts, strict=True)]
    facts = list(dict.fromkeys(one.fact for device in devices for one in device.differences))
    besides = (
        [Caveat("differs", "The figures include the effect of what else changed", facts)] if facts else []
    )
    if only := [f"{name} {params.get(name)}" for name in _FILTERS if name in params]:
        besides.insert(0, Caveat("narrowed", "The report covers only", only))
    # The base is spelt out, so that the address gives the same report when further tags have come.
    query = {"base": chosen.base.name, **params}
    return Release(
        by=by,
        base=chosen.base.name,
        head=chosen.head.name,
        overall=overall,
        suites=suites,
        devices=devices,
        unmeasured=_unmeasured(project, chosen.lacking, params),
        verdicts=verdict_counts(rows),
        caveats=caveats(tables) + besides + _caveats(chosen, judged, {table.where for table in tables}),
        page=f"{settings.BASE_URL}{reverse('releases', args=[project.slug])}?{urlencode(query)}",
        wins=lists["wins"][:top],
        losses=lists["losses"][:top],
        failures=lists["failures"][:top],
        only_base=lists["only_base"][:top],
        only_head=lists["only_head"][:top],
        alerts_opened=alerts_opened,
        alerts_fixed=alerts_fixed,
        counts={name: len(own) for name, own in lists.items()}
        | {"alerts_opened": len(opened), "alerts_fixed": len(fixed)},
    )


def _speedups(
    tables: Sequence[Mapping[str | None, list[Part]]], project: Project
) -> tuple[Speedup | None, list[Speedup]]:
    """The speed-up of all the tables' rows, and that of each suite."""
    parts: dict[str | None, list[Part]] = defaultdict(list)
    for table in tables:
        for suite, own in table.items():
            parts[suite] += own
    names = sorted((name for name in parts if name is not None), key=lambda name: (not name, name.casefold()))
    suites = (combined(name, parts[name], project.least_effect) for name in names)
    return combined(None, parts[None], project.least_effect), [one for one in suites if one]


def _lists(rows: Sequence[ComparedRow]) -> dict[str, list[ComparedRow]]:
    largest_first = sorted(rows, key=lambda row: (-figures.magnitude(row.percent), row.label, row.where))
    failed = [row for row in largest_first if row.verdict == "failed"]
    unmatched = [
        row for row in largest_first if row.verdict != "failed" and (row.base is None) != (row.head is None)
    ]
    return {
        "wins": [row for row in largest_first if row.verdict == "better" and not row.muted],
        "losses": [row for row in largest_first if row.verdict == "worse" and not row.muted],
        "failures": sorted(failed, key=lambda row: not row.regressed),
        "only_base": [row for row in unmatched if row.head is None],
        "only_head": [row for row in unmatched if row.base is None],
    }


def _device(table: Table, parts: Mapping[str | None, list[Part]], by: str, project: Project) -> ReleaseDevice:
    assert table.main_base
    assert table.main_head
    overall, suites = _speedups([parts], project)
    named = "driver version" if by == "driver" else "commit"
    return ReleaseDevice(
        testbed=table.main_head.testbed_id,
        where=table.where,
        base=_measured(table.main_base, table.base),
        head=_measured(table.main_head, table.head),
        overall=overall,
        suites=suites,
        verdicts=verdict_counts(table.rows),
        differences=[one for one in differences([table]) if one.fact != named],
    )


def _measured(main: Run, runs: Sequence[Run]) -> Measured:
    keys = [main.key, *(run.key for run in reversed(runs) if run != main)]
    commit = main.commit.hash if main.commit else None
    return Measured(keys, commit, main.setup.driver_version or None, main.started_at)


def _unmeasured(project: Project, lacking: Mapping[int, str], params: ReleaseQuery) -> list[Unmeasured]:
    if not lacking:
        return []
    testbeds = find_testbeds(project, {}).filter(id__in=list(lacking))
    if wanted := {f"series__{name}": params.get(name) for name in ("suite", "metric") if name in params}:
        testbeds = testbeds.filter(**wanted).distinct()
    return [Unmeasured(one.id, str(one), lacking[one.id]) for one in testbeds]


def _caveats(chosen: sides.Sides, tables: Sequence[Table], shown: set[str]) -> list[Caveat]:
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for pair, table in zip(chosen.pairs, tables, strict=True):
        base, head = pair.base.main[0], pair.head.main[0]
        if table.where not in shown:
            continue
        for name, side, run in (("base", chosen.base, base), ("head", chosen.head, head)):
            if not side.is_exact(run):
                found["stand_in", f"An earlier measurement stands in for the {name} on"].append(table.where)
        if head.position < base.position and head.branch == base.branch:
            found["reversed", "The head is older than the base, so no alerts are listed for"].append(
                table.where
            )
    return [Caveat(kind, text, names) for (kind, text), names in found.items()]
