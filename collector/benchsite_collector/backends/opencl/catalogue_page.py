"""The catalogue in the docs, from the benchmarks' declarations."""

import inspect
from collections import defaultdict
from collections.abc import Sequence

from benchsite_kernels.harness.declaration import Benchmark, Param

_HEAD = """\
# Catalogue

`benchsite-collector list --suite full --markdown` writes this page from the declarations, and
[the suite](suite.md) says how a case is measured. Sizes are in bytes, K is 1,024, and GB is 10⁹ bytes. The
kernels are our own: a benchmark that is modelled on another suite's does not give that suite's score.
"""


def markdown(benchmarks: Sequence[Benchmark]) -> str:
    return "\n".join([_HEAD, *map(_section, sorted(benchmarks, key=lambda benchmark: benchmark.name))])


def _section(benchmark: Benchmark) -> str:
    fixed = {name: value for name, value in benchmark.recorded().items() if name != "loop"}
    title = benchmark.name + (f" ({', '.join(map(str, fixed.values()))})" if fixed else "")
    lines = [f"## {title}", "", " ".join((inspect.getdoc(benchmark.function) or "").split()), ""]
    if benchmark.after:
        lines.append(f"- Modelled on: {benchmark.after}")
    metrics = (
        f"`{metric.name}` in {metric.unit}, by the {metric.clock}'s clock" for metric in benchmark.metrics
    )
    lines.append(f"- Gives: {'; '.join(metrics)}")
    quick, full = (
        [len(benchmark.cases(full=full, cpu=cpu)) for cpu in (True, False)] for full in (False, True)
    )
    lines.append(
        f"- Cases: {_per_device(*map(str, full))}"
        + (f"; in the quick suite {_per_device(*map(str, quick))}" if any(quick) else "")
    )
    on_cpu, on_gpu = (_values(benchmark, cpu) for cpu in (True, False))
    lines += [
        f"- `{name}`: {_per_device(on_cpu.get(name, 'none'), on_gpu.get(name, 'none'))}"
        for name in on_cpu | on_gpu
    ]
    return "\n".join(lines) + "\n"


def _per_device(on_cpu: str, on_gpu: str) -> str:
    return on_cpu if on_cpu == on_gpu else f"{on_cpu} on a CPU, {on_gpu} on a GPU"


def _values(benchmark: Benchmark, cpu: bool) -> dict[str, str]:
    taken = defaultdict(set)
    for params in benchmark.cases(full=True, cpu=cpu):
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
