"""Whether a driver version can ship."""

import re

import pytest

from benchsite.comparisons.sides.drivers import in_order
from benchsite.contract.figures import size
from tests.support.documents import history, noisy, run
from tests.support.pages import member

SUSPECT = {"status": "suspect", "unit": "us", "value": 10, "message": "Validation failed"}


def trials(version, values, commit=11, **changes):
    """Experiments with one number, failure or result each."""
    start = 100 * float(version)
    numbers = (noisy(one, version, n) if isinstance(one, int) else one for n, one in enumerate(values))
    return [
        run(commit, {"launch": one}, version=version, purpose="experiment", at=start + n, **changes)
        for n, one in enumerate(numbers)
    ]


def only_row(lab, base="1.0", head="2.0"):
    (row,) = lab.all(f"compare/?by=driver&base={base}&head={head}")
    return row


def test_experiments_that_agree_are_no_outliers_from_the_trend(lab):
    lab.upload([*history(12), *trials("2.0", [7] * 5), *trials("3.0", [10] * 5)])
    assert only_row(lab, "2.0", "3.0")["verdict"] == "worse"
    assert only_row(lab, "3.0", "2.0")["verdict"] == "better"


def test_experiments_on_one_commit_decide_between_versions_that_are_on_the_trend(lab):
    lab.upload(history(24, lambda n: 10 if n < 12 else 15, setup=lambda n: {"version": f"{1 + n // 12}.0"}))
    assert only_row(lab)["verdict"] == "worse"
    lab.upload([*trials("1.0", [15] * 3, commit=20), *trials("2.0", [15] * 3, commit=20)])
    assert only_row(lab)["verdict"] in ("same", "unsure")
    assert [one["suspect"] for one in lab.get("compare/?by=driver&base=1.0&head=2.0")["differences"]] == [
        "driver"
    ]


def test_versions_are_compared_on_one_model_of_a_pool(lab):
    slow = trials("2.0", [20] * 3, commit=11, model="slower card")
    lab.upload(
        [*history(12), *slow, *(one | {"id": f"b{n}"} for n, one in enumerate(trials("2.0", [10] * 3, 10)))]
    )
    assert not only_row(lab)["regressed"]


@pytest.mark.parametrize(
    ("base", "head", "message"),
    [
        ([10] * 5, [10, None, 10, None, 10], "failed 2 of 5: wrong sum"),
        ([10] * 5, [10, 10, SUSPECT, 10, 10], "failed 1 of 5: Validation failed"),
        ([10] * 5, [SUSPECT], "Validation failed"),
        ([10, None, 10, 10, 10], [None] * 5, "failed 5 of 5: wrong sum"),
    ],
)
def test_a_new_failure_or_wrong_answer_in_any_run_is_a_regression(lab, base, head, message):
    lab.upload([*trials("1.0", base), *trials("2.0", head)])
    row = only_row(lab)
    assert row["verdict"] == "failed"
    assert row["regressed"]
    assert row["message"] == message


def test_failing_as_often_as_the_base_is_no_regression_but_hides_no_slowdown(lab):
    lab.upload([*trials("1.0", [10, None, 10, None, 10]), *trials("2.0", [None, 10, 10, 10, None])])
    assert not only_row(lab)["regressed"]
    assert only_row(lab)["message"] == "failed 2 of 5: wrong sum; the base failed 2 of 5"
    lab.upload(trials("3.0", [None, 20, 20, 20, None]))
    assert only_row(lab, head="3.0")["verdict"] == "worse"


@pytest.mark.parametrize(("failing", "regressed"), [({3, 7, 12, 16}, False), ({12, 13, 14, 15}, True)])
def test_one_failure_is_excused_by_a_flaky_trend_but_not_by_a_fault_that_was_fixed(lab, failing, regressed):
    lab.upload([*history(20, lambda n: None if n in failing else 10), *trials("2.0", [None], commit=19)])
    assert only_row(lab)["regressed"] == regressed


def test_the_matrix_judges_the_highest_version_whenever_it_was_measured(lab):
    for n, (version, level) in enumerate({"7.10": 13, "7.9": 10, "6.0": 10}.items()):
        lab.store(run(0, {"launch": noisy(level, n, at)}, version=version, at=10 * n + at) for at in range(4))
    newest = lab.get(f"matrix/?testbed={lab.all('testbeds/')[0]['id']}")["columns"][-1]
    assert newest["version"] == "7.10"
    assert newest["against"] == "7.9"
    assert newest["regressed"] == 1


@pytest.mark.parametrize(
    ("first_used", "ordered"),
    [
        ("535.104.05 535.54.03 550.40", "535.54.03 535.104.05 550.40"),
        ("7.1 7.1-rc2 7.1-rc1 7.1-dev 6.0+debian", "6.0+debian 7.1-dev 7.1-rc1 7.1-rc2 7.1"),
        ("25.22.33944.8 25.22.33944.4 25.09.32961", "25.09.32961 25.22.33944.4 25.22.33944.8"),
        ("r580 r535 v2.0 1.5", "r535 r580 1.5 v2.0"),
        ("24.0.5-10 24.0.5-2", "24.0.5-2 24.0.5-10"),
        ("9f3a2c1 1234567 0be41d2 nightly", "9f3a2c1 1234567 0be41d2 nightly"),
        ("2.0 nightly 1.0", "1.0 nightly 2.0"),
        ("8.0-9f3a2c1 8.0-1be41d2", "8.0-9f3a2c1 8.0-1be41d2"),
    ],
)
def test_versions_are_ordered_naturally_and_other_names_by_first_use(first_used, ordered):
    assert in_order(first_used.split()) == ordered.split()


def test_a_table_that_cannot_tell_is_not_green_and_shows_its_large_rows(lab, client):
    lab.upload(run(n, {"loud": noisy(10, n, noise=0.2) if n < 11 else 10, "quiet": 10}) for n in range(12))
    lab.upload([run(11, {"loud": 13, "quiet": 10}, version="2.0", purpose="experiment", at=50)])
    query = "compare/?by=driver&base=1.0&head=2.0"
    missed = lab.get(query)["could_miss"]
    assert missed["label"] == "loud"
    assert missed["largest"] > 30
    for page in ("drivers/", query):
        text = member(client, lab, "viewer").get(f"/projects/lab/{page}").text
        assert 'class="notice caution"' in text
        assert re.search(r"A slowdown of up to \S+ could have been missed in loud", text)
        assert ">loud</a>" in text
    shown, _ = lab.call("GET", query.replace("compare/", "compare/markdown/")).text.split("<details>")
    assert "| unsure | `loud`" in shown


def test_a_rate_that_may_have_halved_may_hide_a_twofold_slowdown(lab):
    def rate(value):
        return {"copy": {"unit": "GB/s", "value": value}}

    lab.upload(run(n, rate(noisy(100, n, noise=0.2))) for n in range(12))
    reply = lab.get("compare/?head=lab-1-11")
    assert reply["could_miss"]["largest"] == pytest.approx(
        100 / (1 + reply["results"][0]["interval"][0] / 100) - 100
    )


def test_a_benchmark_without_history_could_hide_any_slowdown(lab):
    lab.upload(history(2))
    assert (
        "A slowdown of any size could have been missed in 1 benchmark"
        in lab.call("GET", "compare/markdown/?head=lab-1-1").text
    )


@pytest.mark.parametrize(("slowdown", "text"), [(0.41, "0.5%"), (12.1, "13%"), (100, "2×"), (4901, "50.1×")])
def test_the_size_of_a_missed_slowdown_is_rounded_up(slowdown, text):
    assert size(slowdown) == text
