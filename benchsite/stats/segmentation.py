"""Thins a series' candidate cuts until each of those left stands on its own evidence."""

import math

from benchsite.stats.evidence import fit, weigh
from benchsite.stats.outliers import Outliers
from benchsite.stats.track import Track

# Outliers in a row may pass for a level this often per run, over all series together.
FALSE_LEVELS_PER_RUN = 0.0005
# No rate of outliers explains a level longer than this.
LONGEST_FLUKE = 12


def settle(track: Track, required: float, outliers: Outliers | None = None) -> None:
    """Removes the weakest cut, and refits its neighbours, until all have `required` sigmas."""
    edges = track.edges
    if outliers is None:
        for at in range(1, len(edges) - 1):
            _refit(track, edges, at)
    scores = [_score(track, edges, at, required, outliers) for at in range(len(edges))]
    while (weakest := min(scores)) < required:
        gone = scores.index(weakest)
        del edges[gone], scores[gone]
        moved = [_refit(track, edges, at) for at in (gone - 1, gone)]
        for at in range(gone - 1 - moved[0], gone + 1 + moved[1]):
            scores[at] = _score(track, edges, at, required, outliers)
    track.cuts = edges[1:-1]


def _refit(track: Track, edges: list[int], at: int) -> bool:
    """Moves one cut to its likeliest place between its neighbours, and says whether that is a new one."""
    if not 0 < at < len(edges) - 1:
        return False
    start, cut, stop = edges[at - 1 : at + 2]
    first, likelihood = fit(track, start, cut, stop)
    edges[at] = first + int(likelihood.argmax())
    return edges[at] != cut


def _score(track: Track, edges: list[int], at: int, required: float, outliers: Outliers | None) -> float:
    if not 0 < at < len(edges) - 1:
        return math.inf
    start, cut, stop = edges[at - 1 : at + 2]
    evidence = weigh(track, start, cut, stop)
    if outliers is None or evidence.sigmas < required or min(cut - start, stop - cut) > LONGEST_FLUKE:
        return evidence.sigmas
    low, high, step = (
        (cut, stop, evidence.step) if stop - cut <= cut - start else (start, cut, -evidence.step)
    )
    rate = outliers.rate(track, step, evidence, low, high)
    if not rate:
        return evidence.sigmas
    other = track.level(start, cut) if low == cut else track.level(cut, stop)
    strays = int(((track.points[low:high] - other.mean) / step > 0.5).sum())
    chance = math.comb(high - low, strays) * rate**strays
    return evidence.sigmas if chance * outliers.series_count <= FALSE_LEVELS_PER_RUN else 0.0
