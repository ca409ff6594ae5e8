"""Intel's compute-benchmarks: which device, test and assertion each row belongs to."""

import re
from dataclasses import dataclass, field, replace

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.parsing.context import FormatError, Hints, ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.readers.suites import compute_benchmarks_rows as rows
from benchsite.runs import Result

_BANNER = re.compile(r"(OpenCL Platform|LevelZero driver version|Using SYCL backend):(.*)")
_COLUMNS = ["testcase", "mean", "median", "stddev", "min", "max"]
_NAMELESS_ROW = re.compile(r'[\s,;"]+-?(?:\d|inf|nan)')
_ROW_END = re.compile(r'\d[ ,;\t"]+\[[CG]PU\].*\]$')
_FAILED_TEST = "[  FAILED  ] "


@dataclass
class _Invocation:
    # One executable may hold several APIs, and prints a banner for each.
    banners: dict[str, Report] = field(default_factory=dict)
    version: str = ""
    has_begun_table: bool = False
    has_known_columns: bool = True
    unexplained: list[Result] = field(default_factory=list)


def read(log: Log, context: ReadContext) -> list[Report]:
    if "api=" not in log.text and "TestCase" not in log.text:
        return []
    reader = _Reader(context, rows.hints_for(log.text, context.hints))
    for number, line in log:
        reader.take(number, line.replace("\N{NO-BREAK SPACE}", " "))
    return reader.finish()


class _Reader:
    def __init__(self, context: ReadContext, hints: Hints) -> None:
        self._context = context
        self._hints = hints
        self._reports: list[Report] = []
        self._invocation = _Invocation()
        self._banner: Report | None = None
        self._case_above: rows.RowName | None = None
        self._assertion = ""
        self._failed_test = ""
        self._is_in_assertion = False
        self._awaited: tuple[str, int] | None = None

    def take(self, number: int, line: str) -> None:
        if self._took_assertion(line) or not line.strip(',;" \t') or self._took_banner(line):
            return
        if "api=" in line and (named := rows.split_name(line)):
            self._take_row(number, *named)
        elif self._case_above and _NAMELESS_ROW.match(line) and ("PU]" in line or line.startswith(" " * 20)):
            self._take_row(number, self._case_above, line.removeprefix('""'))
        else:
            self._case_above = None
            self._take_other(number, line)

    def finish(self) -> list[Report]:
        self._took_assertion("")
        self._give_up_waiting()
        return self._reports

    def _took_banner(self, line: str) -> bool:
        if opening := _BANNER.match(line.strip()):
            api, banner = _opened_banner(opening[1], opening[2].strip())
            if self._invocation.has_begun_table or api in self._invocation.banners:
                self._begin_invocation()
            self._banner = self._invocation.banners[api] = banner
            self._assertion = ""
            return True
        key, _, value = (part.strip() for part in line.partition(":"))
        if key == "Benchmark version":
            if self._invocation.has_begun_table:
                self._begin_invocation()
            self._invocation.version = value
        elif self._banner and key == "Device" and not self._banner.device:
            name_device(self._banner, value)
        elif self._banner and key in ("driverVersion", "Driver version") and not self._banner.driver_version:
            self._banner.driver_version = value
        else:
            return False
        return True

    def _begin_invocation(self) -> None:
        self._give_up_waiting()
        self._invocation, self._banner, self._case_above = _Invocation(), None, None

    def _take_other(self, number: int, line: str) -> None:
        if "TestCase" in line and "Median" in line:
            self._take_header(number, line)
        elif ("(api=" in line and rows.NAME_OPENING.search(line)) or (
            "PU]" in line and _ROW_END.search(line)
        ):
            self._context.missed("this compute-benchmarks row has no whole test name", number)

    def _take_header(self, number: int, line: str) -> None:
        # With --noHeaders, the column names are all that marks a new invocation.
        if self._invocation.has_begun_table:
            self._begin_invocation()
        columns = re.findall(r"[a-z]+", line[line.index("TestCase") :].lower())
        self._invocation.has_begun_table, self._banner = True, None
        self._invocation.has_known_columns = columns[: len(_COLUMNS)] == _COLUMNS
        if self._invocation.has_known_columns:
            self._awaited = "this compute-benchmarks header has no rows", number
        else:
            order = "TestCase, Mean, Median, StdDev, Min, Max, Type"
            self._context.missed(f"the columns of compute-benchmarks must be in the order {order}", number)

    def _take_row(self, number: int, case: rows.RowName, rest: str) -> None:
        follows_own_row, self._case_above = case == self._case_above, None
        if not self._invocation.has_known_columns:
            return
        cells = rows.cells_after_name(rest)
        if not cells:
            self._awaited = f"the test {quoted(case.benchmark)} began, but printed no result", number
            return
        self._invocation.has_begun_table, self._banner, self._awaited = True, None, None
        assertion, self._assertion = self._assertion, ""
        try:
            result = rows.result_of(case, cells, self._hints)
        except FormatError as error:
            self._context.missed(f"the row of {quoted(case.benchmark)} is left out: {error.cause}", number)
            return
        if result.status == "failed" and assertion:
            result.message += f": {assertion}"
        elif result.message == "ERROR":
            self._invocation.unexplained.append(result)
        self._add(result, follows_own_row)
        self._case_above = case
        check_size(len(self._reports), number)

    def _add(self, result: Result, follows_own_row: bool) -> None:
        result.version = self._invocation.version
        siblings = self._reports[-1].results if follows_own_row else []
        namesake = next((sibling for sibling in siblings if sibling.metric == result.metric), None)
        if namesake and namesake.flags and result.flags and namesake.flags != result.flags:
            result.metric = f"{result.metric} {result.flags[0]}".strip()
        if siblings and all(sibling.metric != result.metric for sibling in siblings):
            siblings.append(result)
        else:
            api = str(result.params.get("api")).removesuffix("preview")
            self._reports.append(replace(self._invocation.banners.get(api, Report()), results=[result]))

    def _took_assertion(self, line: str) -> bool:
        """One test prints its assertion before its row. A whole suite lists them after the rows."""
        if self._is_in_assertion and line.strip().startswith(("value:", "Location:")):
            self._assertion += f"\n{line.strip()}"
            return True
        if self._is_in_assertion and self._failed_test:
            self._explain_earlier_failure()
        self._is_in_assertion = line.startswith("FAILED assertion")
        if self._is_in_assertion:
            self._assertion = line
        else:
            self._failed_test = line if line.startswith(_FAILED_TEST) else ""
        return self._is_in_assertion

    def _explain_earlier_failure(self) -> None:
        unexplained = self._invocation.unexplained
        for index, failure in enumerate(unexplained):
            if f"{failure.benchmark}test".lower() in self._failed_test.lower():
                unexplained.pop(index).message += f": {self._assertion}"
                break
        self._assertion = ""

    def _give_up_waiting(self) -> None:
        if self._awaited:
            self._context.missed(*self._awaited)
        self._awaited = None


def _opened_banner(key: str, value: str) -> tuple[str, Report]:
    if key == "OpenCL Platform":
        return "ocl", Report(driver=value)
    if key == "LevelZero driver version":
        return "l0", Report(driver="Level Zero", driver_version=value)
    return "sycl", Report(driver=f"SYCL over {value}" if value else "SYCL")
