import pytest
from django.test import Client

from tests.support.documents import run
from tests.support.lab import Lab


def merge(lab, old, new, **more):
    return lab.ok("POST", "machines/merge/", {"old": old, "new": new, **more})


def machines(lab):
    return {machine["name"]: machine["aliases"] for machine in lab.all("machines/")}


def values(lab):
    return [point["value"] for point in lab.points()]


def everything(lab):
    routes = ["machines/", "series/", "series/?archived=true", "runs/", "channels/", "status/"]
    return [lab.get(route) for route in routes]


def two_machines(lab, old=1, new=2):
    lab.upload([run(1, {"launch": old}, machine="a"), run(2, {"launch": new}, machine="b")])
    return [series["id"] for series in lab.all("series/")]


def test_a_free_name_is_a_rename_and_the_old_one_still_uploads(lab):
    first = run(1, {"launch": 1}, machine="a")
    lab.store([first])
    before = lab.series()["id"]
    merge(lab, "a", "b")
    statuses = [
        lab.call("POST", "runs/", one).status_code for one in (first, run(2, {"launch": 2}, machine="a"))
    ]
    assert (statuses, machines(lab)) == ([200, 201], {"b": ["a"]})
    assert (lab.series()["id"], values(lab)) == (before, [1, 2])


def test_likes_are_joined_and_the_rest_moves_over(lab):
    lab.store(
        [
            run(1, {"launch": 1}, machine="b", model="Old card"),
            run(2, {"launch": 2, "copy": 2}, machine="a"),
            run(3, {"launch": 3}, machine="a", variant="fast"),
            run(4, {"launch": 4}, machine="a", device={"id": "gpu1"}),
        ]
    )
    report = merge(lab, "a", "b", force=True)
    tallies = [(report[name]["joined"], report[name]["moved"]) for name in ("devices", "testbeds", "series")]
    assert (tallies, report["runs"], report["results"]) == ([(1, 1), (1, 2), (1, 3)], 3, 4)
    lines = {
        (s["benchmark"], s["device"], s["variant"]): [
            p["value"] for p in lab.all(f"series/{s['id']}/points/")
        ]
        for s in lab.all("series/")
    }
    assert lines == {
        ("launch", "gpu0", ""): [1, 2],
        ("copy", "gpu0", ""): [2],
        ("launch", "gpu0", "fast"): [3],
        ("launch", "gpu1", ""): [4],
    }
    assert [one["machine"] for one in lab.all("runs/")] == ["b"] * 4
    assert lab.all("machines/")[0]["devices"][0]["model"] == "B580"


def test_chains_and_renaming_back_keep_every_name_and_series_id(lab):
    first, _ = two_machines(lab)
    lab.store([run(3, {"launch": 3}, machine="c")])
    for old, new in ("ab", "bc", "ca"):
        merge(lab, old, new)
    lab.store(run(4 + n, {"launch": 4 + n}, machine=name) for n, name in enumerate("abc"))
    assert (machines(lab), values(lab)) == ({"a": ["b", "c"]}, [1, 2, 3, 4, 5, 6])
    assert lab.get(f"series/{first}/") == lab.series()


def test_an_old_series_id_works_everywhere_but_in_another_project(lab):
    old, new = two_machines(lab)
    merge(lab, "a", "b")
    lab.ok("PATCH", "", {"public": True})
    assert Client().get(f"/projects/lab/series/{old}/").context["series"].id == new
    assert len(lab.all(f"series/{old}/points/")) == 2
    assert lab.ok("PATCH", f"series/{old}/", {"archived": True})["id"] == new
    assert Lab("other").call("GET", f"series/{old}/").status_code == 404


def test_numbers_are_converted_to_the_unit_of_the_new_name(lab):
    two_machines(lab, old={"unit": "ms", "samples": [1, 2, 4], "summary": {"max": 4, "count": 3}})
    assert merge(lab, "a", "b")["converted"] == 1
    (result,) = lab.get("runs/a-1/")["results"]
    assert (result["unit"], result["value"], result["samples"]) == ("us", 2000, [1000, 2000, 4000])
    assert result["summary"] == {"max": 4000, "count": 3}


def test_a_series_that_only_failed_takes_the_unit_of_the_other(lab):
    two_machines(lab, old={"unit": "GB/s", "value": 5}, new=None)
    merge(lab, "a", "b")
    assert (lab.series()["unit"], lab.series()["better"], values(lab)) == ("GB/s", "higher", [5, None])


@pytest.mark.parametrize(
    ("result", "cause"),
    [({"unit": "GB/s"}, "cannot be converted"), ({"unit": "us", "better": "higher"}, "higher is better")],
)
def test_series_that_cannot_be_joined_are_refused_until_one_is_archived(lab, result, cause):
    old, _ = two_machines(lab, old=result | {"value": 1})
    before = everything(lab)
    reply = lab.call("POST", "machines/merge/", {"old": "a", "new": "b"})
    assert (reply.status_code, cause in reply.json()["error"], everything(lab)) == (400, True, before)
    lab.ok("PATCH", f"series/{old}/", {"archived": True})
    merge(lab, "a", "b")
    assert (values(lab), lab.get(f"series/{old}/")["machine"]) == ([2], "b")


def test_a_dry_run_reports_the_same_and_changes_nothing(lab):
    lab.ok("POST", "channels/", {"kind": "email", "to": ["kim@example.com"], "devices": ["a"]})
    old, new = two_machines(lab)
    before = everything(lab)
    report = merge(lab, "a", "b", dry_run=True)
    assert everything(lab) == before
    assert [(join["old"]["series"], join["new"]["series"]) for join in report["joins"]] == [(old, new)]
    assert merge(lab, "a", "b") == report | {"dry_run": False}


def test_names_that_make_no_merge_are_refused_by_field(lab):
    two_machines(lab)
    merge(lab, "a", "c")
    wrong = {("x", "b"): "old", ("a", "b"): "old", ("b", "b"): "new", ("b", "a"): "new", ("b", ""): "new"}
    replies = {pair: lab.call("POST", "machines/merge/", {"old": pair[0], "new": pair[1]}) for pair in wrong}
    assert {pair: reply.json()["field"] for pair, reply in replies.items()} == wrong


def test_removing_an_alias_frees_the_name_and_leaves_the_history(lab):
    two_machines(lab)
    merge(lab, "a", "b")
    (alias,) = lab.all("machines/aliases/")
    assert Lab("other").call("DELETE", f"machines/aliases/{alias['id']}/").status_code == 404
    lab.ok("DELETE", f"machines/aliases/{alias['id']}/")
    lab.store([run(3, {"launch": 3}, machine="a")])
    assert [one["machine"] for one in lab.all("runs/")] == ["a", "b", "b"]
