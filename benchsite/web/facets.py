"""The drop-down filters above a list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from benchsite.reports.sizes import size_of
from benchsite.results.models import Series, Testbed

_MOST_PARAMS = 6
_MOST_VALUES = 60


class Facet(NamedTuple):
    name: str
    title: str
    options: Sequence[tuple[str, str]]
    chosen: str


def facet(name: str, values: Iterable[str], params: Mapping[str, object]) -> Facet:
    """A chosen value is always offered, so that the form shows it and can take it back."""
    chosen = str(params.get(name, ""))
    options = [(value, value) for value in dict.fromkeys([*values, chosen]) if value]
    return Facet(name, name.replace("_", " "), options, chosen)


def testbed_facets(testbeds: Sequence[Testbed], params: Mapping[str, object]) -> list[Facet]:
    values = {
        "machine": {one.device.machine.name for one in testbeds},
        "device": {str(one.device) for one in testbeds},
        "driver": {one.driver for one in testbeds},
        "variant": {one.variant for one in testbeds},
    }
    facets = [
        facet(name, sorted(known), params)
        for name, known in values.items()
        if len(known) > 1 or name in params
    ]
    if "testbed" not in params:
        return facets
    chosen = str(params["testbed"])
    labels = {chosen: chosen} | {str(one.id): str(one) for one in testbeds}
    return [Facet("testbed", "testbed", sorted(labels.items(), key=lambda pair: pair[1]), chosen), *facets]


def param_facets(series: QuerySet[Series], chosen: Sequence[str]) -> list[Facet]:
    """The params that tell most of these series apart."""
    seen = defaultdict(list)
    for params in series.order_by().values_list("params", flat=True).distinct():
        for name, value in params.items():
            seen[name].append(value)
    fixed = [pair.partition("=") for pair in dict.fromkeys(chosen)]
    facets = [Facet("param", name, [(f"{name}={value}",) * 2], f"{name}={value}") for name, _, value in fixed]
    varied = (name for name, values in seen.items() if 1 < len(set(values)) <= _MOST_VALUES)
    for name in sorted(varied, key=lambda name: (-len(seen[name]), name))[:_MOST_PARAMS]:
        values = sorted(set(seen[name]), key=lambda value: (size_of(value) or 0, value))
        facets.append(Facet("param", name, [(f"{name}={value}",) * 2 for value in values], ""))
    return facets
