"""Which runs a head is compared with, series by series."""

import random

from tests.support.documents import commit, history, noisy, run, sha, step


def rows(lab, query):
    return {row["benchmark"]: row for row in lab.all(f"compare/?{query}")}


def proposal(values, base=19, number=500, **changes):
    pull_request = {"number": 7, "base": sha(base)}
    return run(number, values, commit=commit(number, parent=sha(base)), pull_request=pull_request, **changes)


def test_a_collapsed_rate_is_worse_on_a_noisy_series(lab):
    def rate(value):
        return {"fma": {"unit": "GFLOP/s", "value": value}}

    lab.upload([*(run(n, rate(noisy(370, n, noise=0.2))) for n in range(8)), proposal(rate(6), base=7)])
    row = rows(lab, "head=lab-1-500")["fma"]
    assert row["regressed"]
    assert -100 < row["interval"][0] < row["percent"]


def test_the_first_run_of_a_level_is_no_outlier_from_either_side(lab):
    lab.upload(history(24, step(8, to=7, until=16)))
    assert rows(lab, "base=lab-1-8&head=lab-1-16")["launch"]["verdict"] == "worse"
    assert rows(lab, "base=lab-1-16&head=lab-1-8")["launch"]["verdict"] == "better"


def test_a_commits_comparison_names_the_experiment_that_it_leaves_out(lab):
    lab.upload([*history(12), run(11, {"launch": 50}, version="2.0", purpose="experiment", at=50)])
    reply = lab.get(f"compare/?by=commit&head={sha(11)}")
    assert reply["regressed"] == 0
    assert [(one["kind"], one["names"]) for one in reply["caveats"]] == [("experiments", ["lab-1-11-at-50"])]
    assert lab.get("compare/?head=lab-1-11-at-50")["regressed"] == 1


def test_an_unsure_row_whose_interval_leaves_out_zero_says_why(lab):
    names = [f"b{n}" for n in range(100)]
    lab.upload([run(n, {name: noisy(10, name, n, noise=0.1) for name in names}) for n in range(20)])
    lab.upload([proposal(dict.fromkeys(names, 10) | {"b0": lab.points("b0")[-1]["value"] * 1.5})])
    row = rows(lab, "head=lab-1-500")["b0"]
    assert (row["verdict"], row["interval"][0] > 0) == ("unsure", True)
    assert "chance" in row["message"]


def test_one_lucky_run_makes_the_next_no_regression(lab):
    lab.upload(history(12, step(10, to=5, until=11)))
    for query in ("head=lab-1-11", "base=lab-1-11&head=lab-1-10"):
        row = rows(lab, query)["launch"]
        assert row["verdict"] == "unsure"
        assert "may be an outlier" in row["message"]


def test_the_first_run_on_a_faster_driver_is_no_lucky_run(lab):
    lab.upload(history(20, step(19, to=5), setup=lambda n: {"version": f"{1 + n // 19}.0"}))
    lab.upload([proposal({"launch": 10}, version="2.0")])
    assert rows(lab, "head=lab-1-500")["launch"]["verdict"] == "worse"


def test_swapping_any_two_runs_mirrors_their_verdicts(lab):
    def levels(n):
        return {"steps": step(6, until=12)(n), "spikes": 20 if n in (4, 15) else 10, "flat": 10}

    lab.upload(run(n, {name: noisy(level, name, n) for name, level in levels(n).items()}) for n in range(18))
    mirrored = {"better": "worse", "worse": "better", "same": "same", "unsure": "unsure"}
    for one, other in ((3, 4), (4, 5), (5, 6), (6, 12), (2, 17), (11, 15)):
        forward, back = (rows(lab, f"base=lab-1-{a}&head=lab-1-{b}") for a, b in ((one, other), (other, one)))
        for name, row in forward.items():
            assert back[name]["verdict"] == mirrored[row["verdict"]]


def test_each_suite_of_a_commit_is_a_base_and_one_upload_has_not_lost_the_others(lab):
    for suite in range(8):
        lab.store(run(n, {f"suite {suite}": noisy(10, suite, n)}, at=n + suite / 100) for n in range(8, 20))
    lab.upload([proposal({"suite 0": 20})])
    assert {name: row["verdict"] for name, row in rows(lab, "head=lab-1-500").items()} == {"suite 0": "worse"}
    whole = lab.get(f"compare/?by=commit&head={sha(500)}")
    assert whole["verdicts"]["worse"] == 1
    assert whole["verdicts"]["missing"] == 7


def test_a_benchmark_without_a_number_at_the_base_takes_its_nearest_ancestor_with_one(lab):
    def values(n):
        measured = {"launch": noisy(10, n), "failing": noisy(10, "f", n) if n < 58 else None}
        return measured | ({"seldom": noisy(10, "s", n)} if n < 8 else {})

    lab.upload([*(run(n, values(n)) for n in range(60))])
    lab.upload([proposal({"launch": 10, "failing": 20, "seldom": 20}, base=59)])
    for query in ("head=lab-1-500", f"by=commit&base={sha(59)}&head={sha(500)}"):
        found = rows(lab, query)
        assert found["failing"]["regressed"]
        assert found["failing"]["message"] == f"against {sha(57)[:10]}"
        assert found["seldom"]["regressed"]


def test_a_benchmark_that_the_branch_dropped_long_ago_is_not_lost_by_the_head(lab):
    lab.upload(run(n, {"launch": noisy(10, n)} | ({"old": 1} if n < 17 else {})) for n in range(20))
    lab.upload([proposal({"launch": 10})])
    assert list(rows(lab, f"by=commit&head={sha(500)}")) == ["launch"]


def test_a_step_in_the_commits_that_ci_skipped_is_not_put_down_to_the_pull_request(lab):
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(19), "commits": [commit(n) for n in range(20)]})
    measured = (n for n in range(20) if n != 14)
    lab.upload(run(n, {"theirs": noisy(step(14)(n), n), "ours": noisy(10, "o", n)}) for n in measured)
    lab.upload([proposal({"theirs": 13, "ours": 13}, base=14)])
    found = rows(lab, "head=lab-1-500")
    assert found["ours"]["verdict"] == "worse"
    assert found["theirs"]["verdict"] == "unsure"


def test_a_driver_upgrade_since_the_fork_is_not_put_down_to_the_pull_request(lab):
    lab.upload(history(24, step(22), setup=lambda n: {"version": f"{1 + n // 22}.0"}))
    lab.upload([proposal({"launch": 13}, version="2.0")])
    assert lab.get("compare/?head=lab-1-500")["regressed"] == 0


def test_a_guessed_base_says_so_and_makes_no_regression(lab):
    lab.upload(
        [*history(20, names=("launch", "copy")), proposal({"launch": 20, "copy": None}, base="unknown")]
    )
    reply = lab.get("compare/?head=lab-1-500")
    assert reply["regressed"] == 0
    assert [caveat["kind"] for caveat in reply["caveats"]] == ["guessed"]
    assert lab.call("GET", "compare/markdown/?head=lab-1-500").text.startswith("**Cannot tell.**")


def test_a_branch_whose_commits_name_no_parents_is_compared_with_the_run_before(lab):
    lab.upload(history(20, step(19), setup=lambda n: {"commit": commit(n, parent=None)}))
    assert lab.get(f"compare/?by=commit&head={sha(19)}")["regressed"] == 1


def pool(fact):
    """Thirty commits on runners of two kinds, of which B is half as fast. The last two ran on B."""

    def on(kind):
        return {"model": kind} if fact == "model" else {"environment": {"cpu": kind}}

    kinds = [*random.Random(1).choices("AB", k=28), "B", "B"]
    return on, [
        run(n, {"launch": noisy(10 if kind == "A" else 20, n)}, **on(kind)) for n, kind in enumerate(kinds)
    ]


def test_runners_of_one_name_are_compared_with_their_own_model_of_card(lab):
    on, runs = pool("model")
    lab.upload([*runs, proposal({"launch": 11}, 29, **on("A")), proposal({"launch": 20}, 29, 501, **on("B"))])
    assert rows(lab, "head=lab-1-500")["launch"]["verdict"] == "worse"
    assert not rows(lab, "head=lab-1-501")["launch"]["regressed"]


def test_runners_of_one_name_are_compared_with_their_own_model_of_cpu(lab):
    on, runs = pool("cpu")
    lab.upload([*runs, proposal({"launch": 11}, 29, **on("A"))])
    assert rows(lab, f"by=commit&head={sha(500)}")["launch"]["verdict"] == "worse"


def test_a_model_that_the_branch_never_ran_on_fails_no_gate(lab):
    lab.upload([*history(20), proposal({"launch": 20}, model="slower card")])
    reply = lab.get("compare/?head=lab-1-500")
    assert reply["regressed"] == 0
    assert "other hardware" in reply["caveats"][0]["text"]


def test_a_device_that_did_not_measure_the_head_is_missing_unless_it_is_retired(lab):
    lab.upload([*history(20), *history(19, machine="lab-2"), *history(9, machine="gone")])
    lab.upload([proposal({"launch": 10})])
    reply = lab.get(route := f"compare/?by=commit&head={sha(500)}")
    assert [row["where"] for row in reply["results"] if row["verdict"] == "missing"] == [
        "lab-2 · B580 · acme"
    ]
    assert [caveat["kind"] for caveat in reply["caveats"]] == ["absent"]
    lab.ok("PATCH", "machines/", {"name": "lab-2", "retired": True})
    assert lab.get(route)["caveats"] == []


def test_an_invalid_run_is_named_with_its_reason(lab):
    lab.upload(history(8))
    lab.ok("PATCH", "runs/lab-1-6/", {"invalid": True, "invalid_reason": "fan broke"})
    text = lab.call("GET", "compare/markdown/?base=lab-1-6&head=lab-1-7").text
    assert "marked invalid was compared: `lab-1-6 (fan broke)`" in text
