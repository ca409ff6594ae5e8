"""The charts that are not timelines: results against a size, and a testbed's roofline."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from benchsite.contract.charts import Roof, Roofline, RooflinePoint, SizeLine, SizePoint, Sizes
from benchsite.errors import InputError
from benchsite.results.models import Result, Run, Series, Testbed
from benchsite.runs import units

MOST_LINES = 8
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,18})?(?:e\+?\d\d?)?) ?(?:([KMGT])i?)?(?:B|bytes?)?", re.IGNORECASE)

_KERNELS = "KernelThroughput"


def size_of(spelt: str) -> float | None:
    """The number that a param stands for, if it is a size. 4KB and 4k mean 4,096."""
    if not (parts := _SIZE.fullmatch(spelt)):
        return None
    return float(float(parts[1]) * 1024 ** " KMGT".index((parts[2] or " ").upper()))


def sizes(run: Run, series: Series, param: str | None) -> Sizes:
    siblings = run.results.filter(series__benchmark=series.benchmark, series__metric=series.metric)
    passed = list(siblings.filter(status=Result.Status.OK).select_related("series").defer("samples"))
    options = {
        name: _lines(passed, series, name)
        for name, spelt in series.params.items()
        if size_of(spelt) is not None
    }
    # A parameter that is only ever 0 or 1 is a switch.
    options = {name: lines for name, lines in options.items() if lines and lines[0].points[-1].size > 1}
    choices = sorted(options, key=lambda name: (-len(options[name][0].points), name))
    if param and param not in choices:
        raise InputError("this run has no results at several sizes of that parameter", "param")
    param = param or next(iter(choices), None)
    return Sizes(
        param, choices, series.unit, series.better or None, options[param][:MOST_LINES] if param else []
    )


def _lines(results: list[Result], chosen: Series, param: str) -> list[SizeLine]:
    """The chosen series' own line first, then those whose other params are most like its."""

    def others(series: Series) -> frozenset[tuple[str, str]]:
        return frozenset(pair for pair in series.params.items() if pair[0] != param)

    points = defaultdict(list)
    for result in results:
        spelt = result.series.params.get(param, "")
        if (size := size_of(spelt)) is not None and result.value is not None:
            with suppress(units.UnitError):
                value = result.value * units.factor(result.series.unit, chosen.unit)
                points[others(result.series)].append(SizePoint(result.series_id, size, spelt, value))
    own = others(chosen)
    if len(points[own]) < 2:
        return []
    drawn = sorted(
        (key for key in points if len(points[key]) > 1), key=lambda key: (len(key ^ own), sorted(key))
    )
    return [SizeLine(dict(sorted(key)), sorted(points[key], key=lambda point: point.size)) for key in drawn]


def rooflines(testbeds: Sequence[Testbed]) -> list[Roofline]:
    """A roofline for each testbed, which is empty where the results are lacking."""
    measured = Series.objects.filter(
        testbed__in=[testbed.id for testbed in testbeds],
        benchmark__in=[_KERNELS, "Peak", "StreamMemory"],
        metric__in=["bandwidth", "throughput"],
        archived=False,
        summary__latest__gt=0,
    )
    by_testbed = defaultdict(list)
    for series in measured.select_related("summary").defer("summary__values").order_by("id"):
        by_testbed[series.testbed_id].append(series)
    return [_roofline(testbed, by_testbed[testbed.id]) for testbed in testbeds]


def _roofline(testbed: Testbed, measured: list[Series]) -> Roofline:
    def matching(benchmark: str, **params: str) -> list[Series]:
        return [
            one for one in measured if one.benchmark == benchmark and params.items() <= one.params.items()
        ]

    streams = matching("StreamMemory", memory="device", contents="random")
    # Smaller arrays stay in a cache.
    largest = max(map(_size, streams), default=0)
    return Roofline(
        testbed=testbed.id,
        label=str(testbed),
        compute=_best(matching("Peak", type="float32"), "GFLOP/s"),
        bandwidth=_best([one for one in streams if _size(one) == largest], "GB/s"),
        points=_points(matching(_KERNELS)),
    )


def _size(series: Series) -> float:
    return size_of(series.params.get("size", "")) or 0


def _latest(series: Series, unit: str) -> float | None:
    """None for a benchmark of someone else's that only shares the name."""
    try:
        return (series.summary.latest or 0) * units.factor(series.unit, unit)
    except units.UnitError:
        return None


def _best(candidates: list[Series], unit: str) -> Roof | None:
    roofs = (Roof(one.id, value) for one in candidates if (value := _latest(one, unit)))
    return max(roofs, key=lambda roof: roof.value, default=None)


def _points(kernels: list[Series]) -> list[RooflinePoint]:
    moved = {
        frozenset(one.params.items()): _latest(one, "GB/s") for one in kernels if one.metric == "bandwidth"
    }
    return [
        RooflinePoint(one.id, one.params, throughput / bandwidth, throughput)
        for one in kernels
        if one.metric == "throughput"
        and (throughput := _latest(one, "GFLOP/s"))
        and (bandwidth := moved.get(frozenset(one.params.items())))
    ]
