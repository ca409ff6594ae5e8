"""A failure that names no metric fails each metric of its benchmark and params that the run lacks.

A tool that fails prints no labels, and only a failure in a series that used to pass can raise an alert.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from benchsite import runs
from benchsite.results.models import Testbed
from benchsite.storage import bulk


def spread(testbed: Testbed, results: Sequence[runs.Result]) -> Sequence[runs.Result]:
    """Results keep their places, so that an error can still name one by its index."""
    whole = {
        result.identity[:2]: index
        for index, result in enumerate(results)
        if result.status == "failed" and not result.metric
    }
    if not whole:
        return results
    reported = {result.identity for result in results if result.metric}
    live = testbed.series.filter(archived=False, benchmark__in=bulk.among({name for name, _ in whole}))
    metrics = defaultdict(list)
    for benchmark, params, metric in live.order_by("metric").values_list("benchmark", "params", "metric"):
        case = benchmark, tuple(sorted(params.items()))
        if (*case, metric) not in reported:
            metrics[case].append(metric)
    widened = list(results)
    for case, index in whole.items():
        widened[index], *others = (replace(results[index], metric=metric) for metric in metrics[case] or [""])
        widened += others
    return widened
