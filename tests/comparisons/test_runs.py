import pytest

from tests.support.documents import commit, history, noisy, run, sha


def rows(lab, query):
    return {row["benchmark"]: row for row in lab.all(f"compare/?{query}")}


def proposal(values, base=19, **changes):
    told = commit(500, parent=sha(499), branch="topic")
    return run(500, values, commit=told, pull_request={"number": 7, "base": sha(base)}, **changes)


def test_the_same_difference_is_worse_on_a_quiet_series_and_unsure_on_a_noisy_one(lab):
    lab.upload(run(n, {"quiet": noisy(10, n), "loud": noisy(10, n, noise=0.1)}) for n in range(20))
    base = {row["benchmark"]: row["value"] for row in lab.get("runs/lab-1-19/")["results"]}
    lab.upload([proposal({name: value * 1.05 for name, value in base.items()})])
    found = rows(lab, "head=lab-1-500")
    assert [row["verdict"] for row in found.values()] == ["worse", "unsure"]
    low, high = found["quiet"]["interval"]
    assert 0 < low < found["quiet"]["percent"] < high
    assert lab.all("alerts/") == []


def test_failures_and_missing_benchmarks_are_listed_first_with_their_reasons(lab):
    lab.upload(history(20, names=("gone", "broken", "skipped", "steady")))
    skipped = {"status": "skipped", "message": "too large"}
    lab.upload([proposal({"broken": None, "skipped": skipped, "steady": 10, "new": 1})])
    found = rows(lab, "base=lab-1-19&head=lab-1-500&limit=2")
    assert [(name, row["verdict"], row["message"]) for name, row in found.items()][:4] == [
        ("broken", "failed", "wrong sum"),
        ("gone", "missing", "not measured in the head run"),
        ("new", "missing", "not measured in the base run"),
        ("skipped", "missing", "too large"),
    ]


def test_two_bare_numbers_are_unsure(lab):
    lab.upload([run(1, {"blur": 495}), run(2, {"blur": {"unit": "ms", "value": 0.505}})])
    row = rows(lab, "base=lab-1-1&head=lab-1-2")["blur"]
    assert (row["verdict"], row["unit"], row["percent"]) == ("unsure", "us", pytest.approx(2.02, abs=0.01))


def test_a_zero_base_has_a_verdict_but_no_percentage(lab):
    lab.upload(
        run(n, {"spills": {"unit": "n", "better": "lower", "value": v}}) for n, v in enumerate([0, 0, 4])
    )
    same, worse = (rows(lab, f"head=lab-1-{n}")["spills"] for n in (1, 2))
    assert (same["verdict"], worse["verdict"], worse["percent"]) == ("same", "worse", None)


def test_runs_on_different_devices_are_compared_in_one_unit_or_not_at_all(lab):
    elsewhere = {"launch": {"unit": "ms", "value": 0.02}, "copy": {"unit": "GB/s", "value": 5}}
    lab.upload([*history(20, names=("launch", "copy")), run(19, elsewhere, machine="lab-2")])
    found = rows(lab, "base=lab-1-19&head=lab-2-19")
    assert (found["launch"]["head"], found["launch"]["verdict"]) == (20, "worse")
    assert (found["copy"]["verdict"], found["copy"]["percent"]) == ("unsure", None)
    assert "cannot be converted" in found["copy"]["message"]


def test_the_default_base_is_the_nearest_measured_ancestor_on_the_same_device_and_variant(lab):
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(19), "commits": [commit(n) for n in range(20)]})
    lab.upload(history(20)[::5] + history(20, machine="lab-2"))
    lab.upload([run(12, {"launch": 10}, variant="debug"), proposal({"launch": 10}, base=13)])
    assert lab.get("compare/?head=lab-1-500")["base"] == "lab-1-10"


def test_with_no_commits_the_default_base_is_the_run_before(lab):
    lab.upload(history(3, commit=None))
    assert lab.get("compare/?head=lab-1-2")["base"] == "lab-1-1"
    assert lab.call("GET", "compare/?head=lab-1-0").status_code == 404


def test_the_default_base_is_a_rerun_on_the_heads_driver_if_there_is_one(lab):
    lab.upload([*history(25), proposal({"launch": 13}, version="2.0")])
    assert [one["suspect"] for one in lab.get("compare/?head=lab-1-500")["differences"]] == [
        "driver",
        "commit",
    ]
    lab.upload([run(19, {"launch": 13}, version="2.0", at=90, purpose="confirm")])
    reply = lab.get("compare/?head=lab-1-500")
    assert (reply["base"], reply["verdicts"]["worse"]) == ("lab-1-19-at-90", 0)
    assert [one["suspect"] for one in reply["differences"]] == ["commit"]
