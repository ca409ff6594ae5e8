"""NVBench's JSON. Before version 1.0, its lists were objects keyed by display name, and it had no tags."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.assembly.results import direction, is_finite, measured, unmeasured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, ReadContext, quoted
from benchsite.formats.parsing.shapes import first_has_keys, first_lacks, has_keys, known_facts, shaped
from benchsite.runs import Result
from benchsite.runs.document import Facts, Scalar
from benchsite.runs.vendors import is_amd

_OLD_NAMES = {
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "CPU Relative Standard Deviation (Cold)": "nv/cold/time/cpu/stdev/relative",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Element Throughput": "nv/cold/bw/item_rate",
    "Average Global Memory Throughput": "nv/cold/bw/global/bytes_per_second",
}
_OLD_BOOKKEEPING = (
    "Number of Samples",
    "Element count",
    "Input Buffer Size",
    "Output Buffer Size",
    "Percent Peak",
)
# A state is measured either cold or on the CPU alone. That time is its main result, and has no metric.
_TIMES = {
    "nv/cold/time/gpu": "",
    "nv/cpu_only/time/cpu": "",
    "nv/cold/time/cpu": "cold CPU time",
    "nv/batch/time/gpu": "batch GPU time",
}
_STATISTICS = {
    **{name: name for name in ("mean", "min", "max", "q1", "q3")},
    "stdev/absolute": "stddev",
    "ir/absolute": "iqr",
    "iqr/absolute": "iqr",
}
_RATES = {"bw/item_rate": ("item rate", "items/s"), "bw/global/bytes_per_second": ("bandwidth", "B/s")}
_HINTED_UNITS = {
    "duration": "s",
    "item_rate": "items/s",
    "byte_rate": "B/s",
    "bytes": "B",
    "percentage": "ratio",
}
_DEVICE_PROPERTIES = ("sm_version", "number_of_sms", "global_memory_size", "ecc_state")


class _Value(Struct):
    name: str = ""
    type: str = ""
    value: str | int | float | None = None


class _State(Struct):
    device: int | None = None
    axis_values: list[_Value] | dict[str, _Value] | None = None
    summaries: list[dict[str, Any]] | dict[str, dict[str, Any]] | None = None
    is_skipped: bool = False
    skip_reason: str = ""


class _Benchmark(Struct):
    name: str
    states: list[_State] | dict[str, _State] | None = None


class _Release(Struct):
    string: str = ""
    git_sha: str = ""


class _Meta(Struct):
    version: dict[str, _Release] = {}


class _File(Struct):
    benchmarks: list[_Benchmark] | None
    devices: list[dict[str, Any]] | None = None
    meta: _Meta | None = None


class Summary(Struct):
    tag: str
    name: str
    hint: str
    is_hidden: bool
    value: float


def recognises(data: Any) -> bool:
    if not has_keys(data, "benchmarks") or first_lacks(data["benchmarks"], "states", "axes"):
        return False
    return "devices" in data or first_has_keys(data["benchmarks"], "states")


def read(data: object, context: ReadContext) -> list[Report]:
    file = shaped(data, _File)
    reports = _by_device(file.devices or [])
    for benchmark in file.benchmarks or []:
        states = benchmark.states or []
        for state in states.values() if isinstance(states, dict) else states:
            unlisted = (
                Report() if state.device is None else Report(device=f"gpu{state.device}", driver="CUDA")
            )
            reports.setdefault(str(state.device), unlisted).results += _results(
                benchmark.name, state, context
            )
    # The revision is the harness's, neither the benchmarks' nor that of the code under test.
    if release := file.meta and file.meta.version.get("nvbench"):
        for report in reports.values():
            report.components = known_facts({"nvbench": release.git_sha or release.string})
    return list(reports.values())


def driver_of(model: str) -> str:
    """The runtime that goes with a card, since AMD's port hipBench writes the same output and names none."""
    return "HIP" if is_amd(model) else "CUDA"


def _by_device(devices: list[dict[str, Any]]) -> dict[str, Report]:
    reports = {}
    seen: Counter[str] = Counter()
    for device in devices:
        if not isinstance(model := device.get("name"), str):
            raise FormatError(
                f"`devices` lists one without a `name`: its keys are {quoted(', '.join(device))}"
            )
        seen[model] += 1
        properties = known_facts({name: device.get(name) for name in _DEVICE_PROPERTIES})
        report = Report(driver=driver_of(model), device_properties=properties)
        reports[str(device.get("id"))] = name_device(report, model, seen[model])
    return reports


def _results(benchmark: str, state: _State, context: ReadContext) -> list[Result]:
    params = {name: _axis_value(value) for name, value in _by_name(state.axis_values).items()}
    if state.is_skipped:
        # NVBench records a benchmark that threw as skipped.
        threw = state.skip_reason.startswith("Unexpected error")
        return [unmeasured("failed" if threw else "skipped", benchmark, state.skip_reason, params=params)]
    return measurements(benchmark, params, list(_summaries(state)), context)


def measurements(
    benchmark: str, params: Facts, summaries: list[Summary], context: ReadContext
) -> list[Result]:
    """The results of one state that was not skipped."""
    values = {summary.tag: summary.value for summary in summaries}
    results = [*_times(benchmark, params, values), *_rates(benchmark, params, values)]
    results += _counters(benchmark, params, summaries, context)
    if not results:
        context.warn(f"a state of {quoted(benchmark)} is not skipped, but has no measurements")
    return results


def _by_name(values: list[_Value] | dict[str, _Value] | None) -> dict[str, _Value]:
    return values if isinstance(values, dict) else {value.name: value for value in values or []}


def _axis_value(axis: _Value) -> Scalar:
    text = str(axis.value)
    if axis.type == "float64" and re.fullmatch(printed.NUMBER, text) and is_finite(printed.number(text)):
        return printed.number(text)
    return printed.parameter(text)


def _summaries(state: _State) -> Iterator[Summary]:
    stated = state.summaries or []
    for key, fields in stated.items() if isinstance(stated, dict) else (("", fields) for fields in stated):
        if "data" in fields or "values" in fields:
            listed = shaped(fields.get("data") or fields.get("values") or [], list[_Value])
            flat = fields | {value.name: value.value for value in listed}
        else:
            flat = {
                name: part.get("value") if isinstance(part, dict) else part for name, part in fields.items()
            }
        name = str(flat.get("name") or key)
        tag = str(flat.get("tag") or _OLD_NAMES.get(name, name))
        text = str(flat.get("value"))
        if re.fullmatch(printed.NUMBER, text):
            yield Summary(tag, name or tag, str(flat.get("hint")), "hide" in flat, printed.number(text))
        elif tag.endswith(("/mean", "/median")):
            raise FormatError(f"{quoted(tag)} is {quoted(text)}, not a number")


def _times(benchmark: str, params: Facts, values: dict[str, float]) -> Iterator[Result]:
    for prefix, metric in _TIMES.items():
        summary = {
            name: values[tag] for end, name in _STATISTICS.items() if (tag := f"{prefix}/{end}") in values
        }
        value = values.get(f"{prefix}/median", summary.get("mean"))
        noise = values.get(f"{prefix}/stdev/relative")
        if noise is not None and "mean" in summary:
            summary.setdefault("stddev", noise * summary["mean"])
        if value is not None:
            yield measured(benchmark, "s", value, params=params, metric=metric, summary=summary)


def _rates(benchmark: str, params: Facts, values: dict[str, float]) -> Iterator[Result]:
    for mode in ("cold", "batch", "cpu_only"):
        for end, (name, unit) in _RATES.items():
            if (value := values.get(f"nv/{mode}/{end}")) is not None:
                yield measured(benchmark, unit, value, params=params, metric=f"{mode} {name}")


def _counters(
    benchmark: str, params: Facts, summaries: list[Summary], context: ReadContext
) -> Iterator[Result]:
    """The benchmark's own summaries, where the user, their hint or their name tells which way is better."""
    for summary in summaries:
        unit = _HINTED_UNITS.get(summary.hint, "count")
        is_own = not summary.is_hidden and not summary.tag.startswith(("nv/", *_OLD_BOOKKEEPING))
        chosen = context.counter_direction(summary.name) if is_own else None
        if chosen or (is_own and direction(unit, None, summary.name)):
            yield measured(benchmark, unit, summary.value, params=params, metric=summary.name, chosen=chosen)
