"""The OCLPerfKernelThroughput test of AMD's ocltst. Its other tests print other things in the same place."""

import re
from collections.abc import Iterator

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.assembly.results import measured, overrule, unmeasured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import ReadContext
from benchsite.formats.parsing.logs import Log
from benchsite.formats.parsing.printed import NUMBER
from benchsite.runs import Result
from benchsite.runs.document import Facts

_NAME = "OCLPerfKernelThroughput"
_ANY_TEST = re.compile(r"\b(OCL\w+)\[ *(\d{1,6})\]")
_DESCRIPTION = re.compile(
    r"Kernel: *(?P<kernel>\w+); Work: *(?P<work>\d+); Buff: *(?P<buffer_bytes>\d+); Path: *(?P<path>\w+); +"
    rf"(?P<bandwidth>{NUMBER}) GB/s; +(?P<compute>{NUMBER}) GFlop/s;"
)
_TIME = r"-?(?:\d+\.\d{3}|inf|nan)"
_VERDICT = re.compile(
    rf"(?P<verdict>PASSED|FAILED): (?P<kind>[CG]PU)\[(?P<index>\d{{1,3}})\] T\[\d+\] \[ *\d+\],"
    rf" +(?P<time>{_TIME})(?P<message>.*)"
)
_TIME_ALONE = re.compile(rf"\] +({_TIME})$")
_MODULE = re.compile(r"The OpenCL Testing Module \S+ Version = (\d+)")
_BANNER_KEYS = ("Device Name", "Board Name", "Driver Version")
_TOO_BIG = "REQUESTED DATA SIZE EXCEEDS GLOBAL MEMORY"
# The tool's "GB/s" divides by 1024³.
_UNITS = {"": "us", "bandwidth": "GiB/s", "compute": "GFLOP/s"}
_SUBTESTS = 240


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    if _NAME not in log.text:
        return
    banner: dict[str, str] = {}
    subtest: _Subtest | None = None
    for number, line in log:
        _follow_banner(banner, line.strip())
        if "OCL" in line and (test := _ANY_TEST.search(line)):
            _give_up(subtest, context)
            subtest = _Subtest(int(test[2]), number) if test[1] == _NAME else None
        # Threads on several devices print their names first, and their descriptions on lines of their own.
        if subtest is None and "GFlop/s;" in line and _DESCRIPTION.search(line):
            subtest = _Subtest(None, number)
        if subtest and (report := subtest.ended_by(line, banner)):
            for result in report.results:
                result.version = banner.get("version", "")
            yield report
            subtest = None
    _give_up(subtest, context)


class _Subtest:
    def __init__(self, index: int | None, line: int) -> None:
        self.index = index
        self.line = line
        self._is_too_big = False

    def ended_by(self, line: str, banner: dict[str, str]) -> Report | None:
        self._is_too_big |= _TOO_BIG in line
        verdict, description = _VERDICT.search(line), _DESCRIPTION.search(line)
        params = _described(description) if description else _numbered(self.index)
        if not params:
            return None
        if not verdict:
            time = _TIME_ALONE.search(line) if _NAME in line else None
            return _on_device([_unverified(params, time[1])], banner, "GPU", 0) if time else None
        if verdict["verdict"] == "FAILED":
            message = " ".join(verdict["message"].split()) or "FAILED"
            results = [
                unmeasured("failed", _NAME, message, params=params, metric=metric) for metric in _UNITS
            ]
        elif self._is_too_big:
            message = "the buffer exceeds the device's memory"
            results = [
                unmeasured("skipped", _NAME, message, params=params, metric=metric) for metric in _UNITS
            ]
        elif description:
            results = _measurements(params, {"": verdict["time"], **description.groupdict()})
        else:
            return None
        return _on_device(results, banner, verdict["kind"], int(verdict["index"]))


def _follow_banner(banner: dict[str, str], line: str) -> None:
    key, _, value = line.partition(":")
    if line == "Compute Device info:":
        banner.clear()
        banner.update(dict.fromkeys(_BANNER_KEYS, ""))
    elif key == "Total Run Tests":
        banner.clear()
    elif key in _BANNER_KEYS and banner.get(key) == "":
        banner[key] = value.strip()
    elif module := _MODULE.match(line):
        banner["version"] = module[1]


def _give_up(subtest: _Subtest | None, context: ReadContext) -> None:
    if subtest:
        context.missed(f"this subtest of {_NAME} has no whole result", subtest.line)


def _described(description: re.Match[str]) -> Facts:
    return {name: printed.parameter(description[name]) for name in ("kernel", "work", "buffer_bytes", "path")}


def _numbered(index: int | None) -> Facts:
    """The params that a subtest's number encodes. One that fails while it is set up prints no others."""
    if index is None or index >= _SUBTESTS:
        return {}
    elements, work, is_matmul = 4 ** (index // 2 % 12 + 1), 4 ** (index // 24 % 5), index < _SUBTESTS // 2
    return {
        "kernel": "MatMul" if is_matmul else "Madds",
        "work": work,
        "buffer_bytes": 4 * elements * (2 * work + 1) if is_matmul else 32 * elements,
        "path": "Device" if index % 2 else "Host",
    }


def _measurements(params: Facts, texts: dict[str, str]) -> list[Result]:
    return [
        measured(_NAME, unit, printed.number(texts[metric]), params=params, metric=metric)
        for metric, unit in _UNITS.items()
    ]


def _unverified(params: Facts, time: str) -> Result:
    result = measured(_NAME, _UNITS[""], printed.number(time), params=params)
    return overrule(result, "suspect", "with -P, ocltst does not say whether the test passed")


def _on_device(results: list[Result], banner: dict[str, str], kind: str, index: int) -> Report:
    report = Report(results=results, device=f"{kind.lower()}{index}")
    if model := banner.get("Board Name") or banner.get("Device Name"):
        name_device(report, model, index + 1)
        report.driver, report.driver_version = "AMD Accelerated Parallel Processing", banner["Driver Version"]
    return report
