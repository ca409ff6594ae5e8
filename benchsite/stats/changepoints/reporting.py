"""Turns a judged series into the changes that callers see."""

import math

import numpy as np

from benchsite.stats.changepoints.drift import Creep
from benchsite.stats.changepoints.outliers import Flukes
from benchsite.stats.changepoints.pooling import Placement
from benchsite.stats.changepoints.scoring import HIGHEST_SCORE, PLAUSIBLE, fit, weigh
from benchsite.stats.changepoints.series import Track
from benchsite.stats.types import Change

# A single point needs this many points before it, and must lie this many sigmas from their level.
PROVISIONAL_HISTORY = 5
PROVISIONAL_SIGMAS = 6.0
# Outliers of a familiar size may be shown as provisional this often per run, over all series together.
FALSE_PROVISIONALS_PER_RUN = 0.05
# A jump of about 35% or more is worth measuring again, even where a few series have made one and come back.
HUGE_JUMP = 0.3
FALSE_HUGE_PROVISIONALS_PER_RUN = 0.3


def describe(track: Track, creeps: list[Creep], placements: dict[int, Placement]) -> list[Change]:
    """The confirmed changes, oldest first."""
    stairs = {cut for creep in creeps for cut in creep.stairs}
    while hollow := next((cut for cut in track.cuts if cut not in stairs and _is_hollow(track, cut)), None):
        track.cuts.remove(hollow)
    changes = [_creep_change(track, creep) for creep in creeps]
    edges = track.edges
    # A step beside a slope is measured from the nearest stair: the slope's median could reverse its sign.
    for start, cut, stop in zip(edges, edges[1:], edges[2:], strict=False):
        if cut in stairs:
            continue
        placement = placements.get(cut)
        if placement is None:
            first, likelihood = fit(track, start, cut, stop)
            plausible = first + np.flatnonzero(likelihood >= -PLAUSIBLE)
            placement = Placement(min(int(plausible[0]), cut), max(int(plausible[-1]), cut))
        evidence = weigh(track, start, cut, stop)
        before, after = track.median(start, cut), track.median(cut, stop)
        noise = track.in_unit(evidence.noise, before)
        changes.append(Change(cut, before, after, evidence.sigmas, noise, **placement._asdict()))
    return sorted((c for c in changes if c.before != c.after), key=lambda change: change.index)


def _is_hollow(track: Track, cut: int) -> bool:
    """Whether the medians fail to show the step, as when only the share of slow runs has changed."""
    start, stop = track.around(cut)
    before, after = track.median(start, cut), track.median(cut, stop)
    return before == after or (after > before) != (track.level(cut, stop).mean > track.level(start, cut).mean)


def _creep_change(track: Track, creep: Creep) -> Change:
    spans = [(start, cut, stop) for cut in creep.stairs for start, stop in [track.around(cut)]]
    start, stop = spans[0][0], spans[-1][2]
    score = min(math.hypot(*(weigh(track, *span).sigmas for span in spans)), HIGHEST_SCORE)
    # The step before the slope may have moved since the slope was dated.
    index = max(creep.cut, start + 1)
    before, after = track.median(start, index), track.median(index, stop)
    noise = track.in_unit(track.noise, before)
    return Change(index, before, after, score, noise, creep.earliest, max(creep.latest, index), gradual=True)


def provisional(track: Track, required: float, flukes: Flukes) -> list[Change]:
    """The newest point, if it lies far from its level and further than these series usually stray."""
    start, last = track.edges[-2], track.size - 1
    if last < max(PROVISIONAL_HISTORY, start + 2):
        return []
    # Most newest points are dismissed by the level that is already known, which includes them.
    if abs(track.points[last] - track.level(start, track.size).mean) < PROVISIONAL_SIGMAS / 2 * track.noise:
        return []
    evidence = weigh(track, start, last, track.size)
    if evidence.sigmas < required or abs(evidence.step) < PROVISIONAL_SIGMAS * evidence.noise:
        return []
    allowed = (
        FALSE_HUGE_PROVISIONALS_PER_RUN if abs(evidence.step) >= HUGE_JUMP else FALSE_PROVISIONALS_PER_RUN
    )
    if flukes.expected(track, last, track.size, track.level(start, last), flukes.series_count) > allowed:
        return []
    before, after = track.median(start, last), float(track.values[last])
    noise = track.in_unit(evidence.noise, before)
    change = Change(last, before, after, evidence.sigmas, noise, last, last, provisional=True)
    return [change] if before != after else []
