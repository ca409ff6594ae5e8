"""Slow drift is noticed, once, and is not mistaken for steps nor they for it."""

import numpy as np
import pytest
from numpy.random import default_rng

from benchsite.stats import Series, detect_changes, detect_together

ONSET = 30


def creeping(length, noise, seed=0, rate=1.002):
    clean = 100 * rate ** np.maximum(np.arange(length) - ONSET, 0)
    return clean * (1 + noise * default_rng(seed).normal(size=length))


@pytest.mark.parametrize("noise", [0, 0.005, 0.01, 0.02])
@pytest.mark.parametrize("rate", [1.002, 0.998])
def test_drift_is_a_gradual_change_dated_near_its_onset(noise, rate):
    changes = detect_changes(creeping(200, noise, rate=rate))
    assert 1 <= len(changes) <= 2
    assert changes[-1].gradual
    assert ONSET - 5 <= changes[0].index <= ONSET + 35
    assert changes[-1].percent * np.sign(rate - 1) > 10


@pytest.mark.parametrize("seed", range(4))
def test_drift_watched_live_is_noticed_early_and_stays_put(seed):
    values = creeping(200, 0.01, seed)
    assert detect_changes(values[: ONSET + 35])
    ever = {change.index for end in range(20, 201) for change in detect_changes(values[:end])}
    assert max(ever) < ONSET + 45


def test_a_step_on_a_slope_keeps_its_own_place_and_direction():
    values = creeping(150, 0.005) * np.repeat([1, 0.92], [120, 30])
    (step,) = [change for change in detect_changes(values) if change.index == 120]
    assert not step.gradual
    assert step.percent < -4


def test_several_sharp_steps_the_same_way_stay_apart():
    values = np.repeat([100, 106, 112, 118, 124], 12) + default_rng(0).normal(size=60) * 0.5
    assert [(c.index, c.gradual) for c in detect_changes(values)] == [(n, False) for n in (12, 24, 36, 48)]


def test_series_that_drift_together_have_ranges_that_overlap():
    table = [creeping(120, 0.01, seed, rate=1.002 if seed < 10 else 1) for seed in range(60)]
    found = detect_together([Series(np.arange(120), values, higher_is_better=False) for values in table])
    assert not any(found[10:])
    assert all(1 <= len(changes) <= 2 for changes in found[:10])
    gradual = [change for changes in found for change in changes if change.gradual]
    assert len(gradual) >= 8
    assert max(sum(c.earliest <= run <= c.latest for c in gradual) for run in range(120)) >= 8
