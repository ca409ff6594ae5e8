"""Summarising each series and testbed for the lists and the overview, while the analysis has them loaded."""

import math
from dataclasses import dataclass

import numpy as np

from benchsite.regressions.detection.changes import Detection, Indices
from benchsite.regressions.detection.window import CONTEXT, Window
from benchsite.regressions.models import Overall, SeriesSummary
from benchsite.results.models import Result, Series
from benchsite.results.trend import home_trend
from benchsite.stats.summary import overall_index, recent_figures
from benchsite.storage import bulk

RECENT_POINTS = 40
_OK = Result.Status.OK.value
_COLUMNS = ["series", "latest", "measured_at", "change", "worsening", "noise", "values"]


@dataclass
class Summaries:
    testbed_id: int
    series_ids: list[int]
    rows: list[tuple[object, ...]]
    overall: Overall | None

    def save(self) -> None:
        SeriesSummary.objects.filter(series__in=bulk.among(self.series_ids)).delete()
        bulk.insert(SeriesSummary, _COLUMNS, self.rows)
        Overall.objects.filter(testbed=self.testbed_id).delete()
        if self.overall:
            self.overall.save(force_insert=True)


def summarise(window: Window, detections: list[Detection]) -> Summaries | None:
    """The summaries of the window's series, or None unless it ends the testbed's own trend."""
    if not window.at_head or home_trend(window.testbed) not in (None, window.trend):
        return None
    shown = [(detection, at) for detection in detections if len(at := _points(detection, failures=True))]
    recent = [
        (detection, _like_the_newest(window, detection, at)[-RECENT_POINTS:]) for detection, at in shown
    ]
    changes, noises = recent_figures(
        [r.history.values[at[r.history.statuses[at] == _OK]] for r, at in recent]
    )
    rows = [
        _summary_row(window, detection, at, change, noise)
        for (detection, at), change, noise in zip(recent, changes.tolist(), noises.tolist(), strict=True)
    ]
    overall = _overall(window, [detection for detection, _ in shown if not detection.threshold.muted])
    live_noises = noises[
        np.array([not detection.stale for detection, _ in shown], dtype=bool) & (noises >= 0)
    ]
    if overall and len(live_noises):
        overall.noise = float(np.median(live_noises))
    return Summaries(
        window.testbed.id, [detection.history.series.id for detection in detections], rows, overall
    )


def _points(detection: Detection, failures: bool) -> Indices:
    history = detection.history
    return np.flatnonzero(((history.statuses == _OK) | (failures & history.failed)) & ~history.beside)


def _like_the_newest(window: Window, detection: Detection, at: Indices) -> Indices:
    """Those of the points that were measured in the same hardware group as the last of them."""
    groups = window.groups[detection.history.slots[at]]
    like: Indices = at[groups == groups[-1]]
    return like


def _summary_row(
    window: Window, detection: Detection, at: Indices, change: float, noise: float
) -> tuple[object, ...]:
    history = detection.history
    worsening = -change if history.series.better == Series.Better.HIGHER else change
    figures = (
        None if detection.stale or not math.isfinite(one) else one for one in (change, worsening, noise)
    )
    latest = float(history.values[at[-1]]) if history.statuses[at[-1]] == _OK else None
    return (
        history.series.id,
        latest,
        window.runs[history.slots[at[-1]]].started_at,
        *figures,
        history.sparkline(at),
    )


def _overall(window: Window, detections: list[Detection]) -> Overall | None:
    slots = [slot for slot, run in enumerate(window.runs) if not run.off_setup][-CONTEXT:]
    if not slots:
        return None
    counted = [detection for detection in detections if not detection.history.series.archived]
    inputs, stale = [], []
    for detection in counted:
        at = _points(detection, failures=False)
        groups = window.groups[detection.history.slots[at]]
        inputs += [detection.history.as_input(at[groups == group]) for group in range(window.pool.size)]
        stale += detection.stale_in
    index = overall_index(inputs, stale, len(window.runs))[slots]
    index *= 100 / index[0]
    return Overall(
        testbed=window.testbed,
        run_ids=[window.runs[slot].id for slot in slots],
        values=index.astype("<f8").tobytes(),
        change=float(index[-1]) - 100,
    )
