import json

import pytest

from benchsite.formats import FormatError
from benchsite.runs import encode
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling


def record(name, real=10.0, **more):
    return {"name": name, "iterations": 50, "real_time": real, "cpu_time": 4.0, "time_unit": "us", **more}


def file(*records, **context):
    return {"context": context, "benchmarks": list(records)}


def repeated(name, tagged):
    def tags(kind, **more):
        return {"run_name": name, "run_type": kind, **more} if tagged else {}

    figures = {"mean": 14.0, "median": 12.0, "stddev": 5.3, "cv": 0.38}
    return [
        *(record(name, real, **tags("iteration")) for real in (10.0, 20.0, 12.0)),
        *(record(f"{name}_{k}", n, **tags("aggregate", aggregate_name=k)) for k, n in figures.items()),
    ]


def real_times(content):
    return [result for result in results_of(content) if result.metric == "real_time"]


TABLE = """
    Run on (8 X 3000 MHz CPU s)
    ---------------------------------------------------------------------
    Benchmark                      Time             CPU   Iterations
    ---------------------------------------------------------------------
    Fill<int, 4>/64             2.50 us         2.25 us       280000 a label
    Fill_BigO                   0.04 N          0.04 N
    Half                   ERROR OCCURRED: 'no fp16'
    Scan/repeats:2              7.00 ms         6.00 ms          100
    Scan/repeats:2              9.00 ms         6.00 ms          100
    Scan/repeats:2_mean         8.00 ms         6.00 ms            2
    Scan/repeats:2_stddev       1.41 ms        0.000 ms            2
    Scan/repeats:2_cv          17.68 %          0.00 %             2
"""
CSV = """
    name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message
    "Fill<int, 4>/64",280000,2.5,2.25,us,1e+08,,"a label",,
    "Fill_BigO",,0.04,0.04,N,,,,,
    "Half",,,,,,,,true,"no fp16"
"""


def test_arguments_become_params_and_labels_stay_in_the_name():
    (result,) = real_times(file(record("Copy<float>/pinned/4096/2/threads:8/manual_time")))
    assert result.benchmark == "Copy<float>/pinned"
    assert result.params == {"arg0": "4096", "arg1": "2", "threads": "8", "timing": "manual_time"}


@pytest.mark.parametrize("tagged", [True, False], ids=["with run_type", "by suffix alone"])
def test_repetitions_are_samples_and_their_aggregates_are_not_counted_again(tagged):
    (result,) = real_times(file(*repeated("Scan", tagged)))
    assert (result.samples, result.number, result.summary) == ([10, 20, 12], 12, {"mean": 14, "stddev": 5.3})


def test_aggregates_alone_give_the_median():
    (result,) = real_times(file(*repeated("Scan", tagged=True)[3:]))
    assert result.number == 12


def test_a_benchmark_may_be_named_like_an_aggregate():
    assert [one.benchmark for one in real_times(file(record("running"), record("running_mean")))] == [
        "running",
        "running_mean",
    ]


def test_two_benchmarks_of_one_name_are_not_averaged():
    results = real_times(file(record("fill", 3.0), record("fill", 700.0)))
    assert [(one.params, one.number) for one in results] == [({}, 3), ({"occurrence": 2}, 700)]


def test_counters_become_metrics_only_where_their_direction_can_be_told():
    counters = {"bytes_per_second": 5e9, "FOM: GB/s": 5.0, "cache_misses": 0.0, "Tiles": 8.0, "MB": 64.0}
    results = {one.metric: one for one in results_of(file(record("Blur/Tiles:8", **counters)))}
    assert {metric: (one.unit, one.better, one.status) for metric, one in results.items()} == {
        "real_time": ("us", "lower", "ok"),
        "cpu_time": ("us", "lower", "ok"),
        "bytes_per_second": ("B/s", "higher", "ok"),
        "FOM: GB/s": ("GB/s", "higher", "ok"),
        "cache_misses": ("counter", "lower", "ok"),
    }
    assert results["real_time"].summary == {"counter MB": 64}


@pytest.mark.parametrize(("infinity", "nan"), [("inf", "nan"), ("Infinity", "NaN"), ("-inf", "-nan")])
def test_counters_that_are_not_finite_are_left_out_with_a_warning(infinity, nan):
    text = json.dumps(file(record('say "x":inf,"y"', 7.5, lift=111, drift=222)))
    conversion = conversion_of(text.replace("111", infinity).replace("222", nan))
    (run,) = conversion.runs
    assert [(one.benchmark, one.number) for one in run.results] == [('say "x":inf,"y"', n) for n in (7.5, 4)]
    assert ["'lift'" in conversion.warnings[0], "'drift'" in conversion.warnings[1]] == [True, True]
    json.loads(encode(run), parse_constant=pytest.fail)


def test_an_error_record_is_a_failure_under_the_names_that_it_passes_with():
    broken = results_of(file(record("Half/8", 0.0, error_occurred=True, error_message="no fp16")))
    assert {(one.status, one.number, one.message) for one in broken} == {("failed", None, "no fp16")}
    assert [one.identity for one in broken] == [one.identity for one in results_of(file(record("Half/8")))]


def test_a_raw_backslash_is_refused_with_its_position():
    text = json.dumps(file(record("load", 0.0, error_occurred=True, error_message="no PLACE")), indent=1)
    with pytest.raises(FormatError, match=r"line 11: .*column 27: Invalid \\escape"):
        runs_of(text.replace("PLACE", r"E:\shaders"))


def test_the_context_gives_the_machine_the_time_and_a_projects_own_keys():
    context = {
        "date": "2026-02-03 04:05:06",
        "host_name": "rig",
        "GIT_COMMIT_HASH": "0a1b2c3",
        "gpu_name": "X9",
    }
    (run,) = runs_of(file(record("a"), **context, GIT_BRANCH="next"))
    assert (run.machine.name, run.device.id, run.commit.hash, run.commit.branch) == (
        "rig",
        "X9",
        "0a1b2c3",
        "next",
    )
    assert run.started_at.isoformat() == "2026-02-03T04:05:06+00:00"


def test_the_console_table_gives_times_and_failures():
    assert [(one.benchmark, one.status, one.number) for one in real_times(TABLE)] == [
        ("Fill<int, 4>", "ok", 2.5),
        ("Half", "failed", None),
        ("Scan", "ok", 8),
    ]


def test_the_csv_gives_the_same_series_as_the_table_and_its_counters_too():
    assert real_times(CSV) == real_times(TABLE)[:2]
    assert [one.number for one in results_of(CSV) if one.unit == "B/s"] == [1e8]


@pytest.mark.parametrize(
    "sample",
    [file(*repeated("Scan/8", True), record("b", misses=1.0), date="2026-01-02", commit="c"), TABLE, CSV],
)
def test_arbitrary_input_gives_results_or_a_clear_error(sample):
    survives_mangling(sample)


def test_a_counter_takes_a_unit_of_time_from_its_name():
    counters = {"Upload (ms)": 3.0, "p99_us": -2.0, "items_per_sec": 5.0, "items_per_ms": 6.0, "rows_s": 1.0}
    results = results_of(file(record("a", **counters)))[2:]
    assert [(one.unit, one.better, one.status) for one in results] == [
        ("ms", "lower", "ok"),
        ("us", "lower", "suspect"),
        ("items_per_sec", "higher", "ok"),
        ("items_per_ms", "higher", "ok"),
    ]


def test_a_counter_called_skipped_skips_nothing():
    (result,) = real_times(file(record("a", skipped=1.0)))
    assert (result.number, result.summary) == (10, {"counter skipped": 1})


def test_a_skip_in_the_csv_is_a_status():
    half = real_times(CSV.replace("true", "false"))[1]
    assert (half.status, half.message) == ("skipped", "no fp16")


def test_a_csv_saved_by_a_spreadsheet_reads_the_same():
    assert real_times(CSV.replace('"Half"', "Half").replace("true", "TRUE")) == real_times(CSV)


def test_another_programs_line_after_the_csv_is_no_row():
    assert real_times(f"{CSV}    link,step,took,12,ms\n") == real_times(CSV)


def test_an_early_date_is_read_and_an_unknown_one_is_pointed_out():
    assert runs_of(file(record("a"), date="2015/04/01-08:09:10"))[0].started_at.hour == 8
    assert "the time '1.4.2015' is ignored" in conversion_of(file(record("a"), date="1.4.2015")).warnings[0]
