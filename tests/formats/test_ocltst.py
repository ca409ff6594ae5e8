import pytest

from benchsite.formats import FormatError
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import OCLTST, OCLTST_ROW


def identities(text):
    return [result.identity for result in results_of(text)]


def test_a_line_gives_microseconds_and_two_rates():
    (run,) = runs_of(OCLTST)
    assert (run.device.id, run.driver.version) == ("Cedar XT", "3600.0 (HSA1.1,LC)")
    assert run.results[0].params == {"kernel": "MatMul", "work": 4, "buffer_bytes": 576, "path": "Device"}
    assert [(result.metric, result.value, result.unit) for result in run.results] == [
        ("", 21.5, "us"),
        ("bandwidth", 0.025, "GiB/s"),
        ("compute", 0.04, "GFLOP/s"),
    ]


def test_a_wide_value_needs_no_padding():
    assert (
        results_of(OCLTST_ROW.replace("        576", "12345678900"))[0].params["buffer_bytes"] == 12345678900
    )


def test_the_numbers_of_a_failed_line_are_dropped():
    failed = OCLTST_ROW.replace("PASSED", "FAILED").replace("21.500", "21.500 wrong sum")
    assert {(r.status, r.number, r.message) for r in results_of(failed)} == {("failed", None, "wrong sum")}
    assert identities(failed) == identities(OCLTST_ROW)


def test_a_failure_without_a_description_is_named_from_its_number():
    failed = "OCLPerfKernelThroughput[ 27]     FAILED: GPU[0] T[0] [ 27],      0.000 no buffer\n"
    assert identities(failed) == identities(OCLTST_ROW)


def test_a_buffer_too_large_is_skipped_though_it_says_passed():
    too_big = OCLTST_ROW.replace("Kernel:", "REQUESTED DATA SIZE EXCEEDS GLOBAL MEMORY !!!\nKernel:")
    results = results_of(too_big.replace("21.500", "0.000") + OCLTST_ROW.replace("Device", "Host"))
    assert [result.status for result in results] == 3 * ["skipped"] + 3 * ["ok"]


def test_a_time_without_a_verdict_is_suspect():
    (result,) = results_of("OCLPerfKernelThroughput[ 27]        21.500\n")
    assert (result.status, result.identity) == ("suspect", identities(OCLTST_ROW)[0])


def test_other_tests_are_left_alone_and_a_crash_is_reported():
    other = "OCLPerfOther[  1]     FAILED: GPU[0] T[0] [  1],      3.000\n"
    conversion = conversion_of(f"{OCLTST_ROW}OCLPerfKernelThroughput[ 28]\n{other}")
    assert [result.status for result in conversion.runs[0].results] == 3 * ["ok"]
    assert conversion.warnings[0].startswith("line 2: ")


def test_a_line_cut_short_is_not_read():
    with pytest.raises(FormatError, match="line 1: "):
        results_of(OCLTST_ROW.removesuffix("00\n"))


def test_a_banner_ends_with_its_invocation():
    runs = runs_of(OCLTST + OCLTST_ROW.replace("GPU[0]", "GPU[1]"))
    assert [run.device.id for run in runs] == ["Cedar XT", "gpu1"]


def test_survives_mangling():
    survives_mangling(OCLTST)
