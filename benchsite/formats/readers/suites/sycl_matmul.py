"""The matrix multiplication sample of oneAPI's SYCL training, and the many programs derived from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.assembly.results import measured, overrule
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.runs.document import Facts

_NAME = "SYCL matmul"
_DEVICE, _CONFIGURATION = "Offload Device", "Configuration"
_TIMES = ("Kernel Execution Time", "Compute Duration")
_DURATION = re.compile(rf"({printed.NUMBER}) (seconds|s|ms|us)")
_SETTING = re.compile(r"\b([A-Z_]+) ?= *(\w+)")
# The variants print alike. The sample's scripts echo each one's name before running it.
_PROGRAM = re.compile(r"(?:^|/)mm_dpcpp_(\w+)(?: -|$)")
_PRINTED_MATRIX = re.compile(r"\[0\]\[0\] ?=.*|Mismatch .*|(?:[-+\d.e\s]|inf|nan)*")


@dataclass
class _Invocation:
    line: int
    params: Facts
    stated: set[str] = field(default_factory=set)
    device: str = ""
    times: dict[str, tuple[float, str]] = field(default_factory=dict)
    has_failed: bool = False
    is_over: bool = False


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    if not any(mark in log.text for mark in (_DEVICE, *_TIMES)):
        return
    for invocation in _invocations(log, context):
        if invocation.times:
            yield _report(invocation)
        elif invocation.device:
            context.missed("the SYCL sample named its device, but printed no time", invocation.line)


def _invocations(log: Log, context: ReadContext) -> list[_Invocation]:
    found: list[_Invocation] = []
    line_above = ""
    for number, indented in log:
        line = indented.strip()
        key, colon, value = (part.strip() for part in line.partition(":"))
        if colon and (key in (_DEVICE, *_TIMES) or (key == _CONFIGURATION and "MATRIX_SIZE" in value)):
            if not found or _cannot_take(found[-1], key):
                program = _PROGRAM.search(line_above)
                found.append(_Invocation(number, {"program": program[1]} if program else {}))
                check_size(len(found), number)
            if not _took(found[-1], key, value):
                context.missed(f"{quoted(line)} gives no time in seconds", number)
        elif found and found[-1].times and not found[-1].is_over:
            # A FAIL counts only while nothing but the matrix has come since the times.
            found[-1].has_failed = line in ("FAIL", "FAILED")
            found[-1].is_over = not _PRINTED_MATRIX.fullmatch(line)
        line_above = line or line_above
    return found


def _cannot_take(invocation: _Invocation, key: str) -> bool:
    return key in invocation.stated or (bool(invocation.times) and key not in _TIMES)


def _took(invocation: _Invocation, key: str, value: str) -> bool:
    invocation.stated.add(key)
    if key == _DEVICE:
        invocation.device = value
    elif key == _CONFIGURATION:
        for name, size in _SETTING.findall(value):
            rows, _, columns = size.partition("x")
            invocation.params[name.lower()] = printed.parameter(rows if rows == columns else size)
    elif duration := _DURATION.fullmatch(value):
        invocation.times[key.lower()] = printed.number(duration[1]), duration[2].replace("seconds", "s")
        invocation.is_over = False
    else:
        return False
    return True


def _report(invocation: _Invocation) -> Report:
    results = [
        measured(_NAME, unit, time, params=invocation.params, metric=metric)
        for metric, (time, unit) in invocation.times.items()
    ]
    if invocation.has_failed:
        results = [overrule(result, "failed", "the product differs from the host's") for result in results]
    return name_device(Report(results=results), invocation.device)
