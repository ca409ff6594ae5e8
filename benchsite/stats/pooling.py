"""Lets series of the same runs share evidence: one cause gets one place, and small steps there count."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchsite.stats.change import Floats, Ints
from benchsite.stats.evidence import FIRST_LEVEL, PLAUSIBLE, SHORTEST_LEVEL, WANDER, fit, weigh
from benchsite.stats.outliers import Outliers
from benchsite.stats.track import Track

# No series moves the average of a run by more than this many of its own sigmas.
LOUDEST = 3.0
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
    gradual: bool = False


@dataclass(frozen=True)
class Member:
    track: Track
    columns: Ints
    """For each point, the rank of its run among all runs."""
    higher_is_better: bool
    placements: dict[int, Placement]
    """By cut, wherever more is known than the series says alone."""


class _Sighting(NamedTuple):
    """A step, with the log-likelihood of each run being its first. The runs' average has no member."""

    member: Member | None
    cut: int
    likelihood: Floats


class _Place(NamedTuple):
    column: int
    earliest: int
    latest: int
    witnesses: int
    in_average: bool


def pool(
    members: Sequence[Member], run_count: int, segment: Callable[[Floats], Track], outliers: Outliers
) -> None:
    """Moves and adds cuts in the members' tracks. `segment` is the detector for a single series."""
    sightings = [
        _sight(member, member.track, member.columns, cut, run_count)
        for member in members
        for cut in member.track.cuts
        if cut not in member.placements
    ]
    residuals = _residuals(members, run_count)
    if len(members) >= FEWEST_FOR_AVERAGE:
        known = (~np.isnan(residuals)).sum(axis=0)
        average = segment(np.nansum(residuals, axis=0) / np.sqrt(known))
        sightings += [_sight(None, average, np.arange(run_count), cut, run_count) for cut in average.cuts]
    places = _agree(sightings)
    if places:
        screen = _Screen(members, run_count)
        for place in places:
            _recruit(members, place, screen)


def _residuals(members: Sequence[Member], run_count: int) -> Floats:
    """Series by run, in sigmas from the series' level; worse is positive and NaN is unmeasured."""
    table = np.full((len(members), run_count), np.nan)
    for row, member in zip(table, members, strict=True):
        offsets, noise = member.track.residuals()
        row[member.columns] = offsets / (-noise if member.higher_is_better else noise)
    return np.clip(table, -LOUDEST, LOUDEST)


def _sight(member: Member | None, track: Track, columns: Ints, cut: int, run_count: int) -> _Sighting:
    start, stop = track.around(cut)
    first, likelihood = fit(track, start, cut, stop)
    # A series that skipped runs may have stepped in any of them.
    bounds = columns[first - 1 : first + len(likelihood)]
    by_run = np.full(run_count, -np.inf)
    by_run[bounds[0] + 1 : bounds[-1] + 1] = np.repeat(likelihood, np.diff(bounds))
    return _Sighting(member, cut, by_run)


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
        column = int(joint.argmax())
        places.append(
            _Place(column, int(plausible[0]), int(plausible[-1]), witnesses, witnesses < len(group))
        )
        for member, cut, _ in gathered:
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

    def __init__(self, members: Sequence[Member], run_count: int) -> None:
        residuals = _residuals(members, run_count)
        self._sums = np.pad(np.nancumsum(residuals, axis=1), ((0, 0), (1, 0)))
        self._counts = np.pad(np.cumsum(~np.isnan(residuals), axis=1), ((0, 0), (1, 0)))

    def sigmas(self, column: int) -> tuple[Ints, Floats]:
        """The series with points on both sides of `column`, and their scores; worse is positive."""
        window = [max(column - WINDOW, 0), column, min(column + WINDOW, self._sums.shape[1] - 1)]
        counts = np.diff(self._counts[:, window])
        rows = np.flatnonzero(counts.min(axis=1) >= SHORTEST_LEVEL)
        means = np.diff(self._sums[:, window])[rows] / counts[rows]
        return rows, (means[:, 1] - means[:, 0]) / np.sqrt((1 / counts[rows]).sum(axis=1) + WANDER)


def _recruit(members: Sequence[Member], place: _Place, screen: _Screen) -> None:
    """Adds a cut at `place` to the series that show a step there, too weak to be found unprompted."""
    rows, rough = screen.sigmas(place.column)
    if not len(rows):
        return
    # Unless the runs' average stepped here, whatever all series share is the luck of these runs.
    shared = 0.0 if place.in_average or len(rows) < FEWEST_FOR_AVERAGE else float(np.median(rough))
    # Innocent series lean either way equally, so those that lean against the rest count half of them.
    innocents = (
        max(2 * min(int((rough > 0).sum()), int((rough < 0).sum())), 1) if place.in_average else len(rows)
    )
    floor = max(LEAST_SIGMAS, -NormalDist().inv_cdf(min(FALSE_JOINERS / innocents, 1) / 2))
    candidates = []
    for row, score in zip(rows.tolist(), rough.tolist(), strict=True):
        if abs(score) >= floor - 1:
            sigmas = _evidence_at(members[row], place) - max(shared * math.copysign(1, score), 0)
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


def _evidence_at(member: Member, place: _Place) -> float:
    track = member.track
    index = int(member.columns.searchsorted(place.column))
    if index in track.cuts:
        return 0.0
    start, stop = track.around(index)
    if index < FIRST_LEVEL or min(index - start, stop - index) < SHORTEST_LEVEL:
        return 0.0
    if any(edge in member.placements and member.placements[edge].gradual for edge in (start, stop)):
        return 0.0
    first, likelihood = fit(track, start, index, stop)
    return weigh(track, start, index, stop).sigmas if likelihood[index - first] >= -SNAP else 0.0
