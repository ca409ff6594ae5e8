"""The catalogue in the docs, from the benchmarks' declarations."""

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from benchsite_kernels.harness.declaration import Api, Benchmark, Param

_HEAD = """\
# Catalogue

`benchsite-collector list --suite full --markdown` writes this page from the declarations, and
[the suite](suite.md) says how a case is measured. Sizes are in bytes, K is 1,024, and GB is 10⁹ bytes. The
kernels are our own: a benchmark that is modelled on another suite's does not give that suite's score.
"""

_WIDTH = 120
_API_NAMES = {"opencl": "OpenCL", "cuda": "CUDA"}


class _Place(NamedTuple):
    api: Api
    cpu: bool
    words: str


_ON_GPU = _Place("opencl", False, "on a GPU")
_PLACES = _Place("opencl", True, "on a CPU"), _ON_GPU, _Place("cuda", False, "under CUDA")


def markdown(benchmarks: Sequence[Benchmark]) -> str:
    return "\n".join([_HEAD, *map(_section, sorted(benchmarks, key=lambda benchmark: benchmark.name))])


def _section(benchmark: Benchmark) -> str:
    fixed = {name: value for name, value in benchmark.recorded().items() if name != "loop"}
    title = benchmark.name + (f" ({', '.join(map(str, fixed.values()))})" if fixed else "")
    lines = [f"## {title}", "", " ".join((inspect.getdoc(benchmark.function) or "").split()), ""]
    if benchmark.after:
        lines.append(f"- Modelled on: {benchmark.after}")
    only_gpus = "" if any(place.cpu for place in _places(benchmark)) else ", on a GPU"
    lines.append(f"- Suite on the site: `{benchmark.suite}`")
    lines.append(f"- Runs under: {' and '.join(_API_NAMES[api] for api in benchmark.apis)}{only_gpus}")
    metrics = (
        f"`{metric.name}` in {metric.unit}, by the {metric.clock}'s clock" for metric in benchmark.metrics
    )
    lines.append(f"- Gives: {'; '.join(metrics)}")
    lines.append(f"- Cases: {_per_device(benchmark, partial(_count, full=True))}")
    if benchmark.quick:
        lines[-1] += f"; in the quick suite {_per_device(benchmark, partial(_count, full=False))}"
    names = {name: None for place in _places(benchmark) for name in _values(benchmark, place)}
    lines += [f"- `{name}`: {_per_device(benchmark, partial(_values_of, name=name))}" for name in names]
    return "\n".join(map(_wrapped, lines)) + "\n"


def _wrapped(line: str) -> str:
    indent = "  " if line.startswith("- ") else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _places(benchmark: Benchmark) -> list[_Place]:
    return [place for place in _PLACES if benchmark.cases(full=True, cpu=place.cpu, api=place.api)]


def _per_device(benchmark: Benchmark, describe: Callable[[Benchmark, _Place], str]) -> str:
    """One text if all places agree. CUDA is named only where it differs from OpenCL on a GPU."""
    texts = {place: describe(benchmark, place) for place in _places(benchmark)}
    if len(set(texts.values())) == 1:
        return texts.popitem()[1]
    return ", ".join(
        f"{text} {place.words}"
        for place, text in texts.items()
        if place.api == "opencl" or text != texts.get(_ON_GPU)
    )


def _count(benchmark: Benchmark, place: _Place, full: bool) -> str:
    return str(len(benchmark.cases(full=full, cpu=place.cpu, api=place.api)))


def _values_of(benchmark: Benchmark, place: _Place, name: str) -> str:
    return _values(benchmark, place).get(name, "none")


def _values(benchmark: Benchmark, place: _Place) -> dict[str, str]:
    taken = defaultdict(set)
    for params in benchmark.cases(full=True, cpu=place.cpu, api=place.api):
        for name, value in params.items():
            taken[name].add(value)
    return {
        name: ", ".join(map(_spelt, sorted(values, key=lambda value: (isinstance(value, str), value))))
        for name, values in taken.items()
    }


def _spelt(value: Param) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    for suffix, unit in (("G", 2**30), ("M", 2**20), ("K", 2**10)):
        if isinstance(value, int) and value and not value % unit:
            return f"{value // unit}{suffix}"
    return str(value)
