"""One run's results of a benchmark against a parameter such as its size."""

import re
from collections import defaultdict
from contextlib import suppress

from benchsite.contract.charts import SizeLine, SizePoint, Sizes
from benchsite.errors import InputError
from benchsite.results.models import Result, Run, Series
from benchsite.runs import units

MOST_LINES = 8
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,18})?(?:e\+?\d\d?)?) ?(?:([KMGT])i?)?(?:B|bytes?)?", re.IGNORECASE)


def size_of(spelt: str) -> float | None:
    """Benchmarks that write 4KB or 4k mean 4,096."""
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
