"""Go's results as github-action-benchmark stores them: an entry for each repeat and each value of -cpu."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from benchsite.formats.assembly.results import measured, unmeasured
from benchsite.runs import Result

_METRIC = re.compile(r"(?<!\S)(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) +(\S+)")
_EXTRA = re.compile(r"\d+ times(?:\s+(\d{1,9}) procs)?")


class Entry(NamedTuple):
    name: str
    value: float | None
    unit: str
    extra: str


class _Name(NamedTuple):
    name: str
    procs: int | None


class _Figure(NamedTuple):
    case: _Name
    unit: str
    value: float | None


def results(entries: Sequence[Entry]) -> list[Result]:
    """The entries as results. Neighbours of one name are repeats, and a later one is another package's.

    Where all the names return in the same order, the whole suite was run again.
    """
    blocks = [(case, list(own)) for case, own in groupby(_figures(entries), key=lambda figure: figure.case)]
    cases = [case for case, _ in blocks]
    distinct = list(dict.fromkeys(cases))
    is_repeated = cases == distinct * (len(cases) // max(len(distinct), 1))
    samples: dict[tuple[_Name, int, str], list[float | None]] = defaultdict(list)
    namesakes: Counter[_Name] = Counter()
    for case, figures in blocks:
        namesakes[case] += not is_repeated
        for figure in figures:
            samples[case, namesakes[case], figure.unit].append(figure.value)
    return [_result(case, unit, values) for (case, _, unit), values in samples.items()]


def _figures(entries: Sequence[Entry]) -> Iterator[_Figure]:
    """An entry's metrics: its own, and those that trail its unit."""
    trailing: list[_Figure] = []
    for entry in entries:
        unit, _, rest = entry.unit.partition("\t")
        name = entry.name.removesuffix(f" - {unit}")
        # Go leaves the number of processors out of the name where it is 1.
        extra = _EXTRA.match(entry.extra)
        case = _Name(name.strip(), int(extra[1] or 1) if extra else None)
        first = _Figure(case, unit, entry.value)
        if name != entry.name and first in trailing:
            trailing.remove(first)
            continue
        figures = [first, *(_Figure(case, its_unit, float(n)) for n, its_unit in _METRIC.findall(rest))]
        if name == entry.name:
            trailing = list(figures)
        yield from figures


def _result(case: _Name, unit: str, values: list[float | None]) -> Result:
    params = {} if case.procs is None else {"procs": case.procs}
    metric = "" if unit == "ns/op" else unit
    if samples := [value for value in values if value is not None]:
        return measured(case.name, unit, samples, params=params, metric=metric, claimed="lower")
    return unmeasured("skipped", case.name, "no value was reported", params=params, metric=metric)
