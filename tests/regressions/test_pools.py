"""One machine name that covers several models of card or CPU."""

import random

import pytest

from tests.support.documents import noisy, run, sha
from tests.support.lab import blames

SPEEDS = {"A": 1, "B": 1.35, "C": 0.7}
# Commit 29 runs on A and 30 on B, so neither model alone sees a step there between two neighbours.
TURNS = "BAABABBABAAABBABABBAABABBAABBABAABABBABAABABBAABAB"


def pool(models, factor=lambda n, model: 1, by="card", hosts=False, start=0):
    def one(n, model):
        values = {name: noisy(10 * SPEEDS[model] * factor(n, model), n, name) for name in ("launch", "copy")}
        where = {"model": model} if by == "card" else {"environment": {"cpu": model}}
        return run(n, values, **where) | ({"machine": {"name": "ci", "host": f"runner-{n}"}} if hosts else {})

    return [one(n, model) for n, model in enumerate(models, start)]


def slower(at, until=999, only="ABC"):
    return lambda n, model: 1.15 if at <= n < until and model in only else 1


@pytest.mark.parametrize("by", ["card", "cpu"])
def test_a_step_in_a_pool_is_one_alert_that_blames_the_one_commit(lab, slack, by):
    runs = pool(TURNS[:40], slower(30), by)
    lab.upload(runs[:28])
    lab.upload_live(runs[28:])
    alert = lab.only_alert()
    assert blames(alert, 29, 30)
    assert alert["suspects"] == ["commit"]
    assert all(change["percent"] == pytest.approx(15, abs=1.5) for change in alert["changes"])
    assert {model for change in alert["changes"] for model in change["hardware"].values()} >= {"A", "B"}
    assert sha(29) in alert["reproduce"][0]
    assert lab.alerts("improvement") == []
    assert len(slack) == 1


@pytest.mark.parametrize(
    ("models", "hosts"),
    [("AAAAABBBBB" * 3, False), ("A" * 15 + "BBB" + "AAAA" + "BB" + "CCC" + "AAA", True)],
)
def test_the_turns_of_models_tell_nobody(lab, slack, models, hosts):
    lab.upload_live(pool(models, hosts=hosts))
    assert lab.all("alerts/") == []
    assert slack == []


def test_a_step_on_one_model_names_it_and_is_not_fixed_by_the_other(lab):
    lab.upload(pool(TURNS, slower(30, only="B")))
    alert = lab.only_alert()
    assert alert["state"] == "open"
    assert alert["reach"] == "1 B"
    assert alert["reasoning"].endswith("it shows on B.")


def test_a_revert_fixes_it_once_every_model_has_recovered(lab):
    lab.upload(pool(TURNS, slower(20, until=35)))
    assert lab.only_alert()["state"] == "fixed"


def test_a_model_that_left_the_pool_does_not_keep_an_alert_open(lab):
    lab.upload(pool(TURNS[:30] + "A" * 25, slower(20, until=35)))
    assert lab.only_alert()["state"] == "fixed"


@pytest.mark.parametrize(
    ("models", "hosts"),
    [("A" * 20 + "BB", False), ("A" * 20 + "B" * 8, True), ("A" * 4 + "B" * 16, False)],
)
def test_a_swap_is_a_step_that_is_blamed_on_the_machine(lab, models, hosts):
    lab.upload(pool(models, hosts=hosts))
    alert = lab.only_alert()
    assert alert["suspects"][0] == "machine"
    assert blames(alert, models.count("A") - 1, models.count("A"))


def test_a_swap_that_is_undone_is_fixed(lab):
    lab.upload(pool("A" * 15 + "B" * 5 + "A" * 5))
    assert lab.only_alert()["state"] == "fixed"


def test_a_swap_in_one_host_of_a_pool_is_a_step_on_that_host(lab):
    runs = pool("AC" * 12 + "AB" * 2)
    for n, document in enumerate(runs):
        document["machine"]["host"] = f"node-{n % 2}"
    lab.upload(runs)
    assert "card model changed from C to B" in lab.only_alert()["reasoning"]


def test_old_commits_on_the_new_card_do_not_make_a_swap_a_pool(lab):
    lab.upload(pool("A" * 20 + "B" * 5))
    lab.upload(run(n, {"launch": 13.5, "copy": 13.5}, model="B", at=100 + n) for n in (4, 8, 12, 16))
    assert lab.only_alert()["suspects"] == ["machine"]


def test_a_rerun_between_runs_of_another_model_joins_its_own(lab):
    lab.upload(pool("ABABABABABAAAB" + "AB" * 3))
    lab.upload([run(11, {"launch": 13.5}, model="B", at=99, purpose="confirm")])
    assert len(lab.points()) == 21
    assert lab.all("alerts/") == []


def test_a_benchmark_that_never_passed_on_one_model_raises_nothing(lab):
    lab.upload(run(n, {"launch": None if model == "B" else 10}, model=model) for n, model in enumerate(TURNS))
    assert lab.all("alerts/") == []


def test_models_with_a_driver_version_each_need_no_variants(lab):
    lab.upload(run(n, {"launch": 10}, model=model, version=model) for n, model in enumerate(TURNS[:20]))
    assert lab.series()["advice"] is None


def test_the_figures_of_a_series_and_of_its_testbed_compare_like_with_like(lab):
    lab.upload(pool(["A"] * 3 + random.Random(3).choices("AB", k=30) + ["B"] * 3, slower(20)))
    summary = lab.project.testbeds.get().series.get(benchmark="launch").summary
    assert summary.change == pytest.approx(15, abs=1.5)
    assert summary.noise < 1
    assert lab.project.testbeds.get().overall.change == pytest.approx(100 / 1.15 - 100, abs=1.5)


def test_a_timeline_has_levels_for_each_model_and_no_mark_at_each_turn(lab):
    lab.upload(pool(TURNS, slower(30)))
    (line,) = lab.get(f"timeline/?line={lab.series()['id']}")["lines"]
    assert sorted(level["value"] for level in line["levels"]) == pytest.approx(
        [10, 11.5, 13.5, 15.5], rel=0.01
    )
    assert [mark["kind"] for mark in line["marks"]] == ["regression", "regression"]
