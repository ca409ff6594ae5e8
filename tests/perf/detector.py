"""Measures the detector's accuracy and cost on generated series.

Usage: python -m tests.perf.detector [single] [drift] [together] [compare] [cost]
"""

import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from numpy.random import default_rng

from benchsite.stats import Measurement, Series, compare_many, detect_changes, detect_together
from benchsite.stats.types import Floats
from tests.support.noises import NOISES, SHARED_NOISES

# A found step this near to a planted one is the same step.
MARGIN = 5
PANEL = (500, 60)
PANEL_SEEDS = 10


def lines(table: Floats) -> list[Series]:
    return [Series(np.arange(len(row)), row, higher_is_better=False) for row in table]


def count_places(indices: list[int], margin: int) -> int:
    places: list[int] = []
    for index in indices:
        if all(abs(index - place) > margin for place in places):
            places.append(index)
    return len(places)


def live_places(values: Floats, first: int = 20) -> int:
    """The places ever reported when the detector is re-run after each point."""
    found = [change.index for end in range(first, len(values) + 1) for change in detect_changes(values[:end])]
    return count_places(found, MARGIN)


def finds(values: Floats, step: int, margin: int) -> bool:
    return any(abs(change.index - step) <= margin for change in detect_changes(values))


def single() -> None:
    print(
        "One series of 100 points | live false alarms per 1,000 | steps found: 2, 3, 5 sigma | delay at 5, 10"
    )
    for name, noise in NOISES.items():
        table = 100 + noise(default_rng(1), (100, 100))
        sigma = float(table.std(axis=1).mean()) if name != "2% outliers" else 1.0
        alarms = 1000 * sum(map(live_places, table)) / (81 * len(table))
        stepped = {size: table + size * sigma * (np.arange(100) >= 60) for size in (2, 3, 5, 10)}
        found = [np.mean([finds(row, 60, MARGIN) for row in stepped[size]]) for size in (2, 3, 5)]
        delays = [
            median(
                next((n for n in range(1, 40) if finds(row[: 60 + n], 60, 1)), 40) for row in stepped[size]
            )
            for size in (5, 10)
        ]
        print(f"  {name:14} {alarms:4.1f} |", *(f"{share:4.0%}" for share in found), "|", *delays)


def drift() -> None:
    print(
        "Creep of 0.2% a run from run 30 to 150 | changes at the end | places ever reported live (mean, most)"
    )
    for noise in (0.0, 0.2, 0.5, 1.0, 2.0):
        ramp = 100 * 1.002 ** np.maximum(np.arange(150) - 30, 0)
        table = ramp * (1 + noise / 100 * default_rng(2).normal(size=(30, 150)))
        final, live = [len(detect_changes(row)) for row in table], [live_places(row) for row in table]
        print(f"  {noise}% noise: {np.mean(final):.1f}, {max(final)} | {np.mean(live):.1f}, {max(live)}")


def together() -> None:
    print(
        f"500 series re-run after each of 60 runs | false places in each of {PANEL_SEEDS} labs | provisional"
    )
    for name, noise in (NOISES | SHARED_NOISES).items():
        counts, provisional = [], 0
        for seed in range(PANEL_SEEDS):
            table, confirmed = 100 + noise(default_rng(seed), PANEL), []
            for end in range(1, PANEL[1] + 1):
                changes = [change for found in detect_together(lines(table[:, :end])) for change in found]
                confirmed += [change.index for change in changes if not change.provisional]
                provisional += any(change.provisional for change in changes)
            counts.append(count_places(confirmed, 0))
        print(f"  {name:14}", *counts, f"| {provisional / PANEL_SEEDS / PANEL[1]:.1%} of runs")
    print("50 of 500 series step at run 30 of 50 | found together | found alone | innocents | places")
    for size in (1.0, 1.5, 2.0, 3.0, 20.0):
        outcomes = []
        for seed in range(PANEL_SEEDS):
            table = 100 + default_rng(seed).normal(size=(500, 50))
            table[:50, 30:] += size
            found = detect_together(lines(table))
            alone = sum(finds(row, 30, MARGIN) for row in table[:50])
            places = len({change.index for changes in found for change in changes})
            outcomes.append((sum(map(bool, found[:50])), alone, sum(map(bool, found[50:])), places))
        print(f"  {size:4} sigma:", *(f"{mean:5.1f}" for mean in np.mean(outcomes, axis=0)))


def pairs(table: Floats) -> list[tuple[Measurement, Measurement, bool, float]]:
    return [
        (Measurement(row[-2], history=row[:-1]), Measurement(row[-1]), False, 0.01) for row in table.tolist()
    ]


def compare() -> None:
    print(
        "500 rows | intervals that hold zero | unchanged tables with a regression | +10%, +30%, +100% found"
    )
    for name, noise in (NOISES | SHARED_NOISES).items():
        covered, wrong, caught = [], [], []
        for seed in range(200):
            table = 100 + noise(default_rng(seed), PANEL)[:, :41]
            rows = compare_many(pairs(table))
            covered += [row.interval is not None and row.interval[0] <= 0 <= row.interval[1] for row in rows]
            wrong.append(any(row.verdict == "worse" for row in rows))
            table[:3, -1] *= (1.1, 1.3, 2)
            caught.append([row.verdict == "worse" for row in compare_many(pairs(table))[:3]])
        found = (f"{share:4.0%}" for share in np.mean(caught, axis=0))
        print(f"  {name:14} {np.mean(covered):.1%} | {np.mean(wrong):4.1%} |", *found)


def seconds(work: Callable[..., object], argument: object) -> float:
    """The least processor time of five tries."""
    times = []
    for _ in range(5):
        started = time.process_time()
        work(argument)
        times.append(time.process_time() - started)
    return min(times)


def cost() -> None:
    print("Cost, flat | with a 10 sigma step every 25 points")
    rng = default_rng(3)
    for count, length in ((1, 100), (1, 10_000), (500, 40), (500, 200), (2000, 700)):
        flat = 100 + rng.normal(size=(count, length))
        tables = (
            flat,
            flat
            * 1.1 ** rng.choice([-1, 1], (count, length // 25 + 1)).cumsum(axis=1).repeat(25, 1)[:, :length],
        )
        times = [
            seconds(detect_together, lines(table)) if count > 1 else seconds(detect_changes, table[0])
            for table in tables
        ]
        print(
            f"  {count} x {length}:",
            " | ".join(f"{t * 1e3:.1f} ms, {t * 1e6 / flat.size:.1f} us/point" for t in times),
        )
    print(
        f"  comparing 500 rows: {seconds(compare_many, pairs(100 + rng.normal(size=(500, 41)))) * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (single, drift, together, compare, cost)}
    for name in sys.argv[1:] or parts:
        parts[name]()
