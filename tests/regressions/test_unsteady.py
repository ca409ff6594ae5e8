"""Benchmarks that turn flaky or erratic are told as that, once."""

import random

import pytest

from tests.support.documents import history, noisy, run, step
from tests.support.lab import blames


# Seed 2 begins with two failures and seven passes, which is just what a real fault and its fix look like.
@pytest.mark.parametrize(("seed", "messages"), [(0, 1), (1, 1), (2, 3), (3, 1)])
@pytest.mark.sampled
def test_a_benchmark_that_fails_a_quarter_of_the_time_is_one_flaky_alert(lab, slack, seed, messages):
    rng = random.Random(seed)
    failing = {n for n in range(10, 80) if rng.random() < 0.25}
    runs = history(80, lambda n: None if n in failing else 10)
    for start in range(0, 80, 4):
        lab.upload(runs[start : start + 4])
    alert = lab.only_alert("failure")
    assert alert["title"] == "launch turned flaky"
    assert alert["state"] == "open"
    assert len(slack) == messages


def test_a_flaky_benchmark_is_fixed_only_after_far_more_passes_than_it_used_to_have(lab):
    runs = history(90, lambda n: None if 10 <= n <= 40 and n % 5 == 0 else 10)
    lab.upload(runs[:50])
    assert lab.only_alert("failure")["state"] == "open"
    lab.upload(runs[50:])
    assert lab.only_alert("failure")["state"] == "fixed"


def test_a_flaky_benchmark_that_breaks_for_good_is_a_new_alert(lab, slack):
    runs = history(60, lambda n: None if n >= 45 or (n >= 10 and n % 4 == 0) else 10)
    lab.upload(runs[:44])
    lab.upload(runs[44:])
    assert "launch started failing" in {alert["title"] for alert in lab.alerts("failure")}
    assert len(slack) == 2


def test_a_break_soon_after_a_lone_failure_is_announced_at_its_own_commit(lab, slack):
    runs = history(27, lambda n: None if n == 20 or n >= 23 else 10)
    lab.upload(runs[:22])
    lab.upload_live(runs[22:])
    assert blames(lab.only_alert("failure"), 22, 23)
    assert ["started failing" in message["text"] for message in slack] == [True]


def test_a_flaky_alert_is_fixed_with_the_break_that_followed_it(lab):
    lab.upload(history(50, lambda n: None if n in (10, 14, 18, 22) or 26 <= n < 40 else 10))
    assert [alert["state"] for alert in lab.alerts("failure")] == ["fixed", "fixed"]


def test_failures_that_prove_flaky_go_on_under_their_latest_alert(lab, slack):
    runs = history(32, lambda n: None if n >= 10 and n % 10 in (2, 3) else 10)
    lab.upload(runs[:21])
    lab.upload(runs[21:24])
    dismissed = lab.all("alerts/?state=open")[0]["id"]
    lab.ok("PATCH", f"alerts/{dismissed}/", {"state": "noise"})
    slack.clear()
    lab.upload(runs[24:])
    assert (lab.only_alert("failure")["id"], lab.only_alert("failure")["state"]) == (dismissed, "noise")
    assert slack == []


@pytest.mark.parametrize("last_spike", [34, 99], ids=["after the spikes", "among the spikes"])
def test_a_lasting_step_of_an_erratic_series_is_an_alert_of_its_own(lab, last_spike):
    def level(n):
        return step(44, to=30)(n) * (1.4 if 22 <= n <= last_spike and n % 3 == 1 else 1)

    lab.upload(history(60, level))
    titles = sorted(alert["title"] for alert in lab.alerts())
    assert titles == ["launch is 3.0× worse", "launch turned erratic"]


def erratic(stop, start=0, until=10**9):
    """From run 30 on, each of twenty benchmarks is several times slower in half of its runs."""

    def value(name, n):
        rng = random.Random(f"{name} {n}")
        factor = rng.uniform(3, 8) if 30 <= n < until and rng.random() < 0.5 else 1
        return noisy(10 * factor, name, n)

    return [run(n, {f"k{i}": value(i, n) for i in range(20)}) for n in range(start, stop)]


def test_benchmarks_that_turn_erratic_are_a_rise_in_noise_and_no_step(lab):
    lab.upload(erratic(55))
    alert = lab.only_alert()
    assert "turned erratic" in alert["title"]
    assert alert["reasoning"].startswith("The noise rose.")
    assert {change["basis"] for change in alert["changes"]} == {"erratic"}
    assert lab.alerts("improvement") == []


def test_erratic_benchmarks_that_were_announced_as_steps_are_corrected_once(lab, slack):
    lab.upload(erratic(30))
    lab.upload_live(erratic(42, start=30))
    (alert,) = lab.all("alerts/?state=open")
    assert "turned erratic" in alert["title"]
    assert ["The noise rose" in message["text"] for message in slack].count(True) == 1
    assert "The noise rose" in slack[-1]["text"]


def test_erratic_benchmarks_that_calm_down_are_fixed(lab):
    lab.upload(erratic(70, until=50))
    assert lab.only_alert()["state"] == "fixed"


def test_a_clean_step_with_one_outlier_is_not_erratic(lab):
    lab.upload(history(50, lambda n: 100 if n == 36 else step(30, to=60)(n)))
    assert lab.only_alert()["title"] == "launch is 6.0× worse"
