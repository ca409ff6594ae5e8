"""Unified Runtime, github-action-benchmark, LNT and Codespeed."""

import json

import pytest

from benchsite.formats import FormatError
from benchsite.formats.readers.histories.lnt import date_late_revisions
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling


def ur_run(name="Baseline_PVC_L0v2", **result):
    told = {"label": "graphs Replay nodes:8, order=2", "value": 21.5, "unit": "μs", "stddev": 0.5}
    told |= {"command": ["./graphs", "--test=a b"], "env": {"V": "1"}, "git_hash": "v4", "stdout": ["x"]}
    return {
        "results": [told | result],
        "name": name,
        "hostname": "rig",
        "git_hash": "77aa88b",
        "date": "2026-02-01T03:00:00+00:00",
        "compute_runtime": "26.01.1",
        "platform": {"os": "Linux 6.9", "gpu_info": ["An integrated one", "The one measured"]},
    }


def action_history(tool, *benches):
    commit = {"id": "c0ffee1", "timestamp": "2026-03-01T12:00:00+09:00", "message": "Tile it\n\nBody"}
    commit["author"] = {"name": "Some One", "email": "one@example.com"}
    entry = {"commit": commit, "date": 1772400000000, "tool": tool, "benches": list(benches)}
    return {"lastUpdate": 1, "entries": {"Linux": [entry]}}


def bench(name, value, unit, **more):
    return {"name": name, "value": value, "unit": unit, **more}


def lnt_1(*tests, order="900", start="2026-01-02 03:04:05"):
    return {
        "Machine": {"Name": "arm-3", "Info": {}},
        "Run": {"Start Time": start, "Info": {"run_order": order, "tag": "nts"}},
        "Tests": [{"Name": name, "Data": data, "Info": {}} for name, data in tests],
    }


def lnt_2(*tests):
    run = {"start_time": "2026-01-02T03:04:05", "llvm_project_revision": "900"}
    return {"format_version": "2", "machine": {"name": "arm-3"}, "run": run, "tests": list(tests)}


def codespeed_row(commit, benchmark, value, **more):
    where = {"branch": "default", "project": "vm", "executable": "jit", "environment": "box"}
    return {"commitid": commit, "benchmark": benchmark, "result_value": value, **where, **more}


def test_a_unified_runtime_run_names_its_device_variant_driver_and_suite():
    (run,) = runs_of(ur_run())
    (result,) = run.results
    assert (run.machine.name, run.device.id, run.variant, run.purpose) == ("rig", "PVC", "L0v2", "trend")
    assert (run.driver.version, run.commit.hash, result.version) == ("26.01.1", "77aa88b", "v4")
    assert (result.benchmark, result.params) == ("graphs Replay", {"nodes": "8", "order": "2"})
    assert result.command == "V=1 ./graphs '--test=a b'"


def test_unified_runtime_reads_the_same_in_each_of_its_wrappings():
    wrappings = [json.dumps(json.dumps(ur_run())), [ur_run()], {"runs": [ur_run()], "metadata": {}}]
    wrappings.append(f"benchmarkRuns = {json.dumps([ur_run()])};\n\ndefaultCompareNames = [];\n")
    assert [runs_of(wrapped) for wrapped in wrappings] == [runs_of(ur_run())] * 4


def test_a_run_with_no_driver_version_stays_on_the_same_driver():
    (run,) = runs_of(ur_run() | {"compute_runtime": "Unknown"})
    assert (run.driver.name, run.driver.version) == (runs_of(ur_run())[0].driver.name, "unknown")


def test_the_unit_beats_a_wrong_claim_and_a_claim_settles_an_unknown_unit():
    assert results_of(ur_run(unit="bw GB/s", lower_is_better=True))[0].better == "higher"
    assert results_of(ur_run(unit="MMS/CTT", lower_is_better=False))[0].better == "higher"


def test_experiments_and_pull_requests_keep_off_the_trend_but_beside_their_baseline():
    (trial,), (pull,) = runs_of(ur_run("fewer_locks_v2_pvc")), runs_of(ur_run("PR321_PVC_L0v2"))
    assert (trial.purpose, pull.pull_request.number) == ("experiment", 321)
    assert {(run.device.id, run.variant) for run in (trial, pull)} == {("PVC", "L0v2")}


def test_a_result_that_did_not_pass_has_no_number():
    assert [(one.status, one.number) for one in results_of(ur_run(passed=False))] == [("failed", None)]


def test_an_empty_run_is_said_to_be_empty():
    with pytest.raises(FormatError, match="line 1: this Unified Runtime file holds no measurements"):
        runs_of(ur_run() | {"results": []})


def test_data_js_gives_commits_and_suites_but_no_authors():
    history = action_history("customBiggerIsBetter", bench("cells", 9, "cells", range="± 2"))
    (run,) = runs_of(f"window.BENCHMARK_DATA = {json.dumps(history, indent=2)}")
    assert (run.variant, run.commit.subject, run.commit.time.hour) == ("Linux", "Tile it", 3)
    assert (run.results[0].better, run.results[0].summary) == ("higher", {"range": 2})
    assert "example.com" not in repr(run)


def test_jmh_takes_its_direction_from_the_unit_and_its_params_from_the_name():
    results = results_of(action_history("jmh", bench('a ( {"n":"4"} )', 5, "ops/ms"), bench("b", 5, "ms/op")))
    assert [(one.benchmark, one.params, one.better) for one in results] == [
        ("a", {"n": "4"}, "higher"),
        ("b", {}, "lower"),
    ]


@pytest.mark.parametrize(
    "split_too",
    [[], [bench("BenchmarkPack - ns/op", 30, "ns/op"), bench("BenchmarkPack - B/op", 16, "B/op")]],
)
def test_go_metrics_in_a_unit_are_each_read_once(split_too):
    results = results_of(action_history("go", bench("BenchmarkPack", 30, "ns/op\t   16 B/op"), *split_too))
    assert [(one.benchmark, one.unit, one.number) for one in results] == [
        ("BenchmarkPack", "ns/op", 30),
        ("BenchmarkPack", "B/op", 16),
    ]


def test_both_lnt_formats_give_the_same_run():
    old = lnt_1(
        ("nts.apps/zlib-1.3.exec", [2.0]),
        ("nts.apps/zlib-1.3.exec", [4.0]),
        ("nts.apps/zlib-1.3.score", [70]),
        ("nts.apps/zlib-1.3.hash", ["12ab"]),
        ("nts.apps/zlib-1.3.exec.status", [0]),
    )
    new = lnt_2({"name": "apps/zlib-1.3", "execution_time": [2.0, 4.0], "score": 70, "hash": "12ab"})
    assert runs_of(old) == runs_of(new)
    assert [(one.benchmark, one.metric, one.better, one.number) for one in results_of(new)] == [
        ("apps/zlib-1.3", "execution_time", "lower", 3),
        ("apps/zlib-1.3", "score", "higher", 70),
    ]


@pytest.mark.parametrize("time", [{}, {"execution_time": 0.01}])
def test_an_lnt_status_fails_its_own_metric_only(time):
    results = results_of(lnt_2({"name": "t", "compile_time": 1.5, "execution_status": 1, **time}))
    assert [(one.metric, one.status, one.number) for one in results] == [
        ("compile_time", "ok", 1.5),
        ("execution_time", "failed", None),
    ]


def test_the_compile_suites_settings_become_params():
    (result,) = results_of(lnt_1(("compile.build/Editor-2.1(config='Debug',j=4).wall", [8.0])))
    assert (result.benchmark, result.params) == ("build/Editor-2.1", {"config": "Debug", "j": "4"})


def test_a_revision_that_was_measured_late_is_dated_between_its_neighbours():
    days = {"90": 1, "110": 2, "120": 3, "100": 9, "95": 8}
    runs = [
        runs_of(lnt_1(("nts.a.exec", [1.0]), order=order, start=f"2026-01-0{day} 00:00:00"))[0]
        for order, day in days.items()
    ]
    date_late_revisions(runs)
    runs.sort(key=lambda run: run.commit.time or run.started_at)
    assert [run.commit.hash for run in runs] == ["90", "95", "100", "110", "120"]


def test_a_codespeed_list_is_a_run_for_each_commit_in_the_order_given():
    rows = [codespeed_row(c, name, 2.0, result_date="None") for c in ("zz", "aa") for name in ("parse", "gc")]
    first, second = runs_of(rows)
    assert (first.commit.hash, first.commit.branch, first.machine.name, first.variant) == (
        "zz",
        None,
        "box",
        "jit",
    )
    assert first.started_at < second.started_at
    assert [(one.unit, one.better) for one in second.results] == [("s", "lower")] * 2


def test_a_later_codespeed_result_for_one_commit_is_a_rerun():
    times = {"parse": "10:00:00", "gc": "10:00:20"}.items()
    rows = [
        codespeed_row("aa", name, 2.0, result_date=f"2026-01-0{day} {t}")
        for day in (1, 2)
        for name, t in times
    ]
    assert [len(run.results) for run in runs_of(rows)] == [2, 2]


@pytest.mark.parametrize("no", [False, "False"])
def test_codespeed_does_not_assume_seconds_where_more_is_better(no):
    assert results_of([codespeed_row("aa", "frames", 60, lessisbetter=no)])[0].better == "higher"


@pytest.mark.parametrize(
    "sample",
    [
        ur_run(),
        action_history("go", bench("BenchmarkPack", 30, "ns/op\t 16 B/op", range=3)),
        action_history("jmh", bench('a ( {"n":"4"} )', 5, "ops/ms", range="±1%")),
        action_history("googlecpp", bench("a/8_mean", 5, "ns/iter"), bench("a/8_stddev", 1, "ns/iter")),
        lnt_1(("nts.a(j=1).exec", [2.0, 3.0]), ("nts.a(j=1).compile.status", [1])),
        lnt_2({"name": "t", "compile_time": [1.5, 2], "execution_status": 1, "odd": 4}),
        [
            codespeed_row("aa", "gc", 2.0, units="ms", min=1, revision_date="2026-01-01"),
            codespeed_row("b", "gc", 2),
        ],
    ],
    ids=[
        "Unified Runtime",
        "data.js of Go",
        "data.js of JMH",
        "data.js of C++",
        "LNT 1",
        "LNT 2",
        "Codespeed",
    ],
)
def test_arbitrary_input_gives_results_or_a_clear_error(sample):
    survives_mangling(sample)


def test_a_baseline_may_be_named_with_a_hyphen():
    (run,) = runs_of(ur_run("baseline-v2"))
    assert (run.purpose, run.variant) == ("trend", "L0v2")


def test_an_odd_value_in_data_js_costs_only_itself():
    benches = bench("a", "n/a", "ms"), bench(64, "2.5", "ms")
    conversion = conversion_of(action_history("customSmallerIsBetter", *benches))
    assert [(one.benchmark, one.status, one.number) for one in conversion.runs[0].results] == [
        ("a", "skipped", None),
        ("64", "ok", 2.5),
    ]
    assert "'n/a' of 'a' is no number" in conversion.warnings[0]


def test_google_benchmarks_repetitions_in_data_js_are_one_result():
    figures = [("", 1), ("", 2), ("", 9), ("_mean", 4), ("_median", 2), ("_stddev", 4.4), ("_cv", 1.1)]
    benches = [bench(f"Scan/8{suffix}", value, "us/iter") for suffix, value in figures]
    (result,) = results_of(action_history("googlecpp", *benches))
    assert (result.benchmark, result.params, result.unit) == ("Scan", {"arg0": "8"}, "us")
    assert result.samples == [1, 2, 9]


def test_lnt_numbers_and_statuses_may_be_text():
    test = {"name": "t", "compile_time": ["1.5", 2.5], "execution_time": 1, "execution_status": "1"}
    assert [(one.status, one.number) for one in results_of(lnt_2(test))] == [("ok", 2), ("failed", None)]


def test_an_lnt_run_may_name_its_own_order_field():
    report = lnt_2({"name": "t", "score": 1}) | {"run": {"order_by": "build", "build": "41"}}
    assert runs_of(report)[0].commit.hash == "41"


def test_a_codespeed_name_may_be_null_or_a_number():
    (run,) = runs_of([codespeed_row(1207, "gc", 2.0, branch=None, executable=3.12)])
    assert (run.commit.hash, run.commit.branch, run.variant) == ("1207", None, "3.12")
