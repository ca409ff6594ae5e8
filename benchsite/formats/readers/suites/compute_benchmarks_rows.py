"""One row of Intel's compute-benchmarks, from its CSV or its table."""

import re
from dataclasses import dataclass, replace

from benchsite.formats.assembly.results import direction, measured, unmeasured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, Hints, quoted
from benchsite.runs import Result
from benchsite.runs.document import Facts
from benchsite.runs.units import Better

NAME_OPENING = re.compile(r"(?<!\w)([A-Z]\w*)\((?=api=[a-z0-9]+(?:[ )]|$))")

_CALL = re.compile(NAME_OPENING.pattern + r"((?:[^()]|\([^()]*\))*+)\)")
# What --dumpCommandLines prints in place of the name.
_COMMAND_LINE = re.compile(r'^[\s"]*--test=(\w+) (--api=\w+(?: --[^\s,;"]+)*)')
_ARGUMENT = re.compile(r"(?:^| )(?:--)?([\w-]+)=")
_STATUS = re.compile(r"[A-Z][A-Z_]{3,}(?: \(API\))?")
_CLOCK = re.compile(r"\[([CG]PU)\]")
_LABEL = re.compile(r"(.*)\[([^\[\]]+)\]")
# A number too wide for its column touches the one before.
_TOUCHING = re.compile(r"(\.\d{3}|%)(?=[-\d])")
_DECIMAL_COMMA = re.compile(r'[;\t"](?:(?:0|\d[\d.\s]{3,20}),\d{1,20}|\d{1,3},\d\d?) ?%?["\t;].{0,200}PU\]')
_SKIPS = {"NO_SUPPORT", "NO_SUPPORT (API)", "NO_IMPLEMENT", "SKIPPED", "FILTERED_OUT", "INVALID_ARGS", "NOOP"}
_COSTS = {"count", "clk", "uJ"}
_STATISTICS = 5


@dataclass(frozen=True)
class RowName:
    benchmark: str
    params: Facts


def hints_for(text: str, hints: Hints) -> Hints:
    """The hints, with a decimal comma if any row shows one, since three decimals look like thousands."""
    return (
        replace(hints, decimal_mark=",") if not hints.decimal_mark and _DECIMAL_COMMA.search(text) else hints
    )


def split_name(line: str) -> tuple[RowName, str] | None:
    """The test that the line names, and the rest of the line."""
    found = _CALL.search(line) or _COMMAND_LINE.match(line)
    if not found:
        return None
    _, *pieces = _ARGUMENT.split(found[2])
    params = {key: printed.parameter(value) for key, value in zip(pieces[::2], pieces[1::2], strict=True)}
    return RowName(found[1], params), line[found.end() :].removeprefix('"')


def cells_after_name(rest: str) -> list[str]:
    delimiter = rest.lstrip(" ")[:1]
    if delimiter in printed.DELIMITERS:
        return printed.cells(rest.lstrip(" "), delimiter)[1:]
    if _STATUS.fullmatch(rest.strip()):
        return [rest.strip()]
    clock = _CLOCK.search(rest)
    if not clock:
        return rest.split()
    statistics = rest[: clock.start()]
    if len(statistics.split()) < _STATISTICS:
        statistics = _TOUCHING.sub(r"\1 ", statistics)
    return [*statistics.split(), clock[0], rest[clock.end() :].strip()]


def result_of(case: RowName, cells: list[str], hints: Hints) -> Result:
    if _STATUS.fullmatch(cells[0]):
        return _without_numbers(case, cells[0])
    if _CLOCK.fullmatch(cells[0]):
        return _without_numbers(case, "NOOP")
    clock = _CLOCK.fullmatch(cells[_STATISTICS]) if len(cells) > _STATISTICS + 1 else None
    label = clock and _LABEL.fullmatch(cells[_STATISTICS + 1])
    if not clock or not label:
        raise FormatError("it should have five statistics, [CPU] or [GPU], and a [unit]")
    mean, median, least, most = printed.row_of_numbers([*cells[:2], *cells[3:_STATISTICS]], hints)
    # Where the decimal mark is a comma, a spreadsheet may leave the percentage alone as text.
    (spread,) = printed.row_of_numbers([cells[2].removesuffix("%").strip().replace(",", ".")], hints)
    # A spreadsheet may save the percentage as a fraction.
    stddev = abs(mean * spread) / (100 if cells[2].endswith("%") else 1)
    name, unit = label[1].strip(), label[2]
    result = measured(
        case.benchmark,
        unit,
        median,
        params=case.params,
        # `time` is the row that has no label unless a counter is printed beside it.
        metric="" if name == "time" else name,
        summary={"mean": mean, "stddev": float(f"{stddev:.6g}"), "min": least, "max": most},
        claimed=_better(name, unit, hints),
    )
    result.flags = [f"{clock[1]} clock"]
    return result


def _without_numbers(case: RowName, token: str) -> Result:
    return unmeasured("skipped" if token in _SKIPS else "failed", case.benchmark, token, params=case.params)


def _better(label: str, unit: str, hints: Hints) -> Better:
    is_cost = unit in _COSTS or (unit == "%" and "cpu" in label.lower())
    better = direction(unit, "lower" if is_cost else None, label) or hints.better
    if not better:
        raise FormatError(f"the unit {quoted(unit)} does not say which way is better: give --better")
    return better
