import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchsite.cli import main
from tests.support.documents import run
from tests.support.lab import Lab


def case(text):
    """`Copy size=1` as the fields of a result."""
    benchmark, *params = text.split()
    return {"benchmark": benchmark, "params": dict(pair.split("=") for pair in params)}


def measure(lab, *runs, **more):
    """Each run is a list of cases, and all its values are its number."""
    for cases in runs:
        number = lab.project.runs.count() + 1
        results = [case(text) | {"unit": "us", "value": number} for text in cases]
        lab.store([run(number, {}, results=results, **more)])


def merge(lab, old, new, **more):
    return lab.ok("POST", "benchmarks/merge/", {"old": old, "new": new, **more})


def refusal(lab, old, new):
    before = lines(lab), lab.all("benchmarks/aliases/")
    reply = lab.call("POST", "benchmarks/merge/", {"old": old, "new": new})
    assert (reply.status_code, (lines(lab), lab.all("benchmarks/aliases/"))) == (400, before)
    return reply.json()["error"]


def lines(lab, machine="lab-1"):
    return {
        " ".join([one["benchmark"], *(f"{name}={value}" for name, value in one["params"].items())]): [
            point["value"] for point in lab.all(f"series/{one['id']}/points/")
        ]
        for one in lab.all(f"series/?q={machine}")
    }


def test_a_whole_name_is_merged_for_all_params_on_every_testbed(lab):
    measure(lab, ["A n=1", "A n=2", "Other"], ["B n=1"])
    measure(lab, ["A n=1"], machine="lab-2")
    assert merge(lab, "A", "B")["series"] == {"joined": 1, "moved": 2}
    measure(lab, ["A n=1", "A n=3"])
    assert lines(lab) == {"B n=1": [1, 2, 4], "B n=2": [1], "B n=3": [4], "Other": [1]}
    assert lines(lab, "lab-2") == {"B n=1": [3]}
    compared = lab.get("compare/?base=lab-1-1&head=lab-1-2")["results"]
    assert [(row["base"], row["head"]) for row in compared if row["params"] == {"n": "1"}] == [(1, 2)]


def test_one_case_is_merged_and_its_siblings_stay(lab):
    measure(lab, ["A Discard=0", "A Discard=1"], ["A Use=1", "A Use=0"])
    merge(lab, {"benchmark": "A", "params": {"Discard": 0}}, case("A Use=1"))
    measure(lab, ["A Discard=0"])
    assert lines(lab) == {"A Use=1": [1, 2, 3], "A Discard=1": [1], "A Use=0": [2]}


def test_a_dry_run_leaves_series_rules_and_aliases_alone(lab):
    measure(lab, ["A"], ["B"])
    rule = lab.ok("POST", "rules/", {"benchmark": "A", "muted": True})
    report = merge(lab, "A", "B", dry_run=True)
    assert (lines(lab), lab.all("rules/"), lab.all("benchmarks/aliases/")) == (
        {"A": [1], "B": [2]},
        [rule],
        [],
    )
    assert merge(lab, "A", "B") == report | {"dry_run": False}


@pytest.mark.parametrize("side", [str, case], ids=["names", "cases"])
def test_chains_and_renaming_back_keep_every_name(lab, side):
    measure(lab, ["A"], ["B"])
    for old, new in ("AB", "BC", "CA"):
        merge(lab, side(old), side(new))
    measure(lab, ["A"], ["B"], ["C"])
    assert (lines(lab), len(lab.all("benchmarks/aliases/"))) == ({"A": [1, 2, 3, 4, 5]}, 2)


@pytest.mark.parametrize(
    "merges",
    [
        [(case("A p=1"), case("A q=1")), ("A", "B")],
        [("A", "B"), (case("B p=1"), case("B q=1"))],
    ],
    ids=["case first", "name first"],
)
def test_a_renamed_param_and_a_renamed_benchmark_add_up(lab, merges):
    measure(lab, ["A p=1"], ["A q=1"], ["B q=1"])
    for old, new in merges:
        merge(lab, old, new)
    measure(lab, ["A p=1"], ["A q=1"], ["B p=1"])
    assert lines(lab) == {"B q=1": [1, 2, 3, 4, 5, 6]}


def test_history_follows_an_alias_of_a_case_of_the_new_name(lab):
    measure(lab, ["A p=1"], ["B p=1"], ["B q=1"])
    merge(lab, case("B p=1"), case("B q=1"))
    merge(lab, "A", "B")
    assert lines(lab) == {"B q=1": [1, 2, 3]}


def test_a_name_can_follow_a_case_that_went_ahead(lab):
    measure(lab, ["A n=1", "A n=2"])
    merge(lab, case("A n=1"), case("B n=1"))
    merge(lab, "A", "B")
    assert lines(lab) == {"B n=1": [1], "B n=2": [1]}


def test_an_upload_with_both_names_loses_nothing(lab):
    measure(lab, ["A"])
    merge(lab, "A", "B")
    merge(lab, "B", "C")
    measure(lab, ["A", "C"], ["A", "B"], ["A"])
    assert lines(lab) == {"C": [1, 2, 3, 4], "A": [2, 3]}


def test_two_that_were_measured_in_one_run_are_no_rename(lab):
    measure(lab, ["A n=1", "A n=2", "B n=3"])
    assert "both measured in run lab-1-1" in refusal(lab, "A", "B")
    assert "both measured in run lab-1-1" in refusal(lab, case("A n=1"), case("A n=2"))


def test_an_alias_cannot_lead_two_results_of_one_run_into_one_series(lab):
    measure(lab, ["A n=1", "C"], ["B n=1"])
    merge(lab, case("B n=1"), case("C"))
    assert "both measured in run lab-1-1" in refusal(lab, "A", "B")


def test_archived_series_are_renamed_and_not_joined(lab):
    measure(lab, ["A"], ["B"])
    old = lab.series("A")["id"]
    lab.ok("PATCH", f"series/{old}/", {"archived": True})
    merge(lab, "A", "B")
    assert (lines(lab), lab.get(f"series/{old}/")["benchmark"]) == ({"B": [2]}, "B")


def test_requests_that_make_no_merge_say_why(lab):
    measure(lab, ["A n=1", "X"])
    lab.store([run(9, {"Rate": {"unit": "GB/s", "value": 1}})])
    merge(lab, "A", "B")
    assert "cannot be converted" in refusal(lab, "X", "Rate")
    assert "no benchmark B with exactly" in refusal(lab, case("B"), case("C"))
    assert "already an alias of B" in refusal(lab, "A", "B")
    assert "A is an alias of B" in refusal(lab, "X", "A")
    assert "two names, or two cases" in refusal(lab, "X", case("C"))
    assert "the same" in refusal(lab, "X", "X")


def test_an_alias_belongs_to_its_project_and_can_be_removed(lab):
    other = Lab("other")
    measure(lab, ["A"])
    measure(other, ["A"])
    merge(lab, "A", "B")
    measure(other, ["A"])
    (alias,) = lab.all("benchmarks/aliases/")
    lab.ok("DELETE", f"benchmarks/aliases/{alias['id']}/")
    measure(lab, ["A"])
    assert (lines(lab), lines(other)) == ({"B": [1], "A": [2]}, {"A": [1, 2]})


def test_neither_merging_nor_uploading_takes_more_queries_for_more_series(db):
    def queries(size):
        lab = Lab(f"lab-{size}")
        old, new = ([f"{name} n={n}" for n in range(size)] for name in "AB")
        measure(lab, old, new[::2])
        measure(lab, new, machine="lab-2")
        with CaptureQueriesContext(connection) as captured:
            merge(lab, "A", "B")
            lab.store([run(9, {}, results=[case(text) | {"unit": "us", "value": 1} for text in old])])
            lab.ok("POST", "machines/merge/", {"old": "lab-1", "new": "lab-2"})
            return len(captured)

    assert queries(4) == queries(30)


def test_the_command_line_merges_a_case_and_explains_a_refusal(lab):
    def benchsite(words):
        return CliRunner().invoke(main, ["merge", *words.split()])

    measure(lab, ["A api=l0 Discard=0"], ["A api=l0 Use=1"])
    one_case = "benchmark lab A A --param api=l0 --old-param Discard=0 --new-param Use=1"
    assert "Nothing was changed" in benchsite(f"{one_case} --dry-run").output
    assert "Series: 1 joined" in benchsite(one_case).output
    assert benchsite("machine lab lab-1 lab-9").exit_code == 0
    assert list(lines(lab, "lab-9").values()) == [[1, 2]]
    refused = benchsite("benchmark lab Nope A")
    assert (refused.exit_code, "no benchmark Nope" in refused.output) == (1, True)
