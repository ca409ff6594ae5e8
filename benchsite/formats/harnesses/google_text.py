"""Google Benchmark's console table and CSV."""

import csv
import re
from collections.abc import Iterator

from benchsite.formats.harnesses.google_records import Record, results
from benchsite.formats.logs import Log
from benchsite.formats.reading import FormatError, Reading
from benchsite.formats.report import Report
from benchsite.formats.shapes import shaped

_TABLE_HEADER = re.compile(r"Benchmark +Time +CPU +Iterations(?P<counters> .*)?")
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TIMED = re.compile(rf"(\S.*?\S|\S) ++({_NUMBER}) (ns|us|ms|s) +({_NUMBER}) \3 +\d+(?: .*)?")
_BROKEN = re.compile(r"(\S.*?\S|\S) ++(ERROR OCCURRED|SKIPPED): '(.*)'")
_CSV_HEADER = re.compile(r'"?name"?,"?iterations"?,"?real_time"?,"?cpu_time"?,"?time_unit"?,')
_CSV_OWN = {*Record.__struct_fields__, "iterations", "label"}


def read(log: Log, reading: Reading) -> Iterator[Report]:
    if "Iterations" not in log.text and "time_unit" not in log.text:
        return
    for records in _invocations(log, reading):
        yield Report(results=list(results(records, reading)))


def _invocations(log: Log, reading: Reading) -> list[list[Record]]:
    invocations: list[list[Record]] = []
    columns: list[str] = []
    for number, line in log:
        if header := _TABLE_HEADER.fullmatch(line):
            invocations.append([])
            columns = []
            if header["counters"]:
                # The table does not say whether its k is 1000 or 1024.
                reading.warn("Google Benchmark's counters are read only from --benchmark_format=json or csv")
        elif _CSV_HEADER.match(line):
            invocations.append([])
            columns = next(csv.reader([line]))
        elif invocations and (record := _csv_row(line, columns, number) if columns else _table_row(line)):
            invocations[-1].append(record)
    return invocations


def _table_row(line: str) -> Record | None:
    if timed := _TIMED.fullmatch(line):
        return Record(name=timed[1], real_time=float(timed[2]), time_unit=timed[3], cpu_time=float(timed[4]))
    if broken := _BROKEN.fullmatch(line):
        skipped = broken[2] == "SKIPPED"
        return Record(name=broken[1], error_occurred=not skipped, skipped=skipped, error_message=broken[3])
    return None


def _csv_row(line: str, columns: list[str], number: int) -> Record | None:
    cells = next(csv.reader([line]), [])
    # The tool quotes every name. A spreadsheet does not, but gives every row the header's width.
    if not line.startswith('"') and len(cells) != len(columns):
        return None
    row = {column: cell for column, cell in zip(columns, cells, strict=False) if cell}
    # A benchmark that skipped itself without an error has `false` there, and no times.
    error = row.get("error_occurred", "").lower()
    if error not in ("true", "false") and row.get("time_unit") not in ("ns", "us", "ms", "s"):
        return None
    counters = {column: cell for column, cell in row.items() if column not in _CSV_OWN}
    try:
        return shaped({**row, "skipped": error == "false", "counters": counters}, Record)
    except FormatError as error:
        raise FormatError(f"Google Benchmark: {error.cause}", number) from None
