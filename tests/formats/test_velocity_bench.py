from datetime import UTC, datetime

import pytest

from benchsite.formats import FormatError
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import (
    BITCRACKER,
    CUDASIFT,
    EASYWAVE_LOG,
    EASYWAVE_STDOUT,
    HASHTABLE,
    QUICKSILVER,
    SOBEL,
)

CHECKING = "Timing std::unordered_map...\n    Inserting 0/8\n"
NEXT_DAY = EASYWAVE_LOG.replace("Mon Mar  2", "Tue Mar  3").replace("77 msec", "79 msec")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (BITCRACKER, ("bitcracker", {"passwords": 500}, 12.5, "s", "lower")),
        (CUDASIFT, ("cudaSift", {"width": 640, "height": 480}, 91.5, "ms", "lower")),
        (QUICKSILVER, ("QuickSilver", {"input": "small.inp"}, 64.25, "Msegments/s", "higher")),
        (SOBEL, ("sobelfilter", {"api": "SYCL", "image": "lake.png", "iterations": 3}, 0.75, "s", "lower")),
        (EASYWAVE_LOG, ("easyWave", {"grid": "bay.grd", "model_minutes": 80}, 77, "ms", "lower")),
    ],
)
def test_a_workload_gives_its_one_figure(output, expected):
    (result,) = results_of(output)
    assert (result.benchmark, result.params, result.value, result.unit, result.better) == expected


def test_hashtable_gives_a_time_and_a_rate():
    assert [(r.metric, r.value, r.unit, r.better) for r in results_of(HASHTABLE)] == [
        ("", 0.5, "s", "lower"),
        ("throughput", 268.435456, "Mkeys/s", "higher"),
    ]


def test_the_two_definitions_of_the_hashtable_rate_are_two_versions():
    assert results_of(HASHTABLE)[1].version == "with set-up"
    assert results_of(HASHTABLE.replace("268.435456", "700.5"))[1].version == "without set-up"


def test_quicksilver_gives_its_revision():
    assert results_of(QUICKSILVER)[0].version == "77aa01"


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        (HASHTABLE + CHECKING + "Success\n", HASHTABLE + CHECKING),
        (HASHTABLE, HASHTABLE + CHECKING + "Hashtable key not found in original list\nSuccess\n"),
        (BITCRACKER, BITCRACKER.replace("Bitcracker attack completed", "Words error... exit!")),
        (CUDASIFT, CUDASIFT.replace("is SUCCESSFUL", "FAILED", 1)),
        (SOBEL, SOBEL.replace("time to", "COMN: Verification FAILED\ntime to")),
        (SOBEL, SOBEL.replace("time to", "Exception: no device\ntime to")),
        (QUICKSILVER, QUICKSILVER.replace("cycleTracking", "FAIL:: particles were lost\ncycleTracking")),
    ],
)
def test_a_time_printed_after_a_failure_fails_that_invocation_alone(passing, failing):
    failed, passed = runs_of(failing + passing)
    assert {(result.status, result.number) for result in failed.results} == {("failed", None)}
    assert {result.status for result in passed.results} == {"ok"}
    assert [result.identity for result in failed.results] == [result.identity for result in passed.results]


def test_a_crash_is_reported_and_does_not_taint_the_next_invocation():
    conversion = conversion_of(CUDASIFT.replace("is SUCCESSFUL", "FAILED").partition("Avg")[0] + CUDASIFT)
    assert [result.status for result in conversion.runs[0].results] == ["ok"]
    assert conversion.warnings[0].startswith("line 1: cudaSift began, but printed no result")


def test_a_figure_cut_short_is_not_read():
    with pytest.raises(FormatError, match=r"line 6: .*cut short"):
        results_of(BITCRACKER.removesuffix(".5 s\n"))


def test_easywave_stdout_asks_for_the_log():
    with pytest.raises(FormatError, match=r"line 1: .*easywave\.log"):
        results_of(EASYWAVE_STDOUT)


def test_an_appended_log_gives_a_dated_run_for_each_that_finished():
    conversion = conversion_of(EASYWAVE_LOG + EASYWAVE_LOG.partition("Model time = 01")[0] + NEXT_DAY)
    assert [(run.started_at, run.results[0].value) for run in conversion.runs] == [
        (datetime(2026, 3, 2, 9, 15, tzinfo=UTC), 77),
        (datetime(2026, 3, 3, 9, 15, tzinfo=UTC), 79),
    ]
    assert conversion.warnings == ["line 8: the easyWave run that begins here has no final time"]


def test_the_device_on_stdout_is_that_of_the_last_run_in_the_log():
    earlier, last = runs_of(EASYWAVE_STDOUT + EASYWAVE_LOG + NEXT_DAY)
    assert earlier.device.id == "unknown"
    assert (last.device.id, last.driver.name, last.driver.version) == ("Birch 7", "Level-Zero", "1.6.5")


def test_an_easywave_that_prints_its_times_needs_no_log():
    (result,) = results_of(EASYWAVE_STDOUT + "MAIN: I/O Time   : 1.5 s\nMAIN: Compute Time   : 0.25 s\n")
    assert (result.metric, result.value) == ("compute time", 0.25)


@pytest.mark.parametrize(
    "sample", [HASHTABLE + BITCRACKER + CUDASIFT + QUICKSILVER + SOBEL, EASYWAVE_STDOUT + EASYWAVE_LOG]
)
def test_survives_mangling(sample):
    survives_mangling(sample)
