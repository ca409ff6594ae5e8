"""What lists and the overview show of a testbed, worked out while the analysis holds its newest runs."""

import math
from dataclasses import dataclass

import numpy as np

from benchsite.regressions.detection.changes import Indices, Reading
from benchsite.regressions.detection.window import CONTEXT, Window
from benchsite.regressions.models import Outline, Overall
from benchsite.results.models import Result, Series
from benchsite.results.trend import home_trend
from benchsite.stats.summary import overall_index, recent_figures
from benchsite.storage import bulk

RECENT_POINTS = 40
_OK = Result.Status.OK.value
_COLUMNS = ["series", "latest", "measured_at", "change", "worsening", "noise", "values"]


@dataclass
class Drawn:
    testbed_id: int
    series_ids: list[int]
    outlines: list[tuple[object, ...]]
    overall: Overall | None

    def save(self) -> None:
        Outline.objects.filter(series__in=bulk.among(self.series_ids)).delete()
        bulk.insert(Outline, _COLUMNS, self.outlines)
        Overall.objects.filter(testbed=self.testbed_id).delete()
        if self.overall:
            self.overall.save(force_insert=True)


def draw(window: Window, readings: list[Reading]) -> Drawn | None:
    """None unless the window ends the testbed's own trend."""
    if not window.at_head or home_trend(window.testbed) not in (None, window.trend):
        return None
    shown = [(reading, at) for reading in readings if len(at := _points(reading, failures=True))]
    recent = [(reading, _like_the_newest(window, reading, at)[-RECENT_POINTS:]) for reading, at in shown]
    changes, noises = recent_figures([r.track.values[at[r.track.statuses[at] == _OK]] for r, at in recent])
    outlines = [
        _outline(window, reading, at, change, noise)
        for (reading, at), change, noise in zip(recent, changes.tolist(), noises.tolist(), strict=True)
    ]
    overall = _overall(window, [reading for reading, _ in shown if not reading.threshold.muted])
    live_noises = noises[np.array([not reading.lapsed for reading, _ in shown], dtype=bool) & (noises >= 0)]
    if overall and len(live_noises):
        overall.noise = float(np.median(live_noises))
    return Drawn(window.testbed.id, [reading.track.series.id for reading in readings], outlines, overall)


def _points(reading: Reading, failures: bool) -> Indices:
    track = reading.track
    return np.flatnonzero(((track.statuses == _OK) | (failures & track.failed)) & ~track.beside)


def _like_the_newest(window: Window, reading: Reading, at: Indices) -> Indices:
    """Those of the points that were measured in the same hardware group as the last of them."""
    groups = window.groups[reading.track.slots[at]]
    like: Indices = at[groups == groups[-1]]
    return like


def _outline(
    window: Window, reading: Reading, at: Indices, change: float, noise: float
) -> tuple[object, ...]:
    track = reading.track
    worsening = -change if track.series.better == Series.Better.HIGHER else change
    figures = (
        None if reading.lapsed or not math.isfinite(one) else one for one in (change, worsening, noise)
    )
    latest = float(track.values[at[-1]]) if track.statuses[at[-1]] == _OK else None
    return track.series.id, latest, window.runs[track.slots[at[-1]]].started_at, *figures, track.sketch(at)


def _overall(window: Window, readings: list[Reading]) -> Overall | None:
    slots = [slot for slot, run in enumerate(window.runs) if not run.off_setup][-CONTEXT:]
    if not slots:
        return None
    counted = [reading for reading in readings if not reading.track.series.archived]
    lines, lapsed = [], []
    for reading in counted:
        at = _points(reading, failures=False)
        groups = window.groups[reading.track.slots[at]]
        lines += [reading.track.line(at[groups == group]) for group in range(window.pool.size)]
        lapsed += reading.lapsed_in
    index = overall_index(lines, lapsed, len(window.runs))[slots]
    index *= 100 / index[0]
    return Overall(
        testbed=window.testbed,
        run_ids=[window.runs[slot].id for slot in slots],
        values=index.astype("<f8").tobytes(),
        change=float(index[-1]) - 100,
    )
