"""A table with name, value and unit columns. docs/formats.md lists the others."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from benchsite.formats.assembly.report import Report, gathered
from benchsite.formats.assembly.results import Params, measured, overrule, unmeasured
from benchsite.formats.parsing.context import FormatError, ReadContext, quoted
from benchsite.formats.readers.tables.cells import Row, Table
from benchsite.formats.readers.tables.dates import dates
from benchsite.formats.readers.tables.numbers import Notation
from benchsite.formats.readers.tables.params import columns_of_lists, params_of
from benchsite.formats.readers.tables.statuses import status_in
from benchsite.runs import Commit, PullRequest, Result
from benchsite.runs.document import Purpose, Status
from benchsite.runs.units import Better

NAME = "CSV"

_STATISTICS = ("min", "max", "mean", "stddev")
_BETTER: dict[str, Better] = {"lower": "lower", "less": "lower", "higher": "higher", "more": "higher"}
_VERSIONED_DRIVER = re.compile(r"(?:(.+) )?(v?\d+\.\S+)|(\d+)")
_PULL_REQUEST = re.compile(r"(?:[pm]r[ _-]?|\S*(?:pull|merge[_-]requests)/)?[#!]?([0-9]{1,9})(?:[.,]0)?")
# What CI systems and spreadsheets write where there is none.
_NOTHING = {"", "-", "0", "0.0", "0,0", "false", "no", "none", "null", "nan", "na", "n/a"}
_MANGLED_HASH = re.compile(r"\d[.,]\d+E\+\d+")


def read(table: Table, context: ReadContext) -> list[Report]:
    return gathered(_reports(table, context))


def _reports(table: Table, context: ReadContext) -> Iterator[Report]:
    figures = ((row.line, row[name]) for row in table.rows for name in ("value", *_STATISTICS) if row[name])
    notation = Notation.of(figures, table.separator, context.hints.decimal_mark)
    listing_columns = columns_of_lists(table)
    times = dates([(row.line, _when(row)) for row in table.rows if _when(row)], context.hints.date_order)
    for row in table.rows:
        try:
            report = _setting(row, times.get(_when(row)))
            report.results = [_result(row, params_of(row, notation, listing_columns), notation, context)]
        except FormatError as error:
            raise FormatError(error.cause, row.line) from None
        yield report


def _when(row: Row) -> str:
    return f"{row['date']} {row['time']}".strip()


def commit_in(text: str, branch: str = "") -> Commit | None:
    """The commit that a cell names, if any."""
    if _MANGLED_HASH.fullmatch(text):
        raise FormatError(f"a spreadsheet took the commit for the number {text}: format it as text")
    return Commit(text, branch=branch or None) if text else None


def _setting(row: Row, started_at: datetime | None) -> Report:
    driver, version = row["driver"], row["driver version"]
    # A version taken for the driver's name would begin a new line at every upgrade.
    if "driver version" not in row.cells and (versioned := _VERSIONED_DRIVER.fullmatch(driver)):
        driver, version = versioned[1] or "", versioned[2] or versioned[3]
    return Report(
        started_at=started_at,
        machine=row["machine"],
        device=row["device"],
        driver=driver,
        driver_version=version,
        variant=row["variant"],
        commit=commit_in(row["commit"], row["branch"]),
        purpose=_purpose(row["purpose"]),
        pull_request=_pull_request(row["pull request"]),
    )


def _purpose(text: str) -> Purpose:
    if text.lower().startswith("experiment"):
        return "experiment"
    # An export has reruns and bisections too, which are points of the trend.
    if text.lower() in {*_NOTHING, *get_args(Purpose), "nightly", "baseline"}:
        return "trend"
    raise FormatError(f"{quoted(text)} is not a purpose: write trend or experiment, or rename the column")


def _pull_request(text: str) -> PullRequest | None:
    if text.lower() in _NOTHING:
        return None
    if number := _PULL_REQUEST.fullmatch(text.lower()):
        return PullRequest(int(number[1]))
    raise FormatError(f"{quoted(text)} is not the number of a pull request")


def _result(row: Row, params: Params, notation: Notation, context: ReadContext) -> Result:
    if not row["name"]:
        raise FormatError("this row has no name")
    status = _status(row["status"] or "ok", "is not a status: write ok, failed, skipped or suspect")
    if (value := notation.number(row["value"])) is not None:
        result = _measured(row, value, params, notation, context)
    else:
        if status == "ok":
            status = _status(row["value"] or "skipped", "is not a number")
        if status == "ok":
            raise FormatError(f"{quoted(row['value'])} is not a number")
        why = f"the value is {row['value'] or 'empty'}"
        result = unmeasured(status, row["name"], why, params=params, metric=row["metric"])
    result.version, result.suite = row["version"], row["suite"]
    result.message = row["message"] or result.message
    return result if status == "ok" else overrule(result, status, result.message)


def _measured(row: Row, value: float, params: Params, notation: Notation, context: ReadContext) -> Result:
    if not (unit := unicodedata.normalize("NFKC", row["unit"]).removesuffix(".")):
        raise FormatError(f"{quoted(row['name'])} has no unit")
    claimed = _BETTER.get(row["better"].lower().removesuffix(" is better"))
    if row["better"] and not claimed:
        raise FormatError(f"`better` is {quoted(row['better'])}, not lower or higher")
    return measured(
        row["name"],
        unit,
        value,
        params=params,
        metric=row["metric"],
        summary={name: notation.number(row[name]) for name in _STATISTICS if row[name]},
        claimed=claimed or context.hints.better,
    )


def _status(text: str, complaint: str) -> Status:
    if status := status_in(text):
        return status
    raise FormatError(f"{quoted(text)} {complaint}")
