"""Choosing the points of a long history that draw the same picture as all of them."""

from collections.abc import Iterable, Sequence

import numpy as np

from benchsite.reports.timeline.stretch import NEWEST, Sample
from benchsite.results.models import Result

_BUCKETS = 400


def kept(samples: Sequence[Sample], steps: Iterable[int]) -> list[int]:
    """Indices, in order: both sides of each step, and each bucket's lowest, highest and worst.

    The extremes keep a spike or a step that nothing has flagged, where averages would smear it.
    """
    if len(samples) <= NEWEST:
        return list(range(len(samples)))
    statuses = np.array([sample.status for sample in samples])
    values = np.array([sample.value or 0.0 for sample in samples])
    chosen = {0, len(samples) - 1, *(side for step in steps for side in (max(step - 1, 0), step))}
    for bucket in np.array_split(np.arange(len(samples)), _BUCKETS):
        passed = bucket[statuses[bucket] == Result.Status.OK.value]
        if len(passed):
            chosen |= {int(passed[values[passed].argmin()]), int(passed[values[passed].argmax()])}
        failed = bucket[statuses[bucket] == Result.Status.FAILED.value]
        chosen.update((failed if len(failed) or len(passed) else bucket)[:1].tolist())
    return sorted(chosen)
