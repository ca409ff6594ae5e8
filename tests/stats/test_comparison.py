"""Verdicts on two runs."""

import math

import numpy as np
import pytest
from numpy.random import default_rng

from benchsite.stats import Comparison, Measurement, compare, compare_many


def trend(level, noise, length=30, seed=0):
    """A result of exactly `level`, at the end of a history with this relative noise."""
    earlier = level * (1 + noise * default_rng(seed).normal(size=length - 1))
    return Measurement(level, history=[*earlier.tolist(), level])


def sampled(level, noise, seed):
    samples = level * (1 + noise * default_rng(seed).normal(size=15))
    return Measurement(float(np.median(samples)), samples.tolist())


def verdict(base, head, **options):
    head = head if isinstance(head, Measurement) else Measurement(head)
    return compare(base, head, **{"higher_is_better": False} | options).verdict


def table(values):
    return [(Measurement(r[-2], history=r[:-1]), Measurement(r[-1]), False, 0.01) for r in values.tolist()]


def test_the_same_difference_is_real_in_a_quiet_series_and_unsure_in_a_noisy_one():
    result = compare(trend(50, 0.002), Measurement(52), higher_is_better=False)
    assert (result.verdict, result.percent) == ("worse", pytest.approx(4))
    assert 3 < result.interval[0] < 4 < result.interval[1] < 5
    assert verdict(trend(50, 0.05), 52) == "unsure"


def test_the_direction_comes_from_the_metric():
    assert verdict(trend(900, 0.01), 450, higher_is_better=True) == "worse"
    assert verdict(trend(6, 0.01), 3, higher_is_better=False) == "better"


def test_same_means_that_any_effect_which_matters_is_ruled_out():
    assert verdict(trend(50, 0.001), 50.05) == "same"
    assert verdict(trend(50, 0.02), 50.05) == "unsure"


def test_a_real_difference_under_the_least_effect_does_not_matter():
    assert verdict(trend(50, 0.001), 51.5) == "worse"
    assert verdict(trend(50, 0.001), 51.5, least_effect=0.05) == "same"


@pytest.mark.parametrize("history", [(), (8,), (8.1, 8)])
def test_without_history_or_samples_nothing_can_be_said(history):
    result = compare(Measurement(8, history=history), Measurement(16), higher_is_better=False)
    assert result == Comparison(100, None, "unsure")


def test_samples_alone_show_a_large_difference_but_are_not_trusted_for_a_small_one():
    assert verdict(sampled(10, 0.001, 1), sampled(12, 0.001, 2)) == "worse"
    assert verdict(sampled(10, 0.001, 1), sampled(10.2, 0.001, 2)) == "unsure"


def test_tight_samples_do_not_override_a_noisy_history():
    base = Measurement(10, [9.999, 10, 10.001], trend(10, 0.08).history)
    assert verdict(base, sampled(11, 0.0001, 1)) == "unsure"


def test_a_shaky_head_run_widens_the_interval():
    assert verdict(trend(10, 0.002), Measurement(10.5, [10.49, 10.5, 10.51])) == "worse"
    assert verdict(trend(10, 0.002), Measurement(10.5, [8, 10.5, 14])) == "unsure"


@pytest.mark.parametrize("history", [(), [0] * 20])
def test_a_zero_base_has_a_verdict_but_no_percentage(history):
    base = Measurement(0, history=history)
    assert compare(base, Measurement(0), higher_is_better=False) == Comparison(None, None, "same")
    assert compare(base, Measurement(3), higher_is_better=False) == Comparison(None, None, "worse")


def test_a_count_that_often_leaves_zero_is_not_worse_for_doing_it_again():
    assert verdict(Measurement(0, history=[0, 0, 0, 3, 0, 0, 0, 0, 0, 0] * 3), 3) == "unsure"


def test_a_series_that_flips_between_two_levels_is_not_worse_on_the_slower():
    history = np.repeat([10, 11] * 3 + [10], 5) + 0.02 * default_rng(0).normal(size=35)
    base = Measurement(history[-1], history=history.tolist())
    assert [verdict(base, head) for head in (11, 13)] == ["unsure", "worse"]


def test_a_noiseless_counter_is_judged_exactly():
    base = Measurement(64, history=[64] * 10)
    assert [verdict(base, head) for head in (64, 65, 60)] == ["same", "worse", "better"]


def test_a_negative_base_keeps_the_sign_of_the_difference():
    result = compare(trend(-10, 0.005), Measurement(-8), higher_is_better=False)
    assert (result.verdict, result.percent) == ("worse", pytest.approx(20))


def test_a_lucky_base_does_not_make_an_ordinary_head_look_worse():
    base = Measurement(155, history=[71, 73, 70, 72, 155])
    result = compare(base, Measurement(71.5), higher_is_better=True)
    assert result.verdict == "unsure"
    assert result.interval[0] < 0 < result.interval[1]
    assert verdict(base, 30, higher_is_better=True) == "worse"


def test_a_head_that_agrees_with_a_base_that_just_stepped_is_the_same():
    assert verdict(Measurement(20, history=[*trend(10, 0.001).history, 20]), 20.01) == "same"


@pytest.mark.parametrize("since", [2, 15])
def test_an_old_step_in_the_history_is_not_noise(since):
    history = [*trend(500, 0.003).history, *trend(10, 0.003, since, seed=1).history]
    assert verdict(Measurement(10, history=history), 10.4) == "worse"


def test_a_head_from_another_series_brings_its_own_noise():
    assert verdict(trend(10, 0.002), trend(11, 0.002, seed=1)) == "worse"
    assert verdict(trend(10, 0.002), trend(11, 0.1, seed=1)) == "unsure"


@pytest.mark.parametrize("length", [8, 41])
def test_intervals_hold_the_truth_95_times_in_100(length):
    rows = compare_many(table(100 + default_rng(0).normal(size=(3000, length))))
    assert 0.93 <= np.mean([row.interval[0] <= 0 <= row.interval[1] for row in rows]) <= 0.98


def test_hundreds_of_unchanged_rows_seldom_hold_a_verdict_of_better_or_worse():
    tables = [compare_many(table(100 + default_rng(seed).normal(size=(500, 41)))) for seed in range(40)]
    assert sum(any(row.verdict in ("better", "worse") for row in rows) for rows in tables) <= 4


def test_real_differences_stand_out_among_hundreds_of_rows():
    values = 100 + default_rng(1).normal(size=(500, 41))
    values[:5, -1] += 15
    assert [n for n, row in enumerate(compare_many(table(values))) if row.verdict == "worse"] == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_where_outliers_are_common_one_odd_row_is_unsure_but_a_hundred_are_not():
    rng = default_rng(2)
    values = 100 + rng.normal(size=(500, 41))
    values[100:, :35] += 30 * (rng.random((400, 35)) < 0.02)
    values[0, -1] += 30
    assert compare_many(table(values))[0].verdict == "unsure"
    values[1:100, -1] += 30
    assert {row.verdict for row in compare_many(table(values))[:100]} == {"worse"}


def test_an_outlier_is_no_verdict_just_because_its_row_happens_to_look_quiet():
    rng = default_rng(3)
    values = 100 + rng.normal(size=(500, 41))
    values[:100] = 100 + 0.5 * rng.normal(size=(100, 41))
    values[1:, :35] += 30 * (rng.random((499, 35)) < 0.02)
    values[0, -1] += 30
    assert compare_many(table(values))[0].verdict == "unsure"
    values[0, -1] += 70
    assert compare_many(table(values))[0].verdict == "worse"


def test_an_empty_table_has_no_rows():
    assert compare_many([]) == []


@pytest.mark.parametrize(
    ("base", "complaint"),
    [
        (Measurement(math.nan), "base value"),
        (Measurement(1, [1, math.inf]), "base samples"),
        (Measurement(1, history=[math.nan, 1]), "base history"),
    ],
)
def test_a_number_that_is_not_finite_is_refused(base, complaint):
    with pytest.raises(ValueError, match=complaint):
        verdict(base, 1)


def test_a_negative_least_effect_is_refused():
    with pytest.raises(ValueError, match="least_effect"):
        verdict(trend(1, 0.01), 1, least_effect=-0.1)
