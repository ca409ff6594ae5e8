"""Finds the places worth judging. It is generous and cheap, and dismisses flat series in bulk."""

from itertools import pairwise

import numpy as np

from benchsite.stats.changepoints.scoring import FIRST_SEGMENT, SHORTEST_SEGMENT, WANDER
from benchsite.stats.changepoints.series import ScaledSeries, rescale
from benchsite.stats.noise import LEAST_NOISE, calm_noise, neighbour_noise
from benchsite.stats.types import Floats, Ints

# Points compared on each side of a place: few for brief large steps, many for lasting small ones.
WINDOWS = np.array([2, 5, 14, 60])[:, None]
# A proposal rests on rougher segments than the verdict does, so it needs this much less evidence.
LENIENCY = 0.9
# A lone point is pulled to within this many sigmas of its neighbours.
SPIKE = 2.0
# A jump of this many sigmas needs no search. Taking these first keeps a series of many steps linear in cost.
PLAIN_JUMP = 8.0
# Noise is also measured over this many points each side, so that a noisy era hides no step in a quiet one.
NEARBY = 15


def propose(rows: Floats, required: float) -> list[ScaledSeries]:
    """A scaled series for each of some equally long series, with its candidate change points."""
    points, units = rescale(rows)
    size = rows.shape[1]
    if size < FIRST_SEGMENT + SHORTEST_SEGMENT:
        # Too short for a step or an estimate of noise. Calling it very noisy keeps it from swaying others.
        return [
            ScaledSeries(*row, noise=1.0, calm=1.0) for row in zip(rows, points, units.tolist(), strict=True)
        ]
    noise = np.maximum(neighbour_noise(points), LEAST_NOISE)
    calm = np.maximum(calm_noise(points), LEAST_NOISE)
    # The calm estimate is rough, so it counts only where it plainly differs.
    calm = np.where(calm < noise / 2, calm, noise)
    all_series = list(map(ScaledSeries, rows, points, units.tolist(), noise.tolist(), calm.tolist()))
    smooth = _despike(points, noise[:, None])
    sums = _running_sums(smooth - smooth[:, :1])
    bar = (required - LENIENCY) * _nearby_noise(points, noise[:, None])
    strength = _contrast(sums, np.array([0, size])) / bar
    jumps = np.abs(smooth[:, 1:] - smooth[:, :-1]) > PLAIN_JUMP * noise[:, None]
    for row in np.flatnonzero(strength.max(axis=1) > 1).tolist():
        series = all_series[row]
        for change_point in (np.flatnonzero(jumps[row]) + 1).tolist():
            earliest = series.change_points[-1] + SHORTEST_SEGMENT if series.change_points else FIRST_SEGMENT
            if earliest <= change_point <= size - SHORTEST_SEGMENT:
                series.change_points.append(change_point)
        if not series.change_points:
            series.change_points = [int(strength[row].argmax()) + 1]
        _subdivide(series, sums[row : row + 1], bar[row])
    return all_series


def _subdivide(series: ScaledSeries, sums: Floats, bar: Floats) -> None:
    """Splits every segment at its best place until none has one. No window reaches across a change point."""
    while True:
        edges = series.edges
        strength = _contrast(sums, np.array(edges))[0] / bar
        peaks = np.maximum.reduceat(strength, edges[:-1]).tolist()
        found = [
            start + 1 + int(strength[start : stop - 1].argmax())
            for (start, stop), peak in zip(pairwise(edges), peaks, strict=True)
            if peak > 1
        ]
        if not found:
            return
        series.change_points = sorted(series.change_points + found)


def _contrast(sums: Floats, edges: Ints) -> Floats:
    """Splits every segment at its best place until none has one. No window crosses a change point."""
    place = np.arange(1, edges[-1])
    stretch = np.searchsorted(edges, place, side="right")
    start, stop = edges[stretch - 1], edges[stretch]
    allowed = (
        (place - start >= SHORTEST_SEGMENT) & (stop - place >= SHORTEST_SEGMENT) & (place >= FIRST_SEGMENT)
    )
    left = np.maximum(np.minimum(WINDOWS, place - start), 1)
    right = np.minimum(WINDOWS, stop - place)
    here = sums[:, None, 1:-1]
    step = (sums.take(place + right, axis=1) - here) / right - (here - sums.take(place - left, axis=1)) / left
    best: Floats = (np.abs(step) * (allowed / np.sqrt(1 / left + 1 / right + WANDER))).max(axis=1)
    return best


def _despike(points: Floats, noise: Floats) -> Floats:
    padded = np.concatenate([points[:, 1:2], points, points[:, -2:-1]], axis=1)
    before, after = padded[:, :-2], padded[:, 2:]
    low, high = np.minimum(before, after) - SPIKE * noise, np.maximum(before, after) + SPIKE * noise
    smooth: Floats = np.minimum(np.maximum(points, low), high)
    return smooth


def _nearby_noise(points: Floats, noise: Floats) -> Floats:
    """The series' noise, or less where the neighbourhood is plainly quieter."""
    gaps = _running_sums(np.minimum(np.abs(points[:, 1:] - points[:, :-1]), 3 * noise))
    place = np.arange(1, points.shape[1])
    low, high = np.maximum(place - NEARBY, 0), np.minimum(place + NEARBY, len(place))
    # The mean gap is 1.13 sigma, so chance alone seldom brings this under the series' noise.
    nearby: Floats = np.maximum(1.3 * (gaps[:, high] - gaps[:, low]) / (high - low), LEAST_NOISE)
    return np.minimum(noise, nearby, out=nearby)


def _running_sums(rows: Floats) -> Floats:
    sums = np.zeros((len(rows), rows.shape[1] + 1))
    np.cumsum(rows, axis=1, out=sums[:, 1:])
    return sums
