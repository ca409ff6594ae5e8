"""Runs that were measured in turn, in every kind of comparison."""

import pytest

from benchsite.operations import retention
from tests.support.agent import push
from tests.support.documents import history, noisy, paired_runs, run, sha

OLD, NEW = {"launch": 10, "copy": 5}, {"launch": 10.3, "copy": 5}


def verdicts(lab, query):
    return {
        row["benchmark"]: (row["verdict"], len(row["paired"]))
        for row in lab.get(f"compare/?{query}")["results"]
    }


@pytest.fixture
def noisy_trend(lab):
    push(lab, 20)
    lab.upload(
        run(n, {name: noisy(level, name, n, noise=0.05) for name, level in (OLD | {"fill": 2}).items()})
        for n in range(21)
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_pairs_decide_whichever_run_arrives_first(lab, order):
    base, head = documents = paired_runs((19, 20), OLD, NEW, pairs=20)
    lab.store(documents[::order])
    for query in ("by=pairing&head=ab-2000", f"head={head['id']}", f"base={base['id']}&head={head['id']}"):
        assert verdicts(lab, query) == {"launch": ("worse", 20), "copy": ("same", 20)}
    assert verdicts(lab, f"base={head['id']}&head={base['id']}")["launch"] == ("better", 20)


def test_a_comparison_of_the_commits_takes_the_paired_rows_and_keeps_the_others(lab, noisy_trend):
    query = f"by=commit&head={sha(20)}"
    assert verdicts(lab, query)["launch"] == ("unsure", 0)
    lab.store(paired_runs((19, 20), OLD, NEW, pairs=20))
    assert verdicts(lab, query) == {"launch": ("worse", 20), "copy": ("same", 20), "fill": ("unsure", 0)}
    assert lab.get(f"compare/?{query}")["caveats"] == []
    assert verdicts(lab, "base=lab-1-19&head=lab-1-20")["launch"] == ("unsure", 0)


@pytest.mark.parametrize("why", ["other commits", "other driver", "invalid"])
def test_pairs_that_do_not_stand_for_the_sides_are_left_out(lab, noisy_trend, why):
    numbers = (18, 20) if why == "other commits" else (19, 20)
    lab.store(documents := paired_runs(numbers, OLD, NEW, version="2.0" if why == "other driver" else "1.0"))
    if why == "invalid":
        lab.ok("PATCH", f"runs/{documents[0]['id']}/", {"invalid": True})
    assert verdicts(lab, f"by=commit&base={sha(19)}&head={sha(20)}")["launch"] == ("unsure", 0)


def test_a_failure_on_the_trend_is_not_hidden_by_pairs_that_passed(lab):
    lab.upload(
        [*history(20), run(20, {"launch": None}), *paired_runs((19, 20), {"launch": 10}, {"launch": 10})]
    )
    assert verdicts(lab, f"by=commit&head={sha(20)}") == {"launch": ("failed", 0)}


def test_a_pull_request_with_too_few_pairs_is_still_judged_by_the_history(lab):
    base, head = paired_runs((19, 100), {"launch": 10}, {"launch": 20}, pairs=2)
    lab.upload([*history(20), base, head | {"pull_request": {"number": 7, "base": sha(19)}}])
    assert verdicts(lab, f"by=commit&head={sha(100)}") == {"launch": ("worse", 0)}
    assert verdicts(lab, "by=pairing&head=ab-2000") == {"launch": ("unsure", 2)}


def test_too_few_pairs_are_not_judged_as_ordinary_samples_either(lab):
    base, head = paired_runs((19, 100), {"launch": 10}, {"launch": 20}, pairs=3)
    lab.store([base, head | {"pull_request": {"number": 7, "base": sha(19)}}])
    assert verdicts(lab, f"by=commit&head={sha(100)}") == {"launch": ("unsure", 3)}


def test_a_commit_that_was_also_measured_against_itself_keeps_its_ancestor_as_its_base(lab):
    lab.store([*paired_runs((19, 20), OLD, NEW, pairs=20), *paired_runs((20, 20), NEW, NEW, at=2001)])
    assert verdicts(lab, f"by=commit&head={sha(20)}")["launch"] == ("worse", 20)


def test_the_projects_rules_apply_unless_the_pairing_names_its_least_effect(lab):
    lab.ok("POST", "rules/", {"benchmark": "la*", "least_effect": 10})
    base, head = paired_runs((19, 20), OLD, NEW, at=3000)
    head["pairing"]["least_effect"] = 2
    lab.store([base, head, *paired_runs((19, 20), OLD, NEW)])
    assert verdicts(lab, "by=pairing&head=ab-2000")["launch"][0] == "same"
    assert verdicts(lab, "by=pairing&head=ab-3000")["launch"][0] == "worse"


def test_the_driver_matrix_uses_two_installs_that_were_measured_in_turn(lab):
    base, head = paired_runs((20, 20), OLD, NEW)
    lab.store([base, head | {"variant": "nightly", "driver": {"name": "acme", "version": "2.0"}}])
    matrix = lab.get(f"matrix/?testbed={lab.all('testbeds/')[0]['id']}")
    assert [row["cells"][0]["verdict"] for row in matrix["results"] if row["label"] == "launch"] == ["worse"]
    assert lab.get("compare/?by=pairing&head=ab-2000")["head"] == "nightly"


def test_samples_that_do_not_pair_up_give_no_verdict(lab):
    base, head = paired_runs((19, 20), {"launch": 10}, {"launch": 20})
    head["results"][0]["samples"].pop()
    lab.store([base, head])
    assert verdicts(lab, "by=pairing&head=ab-2000") == {"launch": ("unsure", 0)}


def test_a_run_of_the_trend_cannot_be_paired(lab):
    reply = lab.call("POST", "runs/", paired_runs((19, 20), OLD, NEW)[1] | {"purpose": "trend"})
    assert (reply.status_code, reply.json()["field"]) == (400, "pairing")


def test_retention_keeps_the_pairs_and_deletes_a_pull_requests_base_with_it(lab):
    base, head = paired_runs((19, 100), OLD, NEW, at=-9000)
    lab.store([*paired_runs((19, 20), OLD, NEW, at=-8000), base, head | {"pull_request": {"number": 7}}])
    retention.apply(1, 1)
    assert verdicts(lab, "by=pairing&head=ab--8000")["launch"] == ("worse", 12)
    assert len(lab.all("runs/")) == 2
