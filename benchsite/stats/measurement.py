"""What a result's history and samples say about its noise, for many results at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchsite.stats.change import Floats, Ints
from benchsite.stats.noise import FREEDOM_PER_DIFFERENCE, LEAST_NOISE, QUARTILE_SPAN, neighbour_noise

# Only this many of the newest points of a history speak for today's noise.
RECENT = 40
# Fewer points of history than this say nothing useful about the noise.
SHORTEST_HISTORY = 4
# A base this many sigmas from the median of the few points before it may be a fluke.
FLUKE_SIGMAS = 3.0
FLUKE_WINDOW = 3
# This many jumps of one size in the recent history are noise that flips between levels, not old steps.
HABITUAL_JUMPS = 6


@dataclass(frozen=True)
class Measurement:
    """A run's result for one series, or the median of a few runs' results."""

    value: float
    samples: Sequence[float] = ()
    history: Sequence[float] = ()
    """The series' trend values, oldest first, up to and including this one. It may hold old steps.

    A head needs one only if it belongs to another series than the base does.
    """
    runs: int = 1
    """How many runs `value` is the median of."""
    thinned_from: int = 0
    """How many samples there were, if `samples` holds only their extremes, quartiles and median."""


class Side(NamedTuple):
    """The bases, or the heads, of all rows. Spreads are in each row's own unit, and NaN where unknown."""

    value: Floats
    usual: Floats
    """The level just before `value` if that may be a fluke, else `value`."""
    run_noise: Floats
    run_freedom: Floats
    excursion: Floats
    """How far the history has repeatedly strayed and come back."""
    spike: Floats
    """The furthest it has strayed for a single point."""
    length: Ints
    sample_noise: Floats
    sample_count: Floats
    runs: Floats


def read_side(measurements: list[Measurement], name: str) -> Side:
    """`name` says which side this is, in the ValueError for a number that is not finite."""
    value = _table([[m.value] for m in measurements], 1, f"{name} value")[:, 0]
    history = _table([m.history[-RECENT:] for m in measurements], RECENT, f"{name} history")
    samples = _table([m.samples for m in measurements], 1, f"{name} samples")
    length, sample_count = (~np.isnan(history)).sum(axis=1), (~np.isnan(samples)).sum(axis=1)
    earlier = np.sort(history[:, -1 - FLUKE_WINDOW : -1], axis=1)[:, FLUKE_WINDOW // 2]

    # Noise grows with the level, so that of an old level is scaled to today's where logarithms allow.
    positive = (history <= 0).sum(axis=1) == 0
    points = np.where(positive[:, None], np.log(np.where(history > 0, history, np.nan)), history)
    newest = np.sort(history[:, -FLUKE_WINDOW:], axis=1)[:, FLUKE_WINDOW // 2]
    unit = np.where(positive, np.fmax(newest, 0), 1)
    noise = np.where(length >= SHORTEST_HISTORY, neighbour_noise(points) * unit, np.nan)
    spikes = _spikes(points) * unit[:, None]

    habitual = np.sort(np.nan_to_num(np.abs(np.diff(points))), axis=1)[:, -HABITUAL_JUMPS]

    jump = np.abs(value - earlier)
    seconded = np.abs(value - history[:, -2]) <= jump / 2
    fluke = (jump > FLUKE_SIGMAS * noise + LEAST_NOISE * np.abs(value)) & ~seconded
    return Side(
        value=value,
        usual=np.where(fluke, earlier, value),
        run_noise=noise,
        run_freedom=np.maximum(FREEDOM_PER_DIFFERENCE * (length - 1), 1),
        excursion=np.maximum(spikes[:, -2], habitual * unit),
        spike=spikes[:, -1],
        length=length,
        sample_noise=_sample_noise(samples, sample_count),
        sample_count=np.maximum(sample_count, [m.thinned_from or 1 for m in measurements]).astype(np.float64),
        runs=np.array([max(m.runs, 1) for m in measurements], dtype=np.float64),
    )


def _spikes(points: Floats) -> Floats:
    """How far each point sticks out beyond both its neighbours, sorted within its row."""
    rise, fall = points[:, 1:-1] - points[:, :-2], points[:, 1:-1] - points[:, 2:]
    return np.sort(np.where(rise * fall > 0, np.minimum(np.abs(rise), np.abs(fall)), 0), axis=1)


def _sample_noise(samples: Floats, count: Ints) -> Floats:
    """From the quartiles, which unlike the standard deviation ignore a slow first sample."""
    ordered, rows = np.sort(samples, axis=1), np.arange(len(samples))
    quarter = np.maximum(count - 1, 0) // 4
    spread = (ordered[rows, count - 1 - quarter] - ordered[rows, quarter]) / QUARTILE_SPAN
    return np.where(count > 1, spread, np.nan)


def _table(rows: list[Sequence[float]], least_width: int, name: str) -> Floats:
    """Ragged rows, aligned at their ends and padded with NaN."""
    lengths = np.array([len(row) for row in rows])
    width = max(int(lengths.max()), least_width)
    numbers = np.fromiter(chain.from_iterable(rows), np.float64, int(lengths.sum()))
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite, not {numbers[~np.isfinite(numbers)][0]}")
    table = np.full((len(rows), width), np.nan)
    table[np.arange(width) >= width - lengths[:, None]] = numbers
    return table
