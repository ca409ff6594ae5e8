"""Google Benchmark's console table and CSV."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchsite.formats.assembly.report import Report
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.readers.harnesses.google_records import Record, results
from benchsite.formats.readers.tables.numbers import Notation

_MARK = re.compile(r"Iterations|(?i:real[_ ]time)")
_TABLE_HEADER = re.compile(r"Benchmark +Time +CPU +Iterations(?P<counters> .*)?")
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TIMED = re.compile(rf"(\S.*?\S|\S) ++({_NUMBER}) (ns|us|ms|s) +({_NUMBER}) \3 +\d+(?: .*)?")
_BROKEN = re.compile(r"(\S.*?\S|\S) ++(ERROR OCCURRED|SKIPPED): '(.*)'")
_CLOCKS = ("real_time", "cpu_time")
_REQUIRED = {"name", "iterations", *_CLOCKS, "time_unit"}
_TEXT_COLUMNS = {"name", "iterations", "time_unit", "label", "error_occurred", "error_message", ""}
_KNOWN = {*_REQUIRED, *_TEXT_COLUMNS, "bytes_per_second", "items_per_second"}


@dataclass
class _Invocation:
    """One execution. A table has its `records` at once, and a CSV's `rows` wait for their notation."""

    line: int
    delimiter: str = ""
    columns: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    if not _MARK.search(log.text):
        return
    for invocation in _invocations(log, context):
        if not (records := invocation.records or list(_csv_records(invocation, context))):
            context.missed("this Google Benchmark header has no rows", invocation.line)
        yield Report(results=list(results(records, context)))


def _invocations(log: Log, context: ReadContext) -> list[_Invocation]:
    found: list[_Invocation] = []
    result_count = 0
    for number, line in log:
        if header := _TABLE_HEADER.fullmatch(line):
            found.append(_Invocation(number))
            if header["counters"]:
                # The table does not say whether its k is 1000 or 1024.
                context.warn("Google Benchmark's counters are read only from --benchmark_format=json or csv")
        elif csv_header := _csv_header(number, line):
            found.append(csv_header)
        elif found and _took_row(found[-1], number, line, context):
            check_size(result_count := result_count + len(_CLOCKS), number)
    return found


def _csv_header(number: int, line: str) -> _Invocation | None:
    if "iterations" not in line.lower():
        return None
    delimiter = max(printed.DELIMITERS, key=line.count)
    titles = printed.cells(line, delimiter)
    spellings = [title.lower().replace(" ", "_") for title in titles]
    columns = [spelt if spelt in _KNOWN else title for spelt, title in zip(spellings, titles, strict=True)]
    return _Invocation(number, delimiter, columns) if _REQUIRED.issubset(columns) else None


def _took_row(invocation: _Invocation, number: int, line: str, context: ReadContext) -> bool:
    if not invocation.columns:
        record = _table_row(line)
        invocation.records += [record] if record else []
        return bool(record)
    cells = printed.cells(line, invocation.delimiter)
    row = {column: cell for column, cell in zip(invocation.columns, cells, strict=False) if cell}
    # A fit of the complexity has no iterations, and a word such as `N` for its unit.
    if "name" not in row or row["name"].endswith(("_BigO", "_RMS")):
        return False
    row |= {column: row.get(column, "").lower() for column in ("error_occurred", "time_unit")}
    # Other programs' lines may follow the table.
    is_timed = row.get("iterations", "")[:1].isdigit()
    if row["error_occurred"] in ("true", "false") or (
        is_timed and row["time_unit"] in ("ns", "us", "ms", "s")
    ):
        invocation.rows.append((number, row))
        return True
    if is_timed and "real_time" in row:
        context.missed(f"the row of {quoted(row['name'])} has no known time_unit, and is left out", number)
    return False


def _table_row(line: str) -> Record | None:
    if timed := _TIMED.fullmatch(line):
        return Record(name=timed[1], real_time=float(timed[2]), time_unit=timed[3], cpu_time=float(timed[4]))
    if broken := _BROKEN.fullmatch(line):
        skipped = broken[2] == "SKIPPED"
        return Record(name=broken[1], error_occurred=not skipped, skipped=skipped, error_message=broken[3])
    return None


def _csv_records(invocation: _Invocation, context: ReadContext) -> Iterator[Record]:
    figures = (
        (line, row[name]) for line, row in invocation.rows for name in row if name not in _TEXT_COLUMNS
    )
    notation = Notation.of(figures, invocation.delimiter, context.hints.decimal_mark)
    for line, row in invocation.rows:
        try:
            numbers = _numbers(row, notation, context)
        except FormatError as error:
            raise FormatError(f"Google Benchmark: {error.cause}", line) from None
        yield Record(
            name=row["name"],
            real_time=numbers.pop("real_time", None),
            cpu_time=numbers.pop("cpu_time", None),
            time_unit=row["time_unit"],
            error_occurred=row["error_occurred"] == "true",
            # A benchmark that skipped itself without an error has `false` there, and no times.
            skipped=row["error_occurred"] == "false",
            error_message=row.get("error_message", ""),
            counters=numbers,
        )


def _numbers(row: dict[str, str], notation: Notation, context: ReadContext) -> dict[str, float]:
    numbers = {}
    for column in (column for column in row if column not in _TEXT_COLUMNS):
        if (number := notation.number(row[column])) is not None:
            numbers[column] = number
        elif column in _CLOCKS:
            raise FormatError(f"{quoted(row[column])} is not a number")
        else:
            context.warn(f"the column {quoted(column)} is ignored where it holds no number")
    return numbers
