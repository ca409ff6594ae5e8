"""A `suspect` number is a failure."""

from tests.support.documents import history, noisy, run
from tests.support.lab import blames

SUSPECT = {"status": "suspect", "unit": "us", "value": 0.001, "message": "validation failed"}


def suspect_runs(count, wrong, **common):
    return [run(n, {"launch": SUSPECT if wrong(n) else noisy(10, n)}, **common) for n in range(count)]


def test_a_benchmark_that_turns_suspect_is_a_failure_that_is_told_once(lab, slack):
    runs = suspect_runs(22, lambda n: 12 <= n < 18)
    lab.upload(runs[:12])
    lab.upload_live(runs[12:18])
    assert blames(lab.only_alert("failure"), 11, 12)
    assert len(slack) == 1
    lab.upload(runs[18:])
    assert [(alert["kind"], alert["state"]) for alert in lab.all("alerts/")] == [("failure", "fixed")]


def test_one_suspect_number_and_a_benchmark_that_was_always_suspect_raise_nothing(lab):
    lab.upload(suspect_runs(20, lambda n: n == 12) + suspect_runs(20, lambda n: True, machine="lab-2"))
    assert lab.all("alerts/") == []


def test_failing_and_suspect_by_turns_is_one_failure(lab):
    lab.upload(run(n, {"launch": 10 if n < 10 else SUSPECT if n % 4 else None}) for n in range(20))
    assert lab.only_alert("failure")["change_count"] == 1


def test_a_device_with_passing_results_is_named_as_spared(lab):
    lab.upload(suspect_runs(20, lambda n: n >= 12) + history(20, machine="lab-2", model="H200"))
    assert lab.only_alert("failure")["reach"] == "1 B580, no H200"
