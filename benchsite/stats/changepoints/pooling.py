"""Lets series of the same runs share evidence: one cause gets one place, and small steps there count."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from benchsite.stats.changepoints.candidates import LENIENCY
from benchsite.stats.changepoints.drift import find_creep
from benchsite.stats.changepoints.outliers import Flukes
from benchsite.stats.changepoints.residuals import residual_table
from benchsite.stats.changepoints.scoring import FIRST_LEVEL, PLAUSIBLE, SHORTEST_LEVEL, WANDER, fit, weigh
from benchsite.stats.changepoints.segmentation import expected_flukes
from benchsite.stats.changepoints.series import Track
from benchsite.stats.noise import two_sided_sigmas
from benchsite.stats.types import Floats, Ints

# With fewer series than this, their average says little that they do not say alone.
FEWEST_FOR_AVERAGE = 4
# A step moves to where others stepped if its own log-likelihood there is within this of its best.
SNAP = 6.0
# Points each side of a known place that screen a series for a step there.
WINDOW = 30
# At a known place, the share of joiners that may be innocent, and the most innocents expected in all.
FALSE_SHARE = 0.01
FALSE_JOINERS = 0.2
# However many others stepped, a series must show this many sigmas itself.
LEAST_SIGMAS = 2.5


class Placement(NamedTuple):
    earliest: int
    latest: int
    pooled: bool = False


@dataclass(frozen=True)
class Member:
    track: Track
    columns: Ints
    """For each point, the rank of its run among all runs."""
    higher_is_better: bool
    stairs: set[int]
    """The cuts that are part of a slope, and so say nothing about any one run."""
    placements: dict[int, Placement] = field(default_factory=dict)
    """By cut, wherever more is known than the series says alone."""


class _Sighting(NamedTuple):
    """A step, with the log-likelihood of each run being its first. The runs' average has no member."""

    member: Member | None
    cut: int
    worse: bool
    likelihood: Floats


class _Place(NamedTuple):
    column: int
    earliest: int
    latest: int
    witnesses: int
    in_average: bool
    ways: set[bool]
    """Which ways the steps here go; True is worse. Only a step that goes one of them can join."""


def pool(
    members: Sequence[Member], run_count: int, segment: Callable[[Floats], Track], flukes: Flukes
) -> None:
    """Moves and adds cuts in the members' tracks. `segment` is the detector for a single series."""
    sightings = [
        _sight(member, member.track, member.columns, cut, run_count)
        for member in members
        for cut in member.track.cuts
        if cut not in member.stairs
    ]
    signs = np.array([[-1 if member.higher_is_better else 1] for member in members])
    residuals = signs * residual_table([m.track for m in members], [m.columns for m in members])
    if len(members) >= FEWEST_FOR_AVERAGE:
        known = (~np.isnan(residuals)).sum(axis=0)
        average = segment(np.nansum(residuals, axis=0) / np.sqrt(known))
        steps = set(average.cuts).difference(*(creep.stairs for creep in find_creep(average)))
        sightings += [_sight(None, average, np.arange(run_count), cut, run_count) for cut in sorted(steps)]
    places = _agree(sightings)
    if places:
        screen = _Screen(residuals)
        for place in places:
            _recruit(members, place, screen, flukes)


def _sight(member: Member | None, track: Track, columns: Ints, cut: int, run_count: int) -> _Sighting:
    start, stop = track.around(cut)
    first, likelihood = fit(track, start, cut, stop)
    # A series that skipped runs may have stepped in any of them.
    bounds = columns[first - 1 : first + len(likelihood)]
    by_run = np.full(run_count, -np.inf)
    by_run[bounds[0] + 1 : bounds[-1] + 1] = np.repeat(likelihood, np.diff(bounds))
    rises = track.level(cut, stop).mean > track.level(start, cut).mean
    return _Sighting(member, cut, rises != (member is not None and member.higher_is_better), by_run)


def _agree(sightings: list[_Sighting]) -> list[_Place]:
    """Gathers steps at the run that most of them point to, then the rest likewise."""
    if not sightings:
        return []
    likelihood = np.array([sighting.likelihood for sighting in sightings])
    votes = np.exp(likelihood)
    votes /= votes.sum(axis=1, keepdims=True)
    near = likelihood >= -SNAP
    votes[~near] = 0
    tally, waiting = votes.sum(axis=0), np.ones(len(sightings), dtype=bool)
    places = []
    while waiting.any():
        group = np.flatnonzero(waiting & near[:, tally.argmax()])
        joint = likelihood[group].sum(axis=0)
        plausible = np.flatnonzero(joint >= joint.max() - PLAUSIBLE)
        gathered = [sightings[number] for number in group]
        witnesses = sum(sighting.member is not None for sighting in gathered)
        column, ways = int(joint.argmax()), {sighting.worse for sighting in gathered}
        places.append(
            _Place(column, int(plausible[0]), int(plausible[-1]), witnesses, witnesses < len(group), ways)
        )
        for member, cut, *_ in gathered:
            if member is not None and len(group) > 1:
                _move(member, cut, places[-1])
        waiting[group] = False
        tally -= votes[group].sum(axis=0)
    return places


def _move(member: Member, cut: int, place: _Place) -> None:
    track = member.track
    start, stop = track.around(cut)
    index = int(member.columns.searchsorted(place.column))
    if start + SHORTEST_LEVEL <= index <= stop - SHORTEST_LEVEL:
        track.cuts[track.cuts.index(cut)] = index
        member.placements[index] = _placement(member, place, pooled=False)


def _placement(member: Member, place: _Place, *, pooled: bool) -> Placement:
    earliest, latest = member.columns.searchsorted([place.earliest, place.latest]).tolist()
    return Placement(max(earliest, 1), min(latest, member.track.size - 1), pooled)


class _Screen:
    """A rough score for a step at any run, for all series at once."""

    def __init__(self, residuals: Floats) -> None:
        self._sums = np.pad(np.nancumsum(residuals, axis=1), ((0, 0), (1, 0)))
        self._counts = np.pad(np.cumsum(~np.isnan(residuals), axis=1), ((0, 0), (1, 0)))

    def sigmas(self, column: int) -> tuple[Ints, Floats]:
        """The series with points on both sides of `column`, and their scores; worse is positive."""
        window = [max(column - WINDOW, 0), column, min(column + WINDOW, self._sums.shape[1] - 1)]
        counts = np.diff(self._counts[:, window])
        rows = np.flatnonzero(counts.min(axis=1) >= SHORTEST_LEVEL)
        means = np.diff(self._sums[:, window])[rows] / counts[rows]
        return rows, (means[:, 1] - means[:, 0]) / np.sqrt((1 / counts[rows]).sum(axis=1) + WANDER)


def _recruit(members: Sequence[Member], place: _Place, screen: _Screen, flukes: Flukes) -> None:
    """Adds a cut at `place` to the series that show a step there, too weak to be found unprompted."""
    rows, rough = screen.sigmas(place.column)
    if not len(rows):
        return
    # Unless the runs' average stepped here, whatever all series share is the luck of these runs.
    shared = 0.0 if place.in_average or len(rows) < FEWEST_FOR_AVERAGE else float(np.median(rough))
    # Innocent series lean either way equally, so those that lean against the rest count half of them.
    against = min(int((rough > 0).sum()), int((rough < 0).sum()))
    innocents = max(2 * against, 1) if place.in_average else len(rows)
    floor = max(LEAST_SIGMAS, two_sided_sigmas(FALSE_JOINERS / innocents))
    candidates = []
    for row, score in zip(rows.tolist(), rough.tolist(), strict=True):
        if abs(score) >= floor - LENIENCY:
            luck = max(shared * math.copysign(1, score), 0)
            sigmas = _evidence_at(members[row], place, floor, flukes) - luck
            if sigmas >= floor:
                candidates.append((sigmas, row))
    candidates.sort(reverse=True)
    # Benjamini and Hochberg's rule, with the series already known to step here counted as discoveries.
    while candidates:
        expected = innocents * math.erfc(candidates[-1][0] / math.sqrt(2))
        if expected <= FALSE_SHARE * (place.witnesses + len(candidates)):
            break
        candidates.pop()
    for _, row in candidates:
        member = members[row]
        index = int(member.columns.searchsorted(place.column))
        member.track.cuts = sorted([*member.track.cuts, index])
        member.placements[index] = _placement(member, place, pooled=True)


def _evidence_at(member: Member, place: _Place, floor: float, flukes: Flukes) -> float:
    """The sigmas for a new cut at `place`, or 0 if they are under `floor` or better explained otherwise."""
    track = member.track
    index = int(member.columns.searchsorted(place.column))
    if index in track.cuts:
        return 0.0
    start, stop = track.around(index)
    if index < FIRST_LEVEL or min(index - start, stop - index) < SHORTEST_LEVEL:
        return 0.0
    if start in member.stairs or stop in member.stairs:
        return 0.0
    evidence = weigh(track, start, index, stop)
    if evidence.sigmas < floor or ((evidence.step > 0) != member.higher_is_better) not in place.ways:
        return 0.0
    first, likelihood = fit(track, start, index, stop)
    if likelihood[index - first] < -SNAP or _undermines(track, start, index, stop):
        return 0.0
    chance = min(expected_flukes(track, index, evidence, flukes, rivals=1), 1)
    return min(evidence.sigmas, two_sided_sigmas(chance))


def _undermines(track: Track, start: int, index: int, stop: int) -> bool:
    """Whether a cut at `index` would leave a neighbouring cut with next to no evidence."""
    spans = [(track.around(start)[0], start, index)] if start else []
    spans += [(index, stop, track.around(stop)[1])] if stop < track.size else []
    return any(weigh(track, *span).sigmas < LEAST_SIGMAS for span in spans)
