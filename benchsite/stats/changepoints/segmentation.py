"""Thins a series' candidate cuts until each of those left stands on its own evidence."""

import math

import numpy as np

from benchsite.stats.changepoints.outliers import LONGEST_FLUKE, Flukes
from benchsite.stats.changepoints.scoring import SHORTEST_LEVEL, fit, weigh
from benchsite.stats.changepoints.series import Evidence, Track
from benchsite.stats.noise import LEAST_NOISE

# Strays in a row may pass for a level this often per run, over all series together.
FALSE_LEVELS_PER_RUN = 0.001
# Hearing of a large step at its second point, not its third, is worth a greater risk. The allowance grows
# with the square of the step from this relative size on, up to this factor, shared among the series.
URGENT_STEP = 0.06
MOST_URGENT = 10
# Two points that move by less than this share and come back are a hiccup of the machine, however quiet it is.
BLIP = 0.03


def settle(track: Track, required: float) -> None:
    """Fits the place of every cut, then keeps those with `required` sigmas."""
    edges = track.edges
    for at in range(1, len(edges) - 1):
        _refit(track, edges, at)
    _thin(track, edges, required, None)


def drop_flukes(track: Track, required: float, flukes: Flukes) -> None:
    """Removes the brief levels that straying explains, and any cut that falls with them."""
    _thin(track, track.edges, required, flukes)


def expected_flukes(track: Track, cut: int, evidence: Evidence, flukes: Flukes, rivals: int) -> float:
    """How many of `rivals` series would show the briefer side of this cut by straying from the other."""
    old, new = (evidence.start, cut), (cut, evidence.stop)
    briefer = min(cut - evidence.start, evidence.stop - cut)
    if briefer > LONGEST_FLUKE:
        return 0.0
    return max(
        flukes.expected(track, start, stop, track.level(*home), rivals)
        for (start, stop), home in ((old, new), (new, old))
        if stop - start == briefer
    )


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
        allowed = FALSE_LEVELS_PER_RUN
        if brief == SHORTEST_LEVEL:
            allowed *= min(max((evidence.step / URGENT_STEP) ** 2, 1), MOST_URGENT, flukes.series_count)
        chance = expected_flukes(track, cut, evidence, flukes, flukes.series_count)
        if chance > allowed or _borders_blip(track, edges, at):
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


def _borders_blip(track: Track, edges: list[int], at: int) -> bool:
    """Whether this cut is a small one into or out of two points that stick out from both their neighbours."""
    # A counter has no hiccups.
    if track.noise <= LEAST_NOISE:
        return False

    def step(at: int) -> float:
        return track.level(edges[at], edges[at + 1]).mean - track.level(edges[at - 1], edges[at]).mean

    return abs(step(at)) < BLIP and any(
        abs(edges[other] - edges[at]) == SHORTEST_LEVEL and step(other) * step(at) < 0
        for other in (at - 1, at + 1)
        if 0 < other < len(edges) - 1
    )


def _refit(track: Track, edges: list[int], at: int) -> bool:
    """Moves one cut to its best place between its neighbours, and says whether that is a new one."""
    if not 0 < at < len(edges) - 1:
        return False
    start, cut, stop = edges[at - 1 : at + 2]
    first, likelihood = fit(track, start, cut, stop)
    # A faint step has several likely places. The likeliest is often at one end of them; the median is not.
    odds = np.exp(likelihood).cumsum()
    edges[at] = first + int(odds.searchsorted(odds[-1] / 2))
    return edges[at] != cut
