"""Keeping quiet about repeats must never hide a new fault."""

import random

import pytest

from tests.support.documents import commit, history, minute, noisy, run, sha, step
from tests.support.lab import blames


def words(slack):
    return [message["text"].removeprefix("[lab] ").partition(":")[0] for message in slack]


def dismiss(lab, state="expected"):
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": state})


def upload_in_fives(lab, runs):
    for start in range(0, len(runs), 5):
        lab.upload(runs[start : start + 5])


@pytest.mark.parametrize("fact", [lambda v: {"version": v}, lambda v: {"environment": {"governor": v}}])
def test_a_cause_that_comes_back_after_its_fix_reopens_the_alert_and_says_so(lab, slack, fact):
    def bad(n):
        return 15 <= n < 25 or 45 <= n < 55

    upload_in_fives(lab, history(65, lambda n: 13 if bad(n) else 10, setup=lambda n: fact(f"{bad(n)}")))
    assert words(slack) == ["Regression", "Fixed", "Back again"]
    assert sha(45)[:10] in str(slack[-1])
    assert (lab.only_alert()["state"], lab.series()["advice"]) == ("fixed", None)


def test_one_pass_between_failures_is_no_fix(lab, slack):
    lab.upload_live(history(14, lambda n: None if n >= 5 and n != 7 else 10))
    assert words(slack) == ["Failure"]


def test_a_benchmark_that_passed_only_briefly_can_still_start_failing(lab):
    lab.upload(history(9, lambda n: 10 if n in (1, 2) else None))
    assert blames(lab.only_alert("failure"), 2, 3)


def test_a_far_off_point_before_failures_does_not_stay_provisional(lab):
    lab.upload(history(24, lambda n: 10 if n < 20 else 13 if n == 20 else None))
    assert [alert["kind"] for alert in lab.all("alerts/")] == ["failure"]


def test_a_step_soon_after_invalid_runs_does_not_inherit_their_dismissal(lab, slack):
    runs = history(30, lambda n: 13 if n in (20, 21) or n >= 25 else 10)
    lab.upload(runs[:22])
    dismiss(lab, "noise")
    for document in runs[20:22]:
        lab.ok("PATCH", f"runs/{document['id']}/", {"invalid": True})
    lab.settle()
    lab.upload(runs[22:])
    assert (lab.only_alert()["state"], len(slack)) == ("open", 2)


@pytest.mark.parametrize("level", [None, 13])
def test_a_like_fault_long_after_a_force_push_is_announced(lab, slack, level):
    lab.upload(history(23, step(20, level)))
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(19)})
    lab.settle()
    later = history(145, step(140, level), start=100)
    later[0]["commit"]["parent"] = sha(19)
    lab.upload(later)
    assert len(slack) == 2


@pytest.mark.parametrize("elsewhere", [{"machine": "weekly"}, {"variant": ""}])
def test_a_small_dismissed_alert_does_not_swallow_a_large_step_in_a_rarely_run_benchmark(
    lab, slack, elsewhere
):
    lab.upload(history(30, step(20, 10.5)))
    dismiss(lab)
    weekly = history(50, step(23, 30), ["matmul"], start=-60, setup=lambda n: {"id": f"w{n}"}, **elsewhere)
    lab.upload(weekly[::7])
    assert [alert["state"] for alert in lab.alerts()] == ["open", "expected"]
    assert len(slack) == 2


def test_cards_in_rotation_are_not_the_likeliest_cause(lab):
    serials = random.Random(1).choices("abcd", k=20) + ["a", "b"] * 2 + random.Random(2).choices("abcd", k=16)
    lab.upload(history(40, step(21), setup=lambda n: {"device": {"id": "gpu0", "serial": serials[n]}}))
    assert lab.only_alert()["suspects"] == ["commit", "machine"]


@pytest.mark.parametrize(
    "odd",
    [
        {"started_at": "2020-01-01T00:00:00Z"},
        {"commit": commit(35, parent=None, time=minute(10**6))},
        {"commit": None, "started_at": minute(-99)},
    ],
)
def test_one_wrong_clock_takes_no_other_run_off_the_trend(lab, odd):
    def setup(n):
        return {"version": f"{n // 10}", "commit": commit(n, parent=None)} | (odd if n == 35 else {})

    lab.upload(history(50, step(42), setup=setup))
    assert len(lab.points()) >= 49
    assert sha(42) in [alert["first_bad"]["commit"] for alert in lab.alerts()]


def test_a_release_branch_is_judged_once_its_fork_is_known(lab):
    release = history(106, lambda n: 13, start=100, setup=lambda n: {"commit": commit(n, branch="release")})
    release[0]["commit"]["parent"] = sha(15)
    lab.upload(history(20) + release[2:])
    assert lab.alerts() == []
    told = [document["commit"] for document in release]
    lab.ok("POST", "commits/", {"branch": "release", "head": sha(105), "commits": told})
    lab.settle()
    assert blames(lab.only_alert(), 15, 102)


def test_a_suspect_first_number_does_not_leave_the_direction_unknown(lab):
    scores = [{"better": "higher", "value": noisy(5 if n >= 15 else 10, n)} for n in range(20)]
    scores[0] = {"status": "suspect", "value": -1}
    lab.upload(run(n, {"launch": score | {"unit": "points"}}) for n, score in enumerate(scores))
    assert blames(lab.only_alert(), 14, 15)


def test_a_first_large_point_is_not_hidden_in_the_alert_of_a_small_step(lab, slack):
    small, large = history(24, step(20, to=11)), history(22, step(20, to=200), machine="lab-2")
    lab.upload([*small, *large[:21]])
    assert sorted(alert["state"] for alert in lab.alerts()) == ["open", "provisional"]
    assert len(slack) == 1
    lab.upload(large[21:])
    assert lab.only_alert()["change_count"] == 2
    assert [message["text"].split(":")[0] for message in slack] == ["[lab] Regression", "[lab] Much worse"]
