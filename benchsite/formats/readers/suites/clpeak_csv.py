"""clpeak 2's CSV dump, in which each row names its backend and device."""

from benchsite.formats.assembly.report import Report
from benchsite.formats.parsing.context import FormatError, ReadContext, quoted
from benchsite.formats.readers.suites import clpeak_names as names
from benchsite.formats.readers.tables.cells import Row, Table
from benchsite.formats.readers.tables.numbers import Notation
from benchsite.runs import Result

NAME = "clpeak CSV"


def read(table: Table, context: ReadContext) -> list[Report]:
    values = ((row.line, row["value"]) for row in table.rows)
    notation = Notation.of(values, table.separator, context.hints.decimal_mark)
    reports, namer = [], names.Devices()
    devices: dict[tuple[str, ...], tuple[Report, set[object]]] = {}
    for row in table.rows:
        try:
            result = _result(row, notation)
        except FormatError as error:
            context.missed(f"this clpeak row is left out: {error.cause}", row.line)
            continue
        place = row["device"], row["backend"], row["platform"], row["driver"]
        # Only a test that comes again shows that a second device of the same name has begun.
        if place not in devices or result.identity in devices[place][1]:
            report = Report(driver_version=row["driver"], exported=True)
            reports.append(namer.name(report, row["device"], row["backend"], row["platform"]))
            devices[place] = report, set()
        report, measured = devices[place]
        report.results.append(result)
        measured.add(result.identity)
    return reports


def _result(row: Row, notation: Notation) -> Result:
    if not (benchmark := names.benchmark_name(row["name"])):
        raise FormatError("this row names no test")
    metric, status = names.metric_name(row["metric"]), row["status"].lower()
    if status not in ("ok", ""):
        return names.non_measurement(benchmark, metric, status, row["message"])
    if (value := notation.number(row["value"])) is None:
        raise FormatError(f"{quoted(row['value'])} is not a number")
    return names.measurement(benchmark, metric, row["unit"], value)
