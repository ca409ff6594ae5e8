import pytest

from tests.support.documents import commit, history, run, step


def overall(lab):
    return [point["index"] for point in lab.get(f"testbeds/{lab.all('testbeds/')[0]['id']}/")["overall"]]


def test_a_series_carries_its_latest_value_change_and_noise(lab):
    lab.upload(history(30, step(20)))
    series = lab.series()
    assert (series["latest"], series["change"]) == (pytest.approx(13, rel=0.02), pytest.approx(30, abs=2))
    assert series["noise"] == pytest.approx(0.4, abs=0.15)


def test_the_overall_trend_ignores_arrivals_departures_and_muted_benchmarks(lab):
    def values(n):
        return {"steady": 10, "old" if n < 5 else "new": 1 if n < 5 else 5000, "muted": 10 + 50 * (n % 2)}

    lab.ok("POST", "rules/", {"benchmark": "muted", "muted": True})
    lab.upload(run(n, values(n)) for n in range(30))
    assert overall(lab) == pytest.approx([100] * 30)
    lab.upload([run(30, {"steady": 40, "new": 5000})])
    assert overall(lab)[-1] == pytest.approx(50)
    assert [one["label"] for one in lab.all("series/?order=worse") if one["change"] is None] == ["old"]


def test_summaries_follow_an_invalid_run_and_ignore_other_branches(lab):
    lab.upload(
        [
            run(1, {"launch": 10}),
            run(2, {"launch": 20}),
            run(3, {"launch": 99}, commit=commit(3, branch="topic")),
        ]
    )
    assert lab.series()["latest"] == 20
    for number in (2, 1):
        lab.ok("PATCH", f"runs/lab-1-{number}/", {"invalid": True})
        lab.settle()
        assert lab.series()["latest"] != 20


def test_a_lab_that_never_runs_the_default_branch_still_has_summaries(lab):
    lab.upload(history(8, setup=lambda n: {"commit": commit(n, branch="trunk")}))
    assert (lab.series()["latest"] is not None, len(overall(lab))) == (True, 8)


def test_the_driver_history_is_in_the_order_of_first_use(lab):
    lab.upload(history(6, setup=lambda n: {"version": ["unknown", "9", "9", "10", "9", "10"][n]}))
    drivers = lab.get(f"testbeds/{lab.series()['testbed']}/")["drivers"]
    assert [(one["version"], one["runs"]) for one in drivers] == [("9", 3), ("10", 2)]
