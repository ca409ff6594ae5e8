"""Inputs that have misled other trackers, and the rules that people can set."""

import pytest

from tests.support.documents import history, noisy, run, step
from tests.support.lab import blames


def series_of(values, **result):
    return [run(n, {"launch": result | {"value": value}}) for n, value in enumerate(values)]


def test_a_change_of_unit_is_no_change(lab):
    in_ms = [run(n, {"launch": {"unit": "ms", "value": noisy(0.01, n)}}) for n in range(15, 30)]
    lab.upload(history(15) + in_ms)
    assert lab.all("alerts/") == []


def test_direction_belongs_to_the_metric(lab):
    def values(n):
        share = 0.5 if n >= 15 else 1
        return {"copy": {"unit": "GB/s", "value": noisy(400 * share, n)}, "launch": noisy(8 * share, n, 1)}

    lab.upload(run(n, values(n)) for n in range(20))
    assert [change["benchmark"] for change in lab.only_alert()["changes"]] == ["copy"]
    assert [change["benchmark"] for change in lab.only_alert("improvement")["changes"]] == ["launch"]


def test_correcting_the_direction_turns_a_regression_into_an_improvement(lab):
    lab.upload(history(25, step(20)))
    lab.ok("PATCH", f"series/{lab.series()['id']}/", {"better": "higher"})
    lab.settle()
    assert (lab.alerts(), lab.only_alert("improvement")["state"]) == ([], "open")


def test_a_step_from_zero_has_no_percentage(lab, slack):
    lab.upload(series_of([0] * 10 + [4] * 3, unit="spills", better="lower"))
    (change,) = lab.only_alert()["changes"]
    assert (change["before"], change["after"], change["percent"], len(slack)) == (0, 4, None, 1)


def test_one_sample_a_run_is_enough(lab):
    lab.upload(series_of([3.0, 3.06, 2.94, 3.0, 3.06, 2.94, 3.0, 3.06, 4.5], unit="ms"))
    alert = lab.only_alert()
    assert (alert["state"], round(alert["changes"][0]["percent"])) == ("provisional", 50)


def test_one_lucky_run_does_not_make_the_next_a_regression(lab):
    lab.upload_live(series_of([150, 155, 148, 152, 330, 151], unit="ops/s"))
    assert lab.all("alerts/") == []


def test_impossible_numbers_and_skips_are_no_step(lab):
    overflowed = {"unit": "us", "value": 9e7, "status": "suspect"}
    odd = [run(n, {"launch": overflowed if n < 25 else {"status": "skipped"}}) for n in range(20, 30)]
    lab.upload(history(20) + odd)
    assert sorted(alert["kind"] for alert in lab.all("alerts/")) == ["failure", "silence"]


@pytest.mark.parametrize("noise", [0, 0.0005, 0.005])
@pytest.mark.sampled
def test_slow_drift_is_noticed_as_a_few_alerts(lab, slack, noise):
    runs = [run(n, {"launch": noisy(10 * 1.002 ** max(0, n - 20), n, noise=noise)}) for n in range(80)]
    lab.upload(runs[:20])
    lab.upload_live(runs[20:])
    assert 1 <= len([alert for alert in lab.alerts() if alert["state"] == "open"]) <= 4
    assert 1 <= len(slack) <= 4


def test_many_small_steps_at_one_commit_are_one_alert(lab, slack):
    def values(n):
        return {f"b{i}": noisy(10.2 if i < 60 and n >= 30 else 10, n, i, noise=0.01) for i in range(120)}

    lab.upload(run(n, values(n)) for n in range(38))
    alert = lab.only_alert()
    assert blames(alert, 29, 30)
    assert (alert["change_count"] >= 30, len(slack)) == (True, 1)


def test_a_step_under_the_least_effect_raises_nothing_unless_its_benchmark_says_so(lab):
    lab.upload(run(n, dict.fromkeys(["fine[1]", "coarse"], 1005 if n >= 15 else 1000)) for n in range(20))
    assert lab.alerts() == []
    lab.ok("POST", "rules/", {"benchmark": "fine[*", "least_effect": 0.1})
    lab.settle()
    assert [change["benchmark"] for change in lab.only_alert()["changes"]] == ["fine[1]"]


def test_raising_the_projects_least_effect_withdraws_small_alerts(lab):
    lab.upload(history(25, step(20)))
    lab.ok("PATCH", "", {"least_effect": 50})
    lab.settle()
    assert lab.alerts() == []


def test_a_muted_benchmark_raises_nothing_and_unmuting_does_not_announce_again(lab, slack):
    lab.upload(history(25, step(20)))
    alert = lab.only_alert()
    rule = lab.ok("POST", "rules/", {"benchmark": "laun*", "muted": True})
    lab.upload(history(30, step(25, to=None), start=25))
    assert lab.all("alerts/") == []
    lab.ok("DELETE", f"rules/{rule['id']}/")
    lab.settle()
    assert lab.only_alert()["id"] == alert["id"]
    assert [message["text"].split()[1] for message in slack] == ["Regression:", "Failure:"]
