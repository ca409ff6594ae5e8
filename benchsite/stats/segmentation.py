"""Thins a series' candidate cuts until each of those left stands on its own evidence."""

import math

from benchsite.stats.evidence import SHORTEST_LEVEL, Evidence, fit, weigh
from benchsite.stats.flukes import LONGEST_FLUKE, Flukes
from benchsite.stats.track import Track

# Strays in a row may pass for a level this often per run, over all series together.
FALSE_LEVELS_PER_RUN = 0.001
# Hearing of a step of about 10% or more at its second point, not its third, is worth a greater risk.
LARGE_STEP = 0.09
FALSE_LARGE_LEVELS_PER_RUN = 0.01


def settle(track: Track, required: float) -> None:
    """Fits the place of every cut, then keeps those with `required` sigmas."""
    edges = track.edges
    for at in range(1, len(edges) - 1):
        _refit(track, edges, at)
    _thin(track, edges, required, None)


def drop_flukes(track: Track, required: float, flukes: Flukes) -> None:
    """Removes the brief levels that straying explains, and any cut that falls with them."""
    _thin(track, track.edges, required, flukes)


def fluke_chance(track: Track, cut: int, evidence: Evidence, flukes: Flukes) -> float:
    """The chance that the briefer side of a cut is only strays from the other."""
    old, new = (evidence.start, cut), (cut, evidence.stop)
    if min(cut - evidence.start, evidence.stop - cut) > LONGEST_FLUKE:
        return 0.0

    def chance(brief: tuple[int, int], home: tuple[int, int]) -> float:
        level = track.level(*home)
        return flukes.chance(track, *brief, level.mean, math.sqrt(level.variance))

    excess = (cut - evidence.start) - (evidence.stop - cut)
    return max(chance(new, old) if excess >= 0 else 0.0, chance(old, new) if excess <= 0 else 0.0)


def _thin(track: Track, edges: list[int], required: float, flukes: Flukes | None) -> None:
    """Removes the weakest cut first: that lengthens its neighbours' levels, which may save them."""

    def score(at: int) -> float:
        if not 0 < at < len(edges) - 1:
            return math.inf
        start, cut, stop = edges[at - 1 : at + 2]
        evidence = weigh(track, start, cut, stop)
        if flukes is None or evidence.sigmas < required:
            return evidence.sigmas
        brief = min(cut - start, stop - cut)
        urgent = brief == SHORTEST_LEVEL and abs(evidence.step) >= LARGE_STEP
        allowed = FALSE_LARGE_LEVELS_PER_RUN if urgent else FALSE_LEVELS_PER_RUN
        if fluke_chance(track, cut, evidence, flukes) * flukes.series_count > allowed:
            # Below any real score, and lowest for the briefest level.
            return -1 / brief
        return evidence.sigmas

    scores = [score(at) for at in range(len(edges))]
    while (weakest := min(scores)) < required:
        gone = scores.index(weakest)
        del edges[gone], scores[gone]
        moved = [_refit(track, edges, at) for at in (gone - 1, gone)]
        for at in range(gone - 1 - moved[0], gone + 1 + moved[1]):
            scores[at] = score(at)
    track.cuts = edges[1:-1]


def _refit(track: Track, edges: list[int], at: int) -> bool:
    """Moves one cut to its likeliest place between its neighbours, and says whether that is a new one."""
    if not 0 < at < len(edges) - 1:
        return False
    start, cut, stop = edges[at - 1 : at + 2]
    first, likelihood = fit(track, start, cut, stop)
    edges[at] = first + int(likelihood.argmax())
    return edges[at] != cut
