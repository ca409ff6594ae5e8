"""BabelStream, and GPU-STREAM as it was called before version 3: which invocation each row belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.assembly.results import overrule, unmeasured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.readers.suites import babelstream_tables as tables
from benchsite.runs import Result
from benchsite.runs.document import Facts

_TITLE = re.compile(r"(?:BabelStream|GPU-STREAM)(?: Fortran)?")
_DEVICE = re.compile(r"Using (\w+) device:? (.+?)(?: \(compute_units=\d+\))?")
# Version 6 prints these for CUDA, the driver first.
_NUMBERED_DEVICE = re.compile(r'(\w+) Device (\d{1,4}): "(.+?)"(?: .*)?')
_APIS_DRIVER = re.compile(r"(?:CUDA|HIP) Driver")
_INVALID = re.compile(r"(?:Validation failed on|FAILED validation of) (?:sum|[abc]\[)")
_HEADINGS = {"Version", "Implementation", "Precision", "Array size", "Number of elements", "Driver"}
_CLASSIC_KERNELS = ("Copy", "Mul", "Add", "Triad", "Dot")
# Stray `Version:` or `Using ... device` lines further above a table are some other program's.
_LONGEST_GAP = 40


@dataclass
class _Invocation:
    line: int
    is_titled: bool = False
    headings: dict[str, str] = field(default_factory=dict)
    api: str = ""
    device: str = ""
    device_number: int = 0
    complaints: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @property
    def params(self) -> Facts:
        implementation = self.headings.get("Implementation") or self.api
        return ({"implementation": implementation} if implementation else {}) | tables.array_of(self.headings)


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    if not any(
        mark in log.text for mark in ("BabelStream", "GPU-STREAM", "Min (sec)", "_per_sec", "_PER_SEC")
    ):
        return
    reader = _Reader(context)
    for number, line in log:
        reader.take(number, line)
    invocations = reader.finish()
    numbers = defaultdict(set)
    for invocation in invocations:
        numbers[invocation.api, invocation.device].add(invocation.device_number)
    for invocation in invocations:
        if invocation.results or (invocation.complaints and "elements" in invocation.params):
            like_devices = sorted(numbers[invocation.api, invocation.device])
            yield _report(invocation, nth=like_devices.index(invocation.device_number) + 1)
        elif invocation.complaints or (invocation.is_titled and "Implementation" in invocation.headings):
            cause = f": {quoted(invocation.complaints[0])}" if invocation.complaints else ""
            context.missed(f"BabelStream began, but printed no results{cause}", invocation.line)


class _Reader:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._invocations = [_Invocation(1)]
        self._table: tables.Table | None = None
        self._empty_table_at: int | None = None
        self._row_count = 0
        # Said after a table: about the next rows if no title comes first, else a late stderr's.
        self._late_complaints: list[str] = []

    def take(self, number: int, indented: str) -> None:
        line = indented.strip()
        if not line:
            return
        if _INVALID.match(line):
            current = self._invocations[-1]
            (self._late_complaints if current.results else current.complaints).append(line)
        elif table := tables.headed_by(indented):
            if self._invocations[-1].results or self._is_stale(number):
                self._begin(number)
            self._table, self._empty_table_at = table, number
        elif self._table and self._table.has_row(indented):
            self._take_row(number, self._table, indented)
        elif tables.is_incomplete_header(line):
            self._context.missed(
                "BabelStream's CSV needs the columns function, n_elements and sizeof", number
            )
        else:
            self._take_heading(number, printed.unpadded(line))

    def finish(self) -> list[_Invocation]:
        self._end_output()
        return self._invocations

    def _take_row(self, number: int, table: tables.Table, line: str) -> None:
        self._empty_table_at = None
        current = self._invocations[-1]
        try:
            result = table.result_of(line, current.params, self._context.hints)
        except FormatError as error:
            self._context.missed(f"this BabelStream row is left out: {error.cause}", number)
            return
        # A sweep appends the rows of many invocations under one header.
        if any(earlier.params["function"] == result.params["function"] for earlier in current.results):
            self._begin(number)
            following = self._invocations[-1]
            following.headings, following.api = current.headings, current.api
            following.device, following.device_number = current.device, current.device_number
        self._row_count += 1
        check_size(self._row_count, number)
        self._invocations[-1].results.append(result)

    def _take_heading(self, number: int, line: str) -> None:
        key, _, value = line.partition(":")
        key = "Driver" if _APIS_DRIVER.fullmatch(key) else key
        title, device = _TITLE.fullmatch(line), _device_in(line)
        if not (title or device or key in _HEADINGS):
            return
        current = self._invocations[-1]
        repeats = current.device if device else key in current.headings
        if title or repeats or current.results or self._is_stale(number):
            self._end_output()
            self._begin(number)
            current = self._invocations[-1]
        if self._table and not self._table.is_csv:
            self._table = None
        if title:
            current.is_titled = True
        elif device:
            current.api, current.device, current.device_number = device
        else:
            current.headings[key] = value.strip()

    def _is_stale(self, number: int) -> bool:
        current = self._invocations[-1]
        is_stray = "Implementation" not in current.headings and not current.complaints
        return is_stray and number - current.line > _LONGEST_GAP

    def _begin(self, number: int) -> None:
        self._invocations.append(_Invocation(number, complaints=self._late_complaints))
        self._late_complaints = []

    def _end_output(self) -> None:
        self._invocations[-1].complaints += self._late_complaints
        if self._empty_table_at:
            self._context.missed("this BabelStream header has no rows", self._empty_table_at)
        self._late_complaints, self._empty_table_at = [], None


def _device_in(line: str) -> tuple[str, str, int] | None:
    """The API, the device's name, and its number if the line has one."""
    if numbered := _NUMBERED_DEVICE.fullmatch(line):
        return numbered[1], numbered[3], int(numbered[2])
    return (used[1], used[2], 0) if (used := _DEVICE.fullmatch(line)) else None


def _report(invocation: _Invocation, nth: int) -> Report:
    # After version 5.0, a failed validation ends the program before the table.
    results = invocation.results or [
        unmeasured(
            "failed", tables.NAME, invocation.complaints[0], params={"function": name, **invocation.params}
        )
        for name in _CLASSIC_KERNELS
    ]
    version = invocation.headings.get("Version", "") if "Implementation" in invocation.headings else ""
    for result in results:
        result.version = version
        # Only Dot makes the sum. Every kernel has a part in the arrays.
        is_dot = result.params["function"] == "Dot"
        if complaint := next((line for line in invocation.complaints if is_dot or " sum" not in line), None):
            overrule(result, "failed", complaint)
    report = Report(results=results, driver=invocation.api)
    if invocation.device:
        name_device(report, invocation.device, nth).driver_version = invocation.headings.get("Driver", "")
    return report
