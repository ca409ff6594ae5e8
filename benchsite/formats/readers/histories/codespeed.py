"""The list of results that Codespeed takes at /result/add/json/."""

from collections.abc import Iterator

import msgspec

from benchsite.formats.assembly.report import Report, gathered
from benchsite.formats.assembly.results import measured, unmeasured
from benchsite.formats.parsing.context import ReadContext
from benchsite.formats.parsing.shapes import first_has_keys, has_keys, shaped
from benchsite.formats.parsing.times import stated_moment
from benchsite.runs import Commit, Result

_KEYS = ("commitid", "benchmark")
_TEXT = {*_KEYS, "environment", "executable", "project", "branch"}


class _Row(msgspec.Struct):
    commitid: str
    benchmark: str
    result_value: float | None
    environment: str = ""
    executable: str = ""
    project: str = ""
    branch: str = ""
    revision_date: str | None = None
    result_date: str | None = None
    std_dev: float | None = None
    min: float | None = None
    max: float | None = None
    q1: float | None = None
    q3: float | None = None
    units: str | None = None
    units_title: str | None = None
    lessisbetter: bool | None = None


def recognises(data: object) -> bool:
    return first_has_keys(data, *_KEYS) or has_keys(data, *_KEYS)


def read(data: object, context: ReadContext) -> Iterator[Report]:
    listed = shaped(data if isinstance(data, list) else [data], list[dict[str, object]])
    rows = shaped(list(map(_with_real_nones, listed)), list[_Row])
    if len({row.project for row in rows}) > 1:
        context.warn("the list spans several projects, whose commits are ordered as if of one repository")
    yield from gathered(_report(row, context) for row in rows)


def _with_real_nones(row: dict[str, object]) -> dict[str, object]:
    """Repairs a row from a client that sends str() of every value, or a number or null for a name."""
    names = {key: "" if row[key] is None else str(row[key]) for key in _TEXT & row.keys()}
    return {key: None if value in ("None", "") else value for key, value in row.items()} | names


def _report(row: _Row, context: ReadContext) -> Report:
    committed = stated_moment(row.revision_date, context)
    branch = None if row.branch in ("", "default") else row.branch
    return Report(
        results=[_result(row)],
        started_at=stated_moment(row.result_date, context) or committed,
        machine=row.environment.strip(),
        variant=row.executable.strip(),
        commit=Commit(row.commitid, branch=branch, time=committed) if row.commitid else None,
    )


def _result(row: _Row) -> Result:
    if row.result_value is None:
        return unmeasured("skipped", row.benchmark, "no value was reported")
    higher = row.lessisbetter is False
    return measured(
        row.benchmark,
        # Codespeed assumes seconds, which cannot be meant where more is better.
        row.units or (row.units_title or "score" if higher else "s"),
        row.result_value,
        summary={"stddev": row.std_dev, "min": row.min, "max": row.max, "q1": row.q1, "q3": row.q3},
        claimed="higher" if higher else "lower",
    )
