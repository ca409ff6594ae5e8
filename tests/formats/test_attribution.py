"""Each number goes to its own device and series, or to none."""

import pytest

from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.tool_outputs import (
    BABELSTREAM_6,
    CLPEAK_BACKENDS,
    CLPEAK_CSV,
    go_history,
    google_file,
    hyperfine_file,
)


def places(content):
    return [(run.device.id, run.driver.name, run.driver.version) for run in runs_of(content)]


def test_babelstream_6_names_its_device_and_driver():
    assert places(BABELSTREAM_6) == [("Rowan 80GB", "CUDA", "13000")]


def test_babelstream_6_keeps_two_cards_of_one_name_apart():
    second = BABELSTREAM_6.replace("Device 0", "Device 3")
    assert [device for device, *_ in places(second + BABELSTREAM_6)] == ["Rowan 80GB-2", "Rowan 80GB"]


def test_each_clpeak_backend_has_its_own_device_and_driver():
    assert places(CLPEAK_BACKENDS) == [
        ("Elm 5", "Elm OpenCL", "24.1"),
        ("Fir 3", "Vulkan", "7.1"),
        ("Fir 3", "CUDA", "13.1"),
    ]


def test_clpeaks_matrix_and_texture_rows_are_read():
    vulkan = runs_of(CLPEAK_BACKENDS)[1]
    assert [(one.metric, one.value or one.status, one.unit) for one in vulkan.results] == [
        ("float", 9050.25, "GFLOP/s"),
        ("", "skipped", ""),
        ("coopmat_fp16", 71.5, "TFLOP/s"),
        ("rgba8", 140.75, "GTexel/s"),
    ]


def test_a_clpeak_test_in_an_unknown_unit_is_pointed_out():
    (warning,) = conversion_of(CLPEAK_BACKENDS.replace("GTEXELS", "GRAYS")).warnings
    assert warning.startswith(
        "line 26: clpeak's test 'Texture sample rate (bilinear) (GRAYS)' has no known unit"
    )


def test_clpeaks_csv_gives_a_run_for_each_backend():
    assert places(CLPEAK_CSV) == [("Fir 3", "Vulkan", "7.1"), ("Fir 3", "Fir OpenCL", "24.1")]
    assert conversion_of(CLPEAK_CSV).warnings == []


def test_clpeaks_csv_feeds_the_series_of_its_text():
    from_text = {(one.identity, one.unit) for one in runs_of(CLPEAK_BACKENDS)[1].results}
    assert {(one.identity, one.unit) for one in runs_of(CLPEAK_CSV)[0].results} < from_text


def test_clpeaks_csv_gives_statuses_with_their_reasons():
    failure = runs_of(CLPEAK_CSV)[1].results[1]
    assert failure.status == "failed"
    assert failure.message == "clFinish (-5)"


def test_a_test_that_comes_again_in_clpeaks_csv_is_a_second_card():
    again = CLPEAK_CSV.splitlines()[1].replace("9050", "8000")
    assert places(f"{CLPEAK_CSV}{again}\n")[-1] == ("Fir 3-2", "Vulkan", "7.1")


def test_a_bad_number_in_clpeaks_csv_costs_only_its_row():
    conversion = conversion_of(CLPEAK_CSV.replace("140.7500", "fast"))
    assert conversion.warnings == ["line 3: this clpeak row is left out: 'fast' is not a number"]
    assert [one.metric for one in conversion.runs[0].results] == ["float"]


def commands_with_memory(*figures):
    return [one.benchmark for one in results_of(hyperfine_file(*figures)) if one.metric == "memory"]


def test_hyperfines_memory_is_left_out_where_an_earlier_command_set_the_peak():
    assert commands_with_memory([800, 900], [900, 900], [900, 950], [990, 990]) == ["job0", "job3"]


def test_hyperfines_memory_is_kept_where_it_falls_and_so_is_no_running_peak():
    assert commands_with_memory([900, 900], [200, 210]) == ["job0", "job1"]


def test_hyperfines_memory_of_zero_is_no_measurement():
    assert commands_with_memory([0, 0]) == []


def go_figures(*benches):
    return [(one.benchmark, one.params, one.samples or one.value) for one in results_of(go_history(benches))]


def test_gos_repeats_are_samples():
    assert go_figures(("A", 8, 5), ("A", 8, 9), ("B", 8, 2), ("B", 8, 3)) == [
        ("BenchmarkA", {"procs": 8}, [5, 9]),
        ("BenchmarkB", {"procs": 8}, [2, 3]),
    ]


def test_a_go_suite_that_ran_twice_gives_samples_too():
    assert go_figures(("A", 8, 5), ("B", 8, 2), ("A", 8, 9), ("B", 8, 3))[0][2] == [5, 9]


def test_gos_procs_is_a_param_and_is_one_where_go_leaves_it_out():
    assert [params for _, params, _ in go_figures(("A", None, 9), ("A", 4, 3))] == [
        {"procs": 1},
        {"procs": 4},
    ]


def test_go_benchmarks_of_one_name_in_two_packages_are_not_averaged():
    assert [value for *_, value in go_figures(("A", 8, 5), ("B", 8, 2), ("A", 8, 700))] == [5, 2, 700]


def test_each_repeat_of_gos_further_metrics_counts_once():
    benches = [
        {"name": f"BenchmarkA{suffix}", "value": value, "unit": unit, "extra": "9 times\n2 procs"}
        for time in (30, 34)
        for suffix, value, unit in [
            ("", time, "ns/op\t 16 B/op"),
            (" - ns/op", time, "ns/op"),
            (" - B/op", 16, "B/op"),
        ]
    ]
    results = results_of({"entries": {"Go": [{"tool": "go", "benches": benches}]}})
    assert [one.samples for one in results] == [[30, 34], [16, 16]]


@pytest.mark.parametrize("setting", ["repeats:7", "iterations:50", "min_time:0.250/min_warmup_time:1.000"])
def test_google_benchmarks_effort_is_no_part_of_a_series(setting):
    assert results_of(google_file(f"Warp/16/{setting}/threads:2")) == results_of(
        google_file("Warp/16/threads:2")
    )


def test_an_effort_that_tells_two_cases_apart_stays_a_param():
    results = results_of(google_file("Warp/iterations:1/repeats:3", "Warp/iterations:900/repeats:3"))
    assert [one.params for one in results] == [{"iterations": "1"}, {"iterations": "900"}]


@pytest.mark.parametrize("sample", [CLPEAK_BACKENDS + BABELSTREAM_6, CLPEAK_CSV])
def test_arbitrary_input_gives_results_or_a_clear_error(sample):
    survives_mangling(sample)
