"""An alert from its first point to its recovery, and what people and late data may do to it."""

from itertools import pairwise

import pytest

from tests.support.documents import commit, history, noisy, run, sha, step
from tests.support.lab import blames


def test_one_far_off_run_is_provisional_and_the_second_announces_it(lab, slack):
    runs = history(22, step(20, to=16))
    lab.upload(runs[:21])
    first = lab.only_alert()
    assert (first["state"], slack) == ("provisional", [])
    lab.upload(runs[21:])
    alert = lab.only_alert()
    assert (alert["id"], alert["state"], len(slack)) == (first["id"], "open", 1)
    assert blames(alert, 19, 20)
    assert alert["changes"][0]["percent"] == pytest.approx(60, abs=2)
    assert alert["commits"] == [{"hash": sha(20), "subject": "Change 20"}]


def test_a_blip_is_withdrawn_untold_and_its_id_still_resolves(lab, slack):
    runs = history(24, step(20, to=20, until=21))
    lab.upload(runs[:21])
    blip = lab.only_alert()["id"]
    lab.upload_live(runs[21:])
    assert (lab.all("alerts/"), slack, lab.get(f"alerts/{blip}/")["state"]) == ([], [], "withdrawn")


def test_dismissing_a_blip_does_not_hide_a_real_step_soon_after(lab, slack):
    runs = history(30, lambda n: 20 if n == 20 or n >= 24 else 10)
    lab.upload(runs[:21])
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "noise"})
    lab.upload_live(runs[21:])
    assert (lab.only_alert()["state"], len(slack)) == ("open", 1)


def test_recovery_fixes_the_alert_with_one_follow_up(lab, slack):
    runs = history(40, step(20, until=30))
    lab.upload(runs[:30])
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "acknowledged"})
    lab.upload_live(runs[30:])
    assert lab.only_alert()["state"] == "fixed"
    assert [message["text"].split()[1] for message in slack] == ["Regression:", "Fixed:"]


def test_half_a_recovery_is_no_fix(lab):
    lab.upload(history(45, lambda n: 10 if n < 15 else 14 if n < 30 else 12))
    assert lab.only_alert()["state"] == "open"


def test_a_second_regression_after_a_fix_is_a_new_alert(lab):
    lab.upload(history(50, lambda n: 13 if 15 <= n < 25 or n >= 40 else 10))
    assert {(a["first_bad"]["commit"], a["state"]) for a in lab.alerts()} == {
        (sha(15), "fixed"),
        (sha(40), "open"),
    }


def test_a_benchmark_that_starts_failing_is_an_alert_until_it_passes(lab, slack):
    runs = history(20, step(12, to=None, until=16))
    lab.upload(runs[:13])
    assert (lab.only_alert("failure")["state"], slack) == ("provisional", [])
    lab.upload(runs[13:16])
    assert blames(lab.only_alert("failure"), 11, 12)
    lab.upload(runs[16:])
    assert (lab.only_alert("failure")["state"], len(slack), lab.alerts()) == ("fixed", 2, [])


def test_a_flaky_benchmark_is_one_alert_and_one_that_never_passed_is_none(lab, slack):
    lab.upload_live(run(n, {"flaky": None if n > 5 and n % 3 else 1, "broken": None}) for n in range(21))
    assert [change["benchmark"] for change in lab.only_alert("failure")["changes"]] == ["flaky"]
    assert len(slack) <= 2


def test_triage_is_logged_and_survives_further_runs(lab):
    runs = history(40, step(20, until=35))
    lab.upload(runs[:25])
    said = {"state": "expected", "assignee": "kim", "note": "New check", "bug_url": "https://bugs.example/1"}
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", said)
    lab.upload(runs[25:])
    alert = lab.only_alert()
    assert {name: alert[name] for name in said} == said
    assert [(line["actor"], line["detail"]) for line in alert["log"] if line["actor"]] == [
        ("token tests", said)
    ]
    assert [a["id"] for a in lab.all("alerts/?state=expected")] == [alert["id"]]
    assert lab.ok("PATCH", f"alerts/{alert['id']}/", {"state": "open"})["state"] == "fixed"


def test_many_alerts_are_triaged_together_or_not_at_all(lab):
    lab.upload(history(45, lambda n: 10 + 3 * (n // 15)))
    ids = [alert["id"] for alert in lab.alerts()]
    assert lab.call("PATCH", "alerts/", {"ids": [*ids, 99_999], "state": "noise"}).status_code == 400
    assert [alert["state"] for alert in lab.alerts()] == ["open", "open"]
    lab.ok("PATCH", "alerts/", {"ids": ids, "state": "noise"})
    assert [alert["state"] for alert in lab.alerts()] == ["noise", "noise"]


def test_a_backfill_narrows_the_alert_and_keeps_its_id_and_triage(lab, slack):
    runs = history(60, step(33))
    lab.upload(runs[:20] + runs[50:])
    wide = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "acknowledged"})
    assert blames(wide, 19, 50)
    lab.upload_live(runs[n] | {"purpose": "bisect"} for n in (35, 27, 31, 33, 32))
    lab.upload(runs[20:27])
    narrow = lab.only_alert()
    assert (narrow["id"], narrow["state"], len(slack)) == (wide["id"], "acknowledged", 1)
    assert blames(narrow, 32, 33)


def test_an_alert_that_hid_two_causes_splits_and_both_halves_inherit(lab, slack):
    runs = [
        run(n, {"a": noisy(13 if n >= 22 else 10, n, "a"), "b": noisy(13 if n >= 27 else 10, n, "b")})
        for n in range(40)
    ]
    lab.upload(runs[:20] + runs[30:])
    whole = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "acknowledged", "assignee": "kim"})
    lab.upload(runs[20:30])
    halves = lab.alerts()
    assert {alert["first_bad"]["commit"] for alert in halves} == {sha(22), sha(27)}
    assert {(alert["state"], alert["assignee"]) for alert in halves} == {("acknowledged", "kim")}
    assert (whole["id"] in [alert["id"] for alert in halves], len(slack)) == (True, 1)


def test_a_part_that_recovered_long_ago_splits_off_without_a_message(lab, slack):
    def levels(n):
        return {"a": 13 if 22 <= n < 34 else 10, "b": 13 if n >= 27 else 10, "c": 13 if n >= 27 else 10}

    runs = [run(n, {name: noisy(level, n, name) for name, level in levels(n).items()}) for n in range(44)]
    lab.upload(runs[:20] + runs[30:])
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": "kim"})
    lab.upload(runs[20:30])
    assert {(alert["state"], alert["assignee"]) for alert in lab.alerts()} == {
        ("open", "kim"),
        ("fixed", "kim"),
    }
    assert len(slack) == 1


def test_alerts_that_prove_to_share_a_cause_merge_into_the_oldest(lab, slack):
    undated = history(
        30, step(20), machine="lab-2", setup=lambda n: {"commit": {"hash": sha(100 + n)}, "at": 500 + n}
    )
    lab.upload(history(30, step(20)))
    lab.upload(undated)
    oldest, newest = sorted(alert["id"] for alert in lab.alerts())
    lab.ok("PATCH", f"alerts/{newest}/", {"assignee": "kim"})
    # The two machines turn out to have measured alternate commits of one branch.
    chain = [name for n in range(30) for name in (n, 100 + n)]
    commits = [
        commit(name % 100, hash=sha(name), parent=sha(parent)) for parent, name in pairwise([-1, *chain])
    ]
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(129), "commits": commits})
    lab.settle()
    merged = lab.only_alert()
    assert (merged["id"], merged["change_count"], merged["assignee"]) == (oldest, 2, "kim")
    assert (lab.get(f"alerts/{newest}/")["id"], len(slack)) == (oldest, 2)


@pytest.mark.parametrize("culprit", [120, 132])
@pytest.mark.sampled
def test_a_force_push_moves_the_alert_without_announcing_it_again(lab, slack, culprit):
    lab.upload(history(26, step(20)))
    before = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "acknowledged"})
    rebased = history(138, step(culprit), start=118)
    rebased[0]["commit"]["parent"] = sha(17)
    lab.ok(
        "POST", "commits/", {"branch": "main", "head": sha(137), "commits": [r["commit"] for r in rebased]}
    )
    lab.settle()
    assert lab.alerts() == []
    lab.upload_live(rebased)
    after = lab.only_alert()
    assert (after["id"], after["state"], len(slack)) == (before["id"], "acknowledged", 1)
    assert blames(after, culprit - 1, culprit)


def test_marking_runs_invalid_withdraws_their_alert_until_they_are_valid_again(lab, slack):
    lab.upload(history(22, step(20, to=20)))
    alert = lab.only_alert()
    for key in ("lab-1-20", "lab-1-21"):
        lab.ok("PATCH", f"runs/{key}/", {"invalid": True, "invalid_reason": "the fan had failed"})
    lab.settle()
    assert (lab.alerts(), len(lab.points())) == ([], 20)
    for key in ("lab-1-20", "lab-1-21"):
        lab.ok("PATCH", f"runs/{key}/", {"invalid": False})
    lab.settle()
    assert (lab.only_alert()["id"], len(slack)) == (alert["id"], 1)
