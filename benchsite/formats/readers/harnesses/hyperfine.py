"""hyperfine's --export-json."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec

from benchsite.formats.assembly.report import Report
from benchsite.formats.assembly.results import measured, overrule
from benchsite.formats.parsing.context import ReadContext
from benchsite.formats.parsing.shapes import first_has_keys, has_keys, shaped
from benchsite.runs import Result

_STATISTICS = ("min", "max", "mean", "stddev", "user", "system")

# Each place where a value occurs doubles the templates that could have given a command.
_MOST_TEMPLATES = 256
_LONGEST_COMMAND = 4_000


class _Timing(msgspec.Struct):
    command: str
    mean: float
    median: float | None = None
    min: float | None = None
    max: float | None = None
    stddev: float | None = None
    user: float | None = None
    system: float | None = None
    times: list[float] | None = None
    memory_usage_byte: list[float] | None = None
    exit_codes: list[int | None] = []
    parameters: dict[str, object] | None = None
    parameter: object = None


class _File(msgspec.Struct):
    results: list[_Timing]


def recognises(data: Any) -> bool:
    return has_keys(data, "results") and first_has_keys(data["results"], "command", "mean")


def read(data: object, _context: ReadContext) -> Iterator[Report]:
    timings = shaped(data, _File).results
    names = templates([Filled(one.command, _params(one)) for one in timings])
    commands = zip(timings, names, _own_memory(timings), strict=True)
    yield Report(results=[result for command in commands for result in _results(*command)])


def _own_memory(timings: list[_Timing]) -> Iterator[list[float]]:
    """Each command's memory figures, or none where they may be an earlier command's.

    hyperfine reads the peak over all the processes that it has run so far. Figures that ever fall
    cannot be such a peak, so they come from a version that measures each process alone.
    """
    figures = [timing.memory_usage_byte or [] for timing in timings]
    is_running_peak = all(earlier <= later for earlier, later in pairwise(chain(*figures)))
    peak = 0.0
    for own in figures:
        yield own if own and min(own) > peak else []
        if is_running_peak:
            peak = max([peak, *own])


def _params(timing: _Timing) -> dict[str, str]:
    stated = timing.parameters or {"parameter": timing.parameter}
    return {name: str(value) for name, value in stated.items() if name and value is not None}


def _results(timing: _Timing, name: str, memory: list[float]) -> list[Result]:
    params = _params(timing)
    typical = timing.mean if timing.median is None else timing.median
    summary = {statistic: getattr(timing, statistic) for statistic in _STATISTICS}
    results = [measured(name, "s", timing.times or typical, params=params, summary=summary)]
    if memory:
        results.append(measured(name, "B", memory, params=params, metric="memory"))
    failures = [code for code in timing.exit_codes if code != 0]
    for result in results:
        result.command = timing.command
        if failures:
            how = "died of a signal" if failures[0] is None else f"exited with status {failures[0]}"
            overrule(result, "failed", f"{len(failures)} of {len(timing.exit_codes)} runs failed; one {how}")
    return results


class Filled(NamedTuple):
    command: str
    params: dict[str, str]


def templates(scan: Sequence[Filled]) -> list[str]:
    """For each command, the template that explains the most commands of the file."""
    possible = [dict.fromkeys([_by_whole_words(one), *_possible(one)]) for one in scan]
    explained = Counter(template for own in possible for template in own)
    return [max(own, key=explained.__getitem__) for own in possible]


def _by_whole_words(filled: Filled) -> str:
    """The best guess from one command alone."""
    command = filled.command
    for name, value in filled.params.items():
        places = list(re.finditer(rf"(?<![\w.]){re.escape(value)}(?![\w.])", command)) if value else []
        if len(places) == 1:
            command = f"{command[: places[0].start()]}{{{name}}}{command[places[0].end() :]}"
    return command


def _possible(filled: Filled) -> Iterator[str]:
    """The templates that could give a command, with the fewest placeholders first."""
    command = filled.command
    begun = [("", 0)] if len(command) <= _LONGEST_COMMAND else []
    for head, start in begun:
        yield head + command[start:]
        for name, value in filled.params.items():
            at = command.find(value, start) if value else -1
            while at >= 0 and len(begun) < _MOST_TEMPLATES:
                begun.append((f"{head}{command[start:at]}{{{name}}}", at + len(value)))
                at = command.find(value, at + 1)
