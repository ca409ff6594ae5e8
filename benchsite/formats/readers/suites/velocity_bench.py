"""The Velocity-Bench workloads that print their result. easyWave, which logs it, has a reader of its own."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchsite.formats.assembly.report import Report
from benchsite.formats.assembly.results import measured, overrule
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.parsing.printed import NUMBER
from benchsite.formats.readers.suites import easywave
from benchsite.runs.document import Facts


@dataclass(frozen=True)
class _Figure:
    """A line that begins with `lead` must go on with a number and `tail`."""

    workload: str
    lead: str
    tail: str
    unit: str
    metric: str = ""


_TOTAL_TIME = " - total time for whole calculation:"
_FIGURES = [
    _Figure("hashtable", "hashtable - compute time:", "s", "s", "compute time"),
    _Figure("hashtable", f"hashtable{_TOTAL_TIME}", "s", "s"),
    _Figure("bitcracker", f"bitcracker{_TOTAL_TIME}", "s", "s"),
    _Figure("sobelfilter", f"sobelfilter{_TOTAL_TIME}", "s", "s"),
    _Figure("cudaSift", "Avg workload time =", "ms", "ms"),
    _Figure("cudaSift", "Total workload time =", "ms", "ms", "total time"),
    _Figure("QuickSilver", "Figure Of Merit", "[Num Mega Segments / Cycle Tracking Time]", "Msegments/s"),
    _Figure("QuickSilver", "Figure Of Merit", "[Num Segments / Cycle Tracking Time]", "segments/s"),
    _Figure("hashtable", "", "million keys/second", "Mkeys/s", "throughput"),
]
_LEADS = tuple(figure.lead for figure in _FIGURES if figure.lead)
_NUMBER_AND_TAIL = re.compile(rf"\s*({NUMBER})\s+(.*)")
_OPENING = re.compile(
    r"-+> (?P<bitcracker>BitCracker):"
    r"|\w+: Welcome to the \w+ version of (?P<sobelfilter>Sobel)"
    r"|(?P<QuickSilver>Quicksilver Version) *:"
    r"|UNKN: (?P<cudaSift>User input parameters):"
)
_SIFT_ROUND = "Image size = ("
_PARAMS = {
    "sobelfilter": re.compile(
        r"\w+: (?:Welcome to the (?P<api>\w+) version|Input image file: (?:.*[/\\])?(?P<image>.+)"
        r"|Launching \w+ kernel with # of iterations: (?P<iterations>\d+))"
    ),
    "cudaSift": re.compile(r"Image size = \((?P<width>\d+),(?P<height>\d+)\)"),
    "QuickSilver": re.compile(r"inputFile: (?:.*[/\\])?(?P<input>.+)"),
}
# Each of these is followed by a time as if nothing had happened.
_FAILURES = {
    "sobelfilter": re.compile(r"Exception\b|.{0,40}\b(?i:verification\b.{0,20}\bfail)"),
    "cudaSift": re.compile(r"Data verification FAILED|Threshold values should be"),
    "QuickSilver": re.compile(r"FAIL::"),
}
_MARKS = (*_LEADS, "million keys/second", "BitCracker:", "of Sobel", "Quicksilver Version", _SIFT_ROUND)
_UNVERIFIED = "the check of the hash table began, but did not end in `Success`"
_WRONG_TABLE = re.compile(r"Duplicate key found|# of unique keys|Hashtable \w+ not found|Exception caught")
_PASSWORDS = re.compile(r"Total passwords evaluated: (\d{1,15})")
_NO_ATTACK = "the attack was not completed"


@dataclass
class _Invocation:
    workload: str
    line: int
    params: Facts = field(default_factory=dict)
    version: str = ""
    failure: str = ""
    figures: dict[_Figure, float] = field(default_factory=dict)


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    yield from easywave.read(log, context)
    if not any(mark in log.text for mark in _MARKS):
        return
    for invocation in _invocations(log, context):
        if invocation.figures:
            yield _report(invocation)
        else:
            cause = f": {invocation.failure}" if invocation.failure else ""
            context.missed(f"{invocation.workload} began, but printed no result{cause}", invocation.line)


def _invocations(log: Log, context: ReadContext) -> list[_Invocation]:
    found: list[_Invocation] = []
    for number, indented in log:
        line, current = indented.strip(), found[-1] if found else None
        check_size(len(found), number)
        if line.startswith(_LEADS) or line.endswith(" million keys/second"):
            _take_figure(found, number, line, context)
            continue
        if workload := _opened_by(line, current):
            # bitcracker prints a time even if it could not read its input.
            failure = _NO_ATTACK if workload == "bitcracker" else ""
            found.append(current := _Invocation(workload, number, failure=failure))
        if current and current.workload == "hashtable":
            _follow_verification(current, number, line)
        elif current and not current.figures:
            _describe(current, line)
    return found


def _opened_by(line: str, current: _Invocation | None) -> str | None:
    if line.startswith(_SIFT_ROUND):
        is_further_round = current and current.workload == "cudaSift" and not current.figures
        return None if is_further_round else "cudaSift"
    opening = _OPENING.match(line)
    return opening.lastgroup if opening else None


def _take_figure(found: list[_Invocation], number: int, line: str, context: ReadContext) -> None:
    for figure in _FIGURES:
        rest = _NUMBER_AND_TAIL.fullmatch(line, len(figure.lead)) if line.startswith(figure.lead) else None
        if rest and rest[2] == figure.tail:
            if not found or found[-1].workload != figure.workload or _is_past(found[-1], figure):
                found.append(_Invocation(figure.workload, number))
            found[-1].figures[figure] = printed.number(rest[1])
            found[-1].line = number
            return
    context.missed(f"the Velocity-Bench result {quoted(line)} is malformed or cut short", number)


def _is_past(invocation: _Invocation, figure: _Figure) -> bool:
    """`_FIGURES` is in the order of printing."""
    return any(_FIGURES.index(earlier) >= _FIGURES.index(figure) for earlier in invocation.figures)


def _describe(invocation: _Invocation, line: str) -> None:
    if invocation.workload == "bitcracker":
        if line.endswith("attack completed"):
            invocation.failure = ""
        elif passwords := _PASSWORDS.fullmatch(line):
            invocation.params["passwords"] = int(passwords[1])
    elif stated := _PARAMS[invocation.workload].match(line):
        invocation.params |= {
            key: printed.parameter(text) for key, text in stated.groupdict().items() if text
        }
    elif _FAILURES[invocation.workload].match(line):
        invocation.failure = invocation.failure or line
    elif line.startswith("Quicksilver Git Hash"):
        invocation.version = line.partition(":")[2].strip()


def _follow_verification(hashtable: _Invocation, number: int, line: str) -> None:
    if line.startswith("Timing std::unordered_map") and number <= hashtable.line + 2:
        hashtable.failure = _UNVERIFIED
    elif hashtable.failure == _UNVERIFIED:
        if line == "Success":
            hashtable.failure = ""
        elif _WRONG_TABLE.match(line):
            hashtable.failure = line


def _report(invocation: _Invocation) -> Report:
    report = Report()
    for figure, value in invocation.figures.items():
        result = measured(figure.workload, figure.unit, value, params=invocation.params, metric=figure.metric)
        result.version = _rate_definition(invocation) if figure.metric == "throughput" else invocation.version
        report.results.append(
            overrule(result, "failed", invocation.failure) if invocation.failure else result
        )
    return report


def _rate_definition(hashtable: _Invocation) -> str:
    """The rate once counted set-up time. It was then exactly a power of two of keys over the total time."""
    values = {figure.metric: value for figure, value in hashtable.figures.items()}
    keys = values["throughput"] * 1e6 * values.get("", 0)
    if not 0 < keys < math.inf:
        return ""
    return "with set-up" if abs(math.remainder(math.log2(keys), 1)) < 1e-4 else "without set-up"
