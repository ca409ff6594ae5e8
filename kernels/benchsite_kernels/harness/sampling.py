"""How often to repeat an operation, and how its timings become samples."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Repeats the operation that many times and gives the seconds of each: a row per repetition.
Timer = Callable[[int], ArrayLike]
# An operation this long averages over its own jitter, so one sample of it will do.
_SLOW_SECONDS = 0.15


@dataclass(frozen=True)
class Budget:
    """The time for one case in one process. It is short, as more processes tell more than more samples."""

    warm_up_seconds: float = 0.04
    seconds: float = 0.08
    fewest_samples: int = 3
    most_samples: int = 7


def sample(timer: Timer, budget: Budget, now: Callable[[], float] = time.perf_counter) -> NDArray[np.float64]:
    """Takes samples, each the median of a batch, so that a short operation does not fill the database."""
    pace = _warm_up(timer, budget, now)
    batch = max(1, int(budget.seconds / budget.most_samples / pace))
    deadline = now() + budget.seconds
    samples: list[NDArray[np.float64]] = []
    fewest = 1 if pace > _SLOW_SECONDS else budget.fewest_samples
    while len(samples) < fewest or (len(samples) < budget.most_samples and now() < deadline):
        samples.append(np.median(np.asarray(timer(batch), dtype=np.float64), axis=0))
    return np.array(samples)


def _warm_up(timer: Timer, budget: Budget, now: Callable[[], float]) -> float:
    """Let the driver finish compiling and the clocks rise. Gives the wall seconds of one repetition."""
    count, spent = 1, 0.0
    # The first repetition says nothing about the pace: drivers compile and place memory on first use.
    timer(1)
    while True:
        started = now()
        timer(count)
        elapsed = now() - started
        spent += elapsed
        if spent >= budget.warm_up_seconds:
            return elapsed / count
        count *= 2
