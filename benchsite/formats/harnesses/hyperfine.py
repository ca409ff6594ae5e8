"""hyperfine's --export-json."""

from collections.abc import Iterator
from typing import Any

import msgspec

from benchsite.formats.figures import measured, overrule
from benchsite.formats.harnesses.hyperfine_scans import Filled, templates
from benchsite.formats.reading import Reading
from benchsite.formats.report import Report
from benchsite.formats.shapes import first_has_keys, has_keys, shaped
from benchsite.runs import Result

_STATISTICS = ("min", "max", "mean", "stddev", "user", "system")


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


def read(data: object, _reading: Reading) -> Iterator[Report]:
    timings = shaped(data, _File).results
    named = zip(timings, templates([Filled(one.command, _params(one)) for one in timings]), strict=True)
    yield Report(results=[result for timing, name in named for result in _results(timing, name)])


def _params(timing: _Timing) -> dict[str, str]:
    told = timing.parameters or {"parameter": timing.parameter}
    return {name: str(value) for name, value in told.items() if name and value is not None}


def _results(timing: _Timing, name: str) -> list[Result]:
    params = _params(timing)
    typical = timing.mean if timing.median is None else timing.median
    summary = {statistic: getattr(timing, statistic) for statistic in _STATISTICS}
    results = [measured(name, "s", timing.times or typical, params=params, summary=summary)]
    if timing.memory_usage_byte:
        results.append(measured(name, "B", timing.memory_usage_byte, params=params, metric="memory"))
    failures = [code for code in timing.exit_codes if code != 0]
    for result in results:
        result.command = timing.command
        if failures:
            how = "died of a signal" if failures[0] is None else f"exited with status {failures[0]}"
            overrule(result, "failed", f"{len(failures)} of {len(timing.exit_codes)} runs failed; one {how}")
    return results
