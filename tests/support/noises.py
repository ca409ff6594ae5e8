"""The kinds of noise that docs/detection.md reports on, in percent of the level."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchsite.stats.types import Floats

Shape = tuple[int, int]


def sticky(rng: Generator, shape: Shape) -> Floats:
    """Two levels 10 sigmas apart, each kept for three runs on average."""
    return rng.normal(size=shape) + 10 * ((rng.random(shape) < 1 / 3).cumsum(axis=1) % 2)


def wandering(rng: Generator, shape: Shape) -> Floats:
    """Each run keeps half of the previous run's error."""
    noise = rng.normal(size=shape)
    for run in range(1, shape[1]):
        noise[:, run] = 0.5 * noise[:, run - 1] + 0.87 * noise[:, run]
    return noise


NOISES: dict[str, Callable[[Generator, Shape], Floats]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
    "2% outliers": lambda rng, shape: rng.normal(size=shape) + 30 * (rng.random(shape) < 0.02),
    "two levels": lambda rng, shape: rng.normal(size=shape) + 10 * (rng.random(shape) < 0.25),
    "sticky levels": sticky,
    "quantised": lambda rng, shape: 2 * np.round(rng.normal(size=shape) * 0.3 + rng.random((shape[0], 1))),
    "wandering": wandering,
}
SHARED_NOISES: dict[str, Callable[[Generator, Shape], Floats]] = {
    "shared noise": lambda rng, shape: rng.normal(size=shape) + rng.normal(size=shape[1]),
    "one bad run": lambda rng, shape: (
        rng.normal(size=shape) + 25 * (np.arange(shape[1]) == rng.integers(8, 55))
    ),
}
