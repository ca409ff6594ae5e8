import pytest

from tests.support.documents import commit, history, run, step


def labelled(document, **suites):
    for result in document["results"]:
        result["suite"] = suites.get(result["benchmark"], "")
    return document


def suites(lab):
    return {one["benchmark"]: one["suite"] for one in lab.all("series/")}


def test_a_suite_is_a_label_that_the_newest_run_of_the_trend_may_change(lab):
    lab.store([run(1, {"copy": 1}), labelled(run(2, {"copy": 1}), copy=" memory ")])
    assert suites(lab) == {"copy": "memory"}
    lab.store([labelled(run(5, {"copy": 1}), copy="transfers"), run(6, {"copy": 1})])
    assert suites(lab) == {"copy": "transfers"}
    assert len(lab.points("copy")) == 4


@pytest.mark.parametrize(
    ("number", "changes"),
    [
        (3, {}),
        (3, {"at": 20}),
        (9, {"commit": commit(9, branch="topic")}),
        (9, {"purpose": "experiment"}),
        (9, {"pull_request": {"number": 7}}),
    ],
)
def test_an_old_run_or_a_proposal_moves_no_series(lab, number, changes):
    lab.store([labelled(run(5, {"copy": 1}), copy="memory")])
    lab.store([labelled(run(number, {"copy": 1, "new": 1}, **changes), copy="other", new="other")])
    assert suites(lab) == {"copy": "memory", "new": "other"}


def test_a_run_that_is_sent_again_with_suites_labels_its_series(lab):
    lab.store([run(1, {"copy": 1})])
    assert lab.call("POST", "runs/", labelled(run(1, {"copy": 1}), copy="memory")).status_code == 200
    assert suites(lab) == {"copy": "memory"}


@pytest.mark.parametrize(("key", "suite", "found"), [("import-1", "memory", 1), ("other", "", 0)])
def test_only_an_import_that_conflicts_labels_what_is_stored(lab, key, suite, found):
    lab.store([run(1, {"copy": 1}, id=key, model="")])
    device = {"id": "gpu0", "properties": {"name": "Arc B580"}}
    again = labelled(run(1, {"copy": 1}, id=key, device=device), copy="memory")
    assert lab.call("POST", "runs/", again).status_code == 409
    assert suites(lab) == {"copy": suite}
    assert len(lab.all("series/?q=b580")) == found


def test_patterns_overrule_results_until_they_are_removed(lab):
    lab.store([labelled(run(1, {"copy": 1, "copy[2]": 1, "fill": 1}), copy="stated")])
    wide = lab.ok("POST", "suites/patterns/", {"benchmark": "co*", "suite": "wide"})
    lab.ok("POST", "suites/patterns/", {"benchmark": "copy[?]", "suite": "narrow"})
    lab.store([labelled(run(2, {"copy": 1, "count": 1}), copy="restated", count="own")])
    assert suites(lab) == {"copy": "wide", "copy[2]": "narrow", "count": "wide", "fill": ""}
    lab.ok("DELETE", f"suites/patterns/{wide['id']}/")
    assert suites(lab) == {"copy": "restated", "copy[2]": "narrow", "count": "own", "fill": ""}


def test_a_renamed_benchmark_goes_by_the_patterns_of_its_new_name(lab):
    lab.upload([run(1, {"old": 1})])
    lab.ok("POST", "suites/patterns/", {"benchmark": "n*", "suite": "memory"})
    lab.ok("POST", "benchmarks/merge/", {"old": "old", "new": "new"})
    assert suites(lab) == {"new": "memory"}


def test_lists_filter_by_suite(lab):
    lab.store([labelled(run(1, {"copy": 1, "fill": 1}), copy="memory")])
    for query, expected in [("suite=memory", "copy"), ("q=MEMO", "copy"), ("ungrouped=true", "fill")]:
        for route in ("series", "points"):
            assert [one["benchmark"] for one in lab.all(f"{route}/?{query}")] == [expected]


def test_a_rule_by_suite_follows_a_pattern(lab):
    lab.ok("POST", "rules/", {"suite": "noisy", "muted": True})
    lab.upload(history(24, step(20)))
    assert len(lab.alerts()) == 1
    lab.ok("POST", "suites/patterns/", {"benchmark": "la*", "suite": "noisy"})
    lab.settle()
    assert lab.alerts() == []
    (row,) = lab.get("compare/?base=lab-1-19&head=lab-1-20")["results"]
    assert row["muted"]


def test_a_rule_by_metric_spares_the_other_metrics(lab):
    documents = history(24, step(20), names=("wall", "cpu"))
    for result in (result for document in documents for result in document["results"]):
        result["benchmark"], result["metric"] = "launch", result["benchmark"]
    lab.ok("POST", "rules/", {"metric": "cpu", "muted": True})
    lab.upload(documents)
    changes = lab.get(f"alerts/{lab.only_alert()['id']}/")["changes"]
    assert [change["metric"] for change in changes] == ["wall"]


def test_a_rule_must_name_something(lab):
    assert lab.call("POST", "rules/", {"muted": True}).json()["field"] == "benchmark"
