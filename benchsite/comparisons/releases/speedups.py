"""The speed-up of a suite, a device or a whole release, with its interval."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchsite.comparisons.verdicts.rows import Table, may_be_an_outlier
from benchsite.contract.comparisons import ComparedRow, ratio
from benchsite.contract.releases import Speedup
from benchsite.stats.comparison.overall import disagreements, margins


class Part(NamedTuple):
    """Rows that come from the same two runs. `gain` and `margin` are of their mean, in logarithms."""

    rows: int
    gain: float
    margin: float


def parts_of(table: Table) -> dict[str | None, list[Part]]:
    """The parts of each of the table's suites, and under None those of all its rows."""
    places = {label: at for at, label in enumerate(table.surroundings.labels)} if table.surroundings else {}
    groups: dict[tuple[str | None, object, bool], list[ComparedRow]] = defaultdict(list)
    for row in table.rows:
        if row.gain is not None:
            # Rows that were measured in turn have their own, much smaller noise.
            from_history = row.label in places and not row.paired
            for suite in (None, row.suite):
                groups[suite, table.sources.get(row.label), from_history].append(row)
    followed = {key: rows for key, rows in groups.items() if key[2]}
    known = dict(zip(followed, _from_history(table, places, list(followed.values())), strict=True))
    parts = defaultdict(list)
    for key, rows in groups.items():
        margin = known.get(key, math.nan)
        if math.isnan(margin):
            margin = math.fsum(map(_own_margin, rows)) / len(rows)
        else:
            margin += abs(math.fsum(map(_doubtful_gain, rows))) / len(rows)
        parts[key[0]].append(Part(len(rows), math.fsum(row.gain or 0 for row in rows) / len(rows), margin))
    return parts


def _from_history(table: Table, places: dict[str, int], groups: list[list[ComparedRow]]) -> list[float]:
    if not (table.surroundings and groups):
        return []
    labels, base, head, sides = table.surroundings
    signs, indexes = np.ones(len(labels)), []
    for rows in groups:
        indexes.append(own := np.array([places[row.label] for row in rows]))
        signs[own] = [1 if row.better == "higher" else -1 for row in rows]
    # Sides on one testbed share a history, which only one of them has.
    usual = np.fmax(margins(base, signs, indexes), margins(head, signs, indexes))
    found: list[float] = (usual + sum(disagreements(runs, signs, indexes) for runs in sides)).tolist()
    return found


def _doubtful_gain(row: ComparedRow) -> float:
    """The part of a row's gain that the history's noise says nothing about, such as a side's bad night."""
    gain, own = row.gain or 0, _own_margin(row)
    if row.verdict == "unsure" and math.isnan(own):
        return gain
    return math.copysign(min(abs(gain), own), gain) if may_be_an_outlier(row) else 0


def _own_margin(row: ComparedRow) -> float:
    """The longer arm of the row's interval, in logarithms. NaN if it has none."""
    if row.interval is None or row.percent is None or min(row.percent, *row.interval) <= -100:
        return math.nan
    return max(abs(math.log1p(end / 100) - math.log1p(row.percent / 100)) for end in row.interval)


def combined(suite: str | None, parts: Sequence[Part], least_effect: float) -> Speedup | None:
    """The speed-up of all the parts' rows. `least_effect` is in percent.

    Runs on one night, of one build or on one machine may share noise, and nothing says how much. The margins
    are therefore averaged, which is right if all parts err together and too wide otherwise.
    """
    if not (rows := sum(part.rows for part in parts)):
        return None
    gain = math.fsum(part.rows * part.gain for part in parts) / rows
    margin = sum(part.rows * part.margin for part in parts) / rows
    if not math.isfinite(margin):
        return Speedup(suite, ratio(gain), None, "unsure", rows)
    if abs(gain) + margin <= math.log1p(least_effect / 100):
        verdict = "same"
    else:
        verdict = "unsure" if abs(gain) <= margin else "faster" if gain > 0 else "slower"
    return Speedup(suite, ratio(gain), (ratio(gain - margin), ratio(gain + margin)), verdict, rows)
