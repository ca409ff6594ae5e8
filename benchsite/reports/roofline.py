"""A testbed's roofline, from the newest results of the built-in suite."""

from collections import defaultdict
from collections.abc import Sequence

from benchsite.contract.charts import Roof, Roofline, RooflinePoint
from benchsite.reports.sizes import size_of
from benchsite.results.models import Series, Testbed
from benchsite.runs import units

_KERNELS = "KernelThroughput"


def rooflines(testbeds: Sequence[Testbed]) -> list[Roofline]:
    """One for each, whether or not it has what a chart needs."""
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
