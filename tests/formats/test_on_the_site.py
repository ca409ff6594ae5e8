"""Inputs that have misled other trackers, from the file to the verdict."""

from datetime import UTC, datetime

from benchsite.formats import Hints, Overrides
from benchsite.runs import encode
from tests.support.formats import runs_of

HEADER = "TestCase,Mean,Median,StdDev,Min,Max,Type,Label [unit]\n"


def document(number, content):
    flags = Overrides(commit=f"c{number}", time=datetime(2026, 1, 1, 0, number, tzinfo=UTC))
    (run,) = runs_of(content, overrides=flags, hints=Hints(better="lower"))
    return run


def imported(lab, *files):
    runs = [document(number, content) for number, content in enumerate(files)]
    lab.upload(map(encode, runs))
    return [run.id for run in runs]


def listed(*rows):
    return [{"name": name, "value": value, "unit": unit} for name, value, unit in rows]


def compared(lab, base, head):
    return lab.get(f"compare/?base={base}&head={head}")["results"]


def launch(least=5.0, median=6.0):
    return f"{HEADER}Launch(api=ocl),{median},{median},1.00%,{least},{median + 1},[GPU],[us]\n"


def test_a_change_of_scale_is_one_series_and_a_change_of_kind_is_refused(lab):
    imported(lab, listed(("warp", 800, "us")), listed(("warp", 0.84, "ms")))
    assert [point["value"] for point in lab.points("warp")] == [800, 840]
    refusal = lab.call("POST", "runs/", encode(document(2, listed(("warp", 3, "GB/s")))))
    assert refusal.status_code == 400


def test_a_count_of_zero_is_a_measurement(lab):
    first, second, third = imported(lab, *(listed(("spills", n, "registers")) for n in (0, 0, 4)))
    assert [compared(lab, *pair)[0]["verdict"] for pair in ((first, second), (second, third))] == [
        "same",
        "worse",
    ]
    assert compared(lab, second, third)[0]["percent"] is None


def test_each_metric_has_its_own_direction_whatever_the_tool_claims(lab):
    imported(lab, *(listed(("read", n * 90, "GB/s"), ("wake", n * 3, "us")) for n in [2] * 8 + [1] * 3))
    assert [change["benchmark"] for change in lab.only_alert()["changes"]] == ["read"]
    assert [change["benchmark"] for change in lab.only_alert("improvement")["changes"]] == ["wake"]


def test_namesakes_are_each_compared_with_themselves(lab):
    both = listed(("clear", 4, "us"), ("clear", 900, "us"))
    assert sorted((row["base"], row["head"]) for row in compared(lab, *imported(lab, both, both))) == [
        (4, 4),
        (900, 900),
    ]


def test_a_wrapped_timer_is_shown_but_raises_no_alert(lab):
    imported(lab, *[launch()] * 8, *[launch(least=-3.0, median=8e7)] * 3)
    assert [point["status"] for point in lab.points("Launch")][-4:] == ["ok", "suspect", "suspect", "suspect"]
    assert lab.alerts() == []


def test_an_error_row_fails_every_metric_that_the_test_used_to_print(lab):
    passing = launch().replace("[us]", "Cached [us]") + launch().replace("[us]", "Initial [us]")
    failing = f"{HEADER}Launch(api=ocl){',ERROR' * 7}\n"
    imported(lab, passing, passing, failing, failing)
    assert lab.only_alert("failure")["change_count"] == 2
    assert sorted(series["metric"] for series in lab.all("series/")) == ["Cached", "Initial"]


def test_an_error_row_spares_a_metric_that_the_same_run_did_print(lab):
    cached, initial = (launch().replace("[us]", f"{label} [us]") for label in ("Cached", "Initial"))
    partly = f"{cached}Launch(api=ocl){',ERROR' * 7}\n"
    imported(lab, cached + initial, cached + initial, partly, partly)
    assert [change["metric"] for change in lab.only_alert("failure")["changes"]] == ["Initial"]
