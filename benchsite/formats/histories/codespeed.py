"""The list of results that Codespeed takes at /result/add/json/."""

from collections.abc import Iterator

import msgspec

from benchsite.formats.figures import measured, unmeasured
from benchsite.formats.moments import moment_of
from benchsite.formats.reading import Reading
from benchsite.formats.report import Report
from benchsite.formats.rows import gathered
from benchsite.formats.shapes import first_has_keys, has_keys, shaped
from benchsite.runs import Commit, Result

_KEYS = ("commitid", "benchmark")
_TEXT = {*_KEYS, "environment", "executable", "project", "branch"}


class _Row(msgspec.Struct):
    commitid: str | int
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


def read(data: object, reading: Reading) -> Iterator[Report]:
    listed = shaped(data if isinstance(data, list) else [data], list[dict[str, object]])
    rows = shaped(list(map(_with_real_nones, listed)), list[_Row])
    if len({row.project for row in rows}) > 1:
        reading.warn("the list spans several projects, whose commits are ordered as if of one repository")
    yield from gathered(map(_report, rows))


def _with_real_nones(row: dict[str, object]) -> dict[str, object]:
    """Some clients send str() of every value."""
    return {key: None if value in ("None", "") and key not in _TEXT else value for key, value in row.items()}


def _report(row: _Row) -> Report:
    committed = moment_of(row.revision_date)
    branch = None if row.branch in ("", "default") else row.branch
    return Report(
        results=[_result(row)],
        started_at=moment_of(row.result_date) or committed,
        machine=row.environment,
        variant=row.executable,
        commit=Commit(str(row.commitid), branch=branch, time=committed) if row.commitid != "" else None,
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
