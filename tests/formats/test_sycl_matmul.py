import pytest

from benchsite.formats import FormatError
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import SYCL_MATMUL


def test_both_times_are_read_with_the_configuration():
    (run,) = runs_of(SYCL_MATMUL)
    assert run.device.id == "Ginkgo Graphics"
    assert run.results[0].params == {"matrix_size": 256, "work_group_size": 16}
    assert [(result.metric, result.value, result.unit) for result in run.results] == [
        ("kernel execution time", 0.0036, "s"),
        ("compute duration", 0.25, "s"),
    ]


def test_the_configuration_may_come_before_the_device():
    device, _, configuration, *rest = SYCL_MATMUL.splitlines()
    swapped = "\n".join([configuration, device, *rest, ""])
    (run,) = runs_of(swapped + swapped.replace("256x256", "128x64"))
    assert [result.params["matrix_size"] for result in run.results] == [256, 256, "128x64", "128x64"]


def test_fail_fails_that_invocation_alone():
    failed, passed = runs_of(SYCL_MATMUL.replace("PASS", "FAIL") + SYCL_MATMUL)
    assert [(r.identity, r.status) for r in failed.results] == [
        (r.identity, "failed") for r in passed.results
    ]
    assert {result.status for result in passed.results} == {"ok"}


def test_another_programs_fail_is_not_the_samples():
    results = results_of(SYCL_MATMUL.replace("PASS", "$ go test\nFAIL"))
    assert {result.status for result in results} == {"ok"}


def test_variants_are_told_apart_by_the_name_above_them():
    (run,) = runs_of(f"mm_dpcpp_basic\n{SYCL_MATMUL}$ ./mm_dpcpp_localmem -n 256\n{SYCL_MATMUL}")
    assert {result.params["program"] for result in run.results} == {"basic", "localmem"}


def test_a_time_of_zero_is_suspect():
    assert results_of(SYCL_MATMUL.replace("0.0036", "0"))[0].status == "suspect"


def test_a_line_cut_short_is_reported():
    conversion = conversion_of(SYCL_MATMUL.partition("5 seconds")[0])
    assert len(conversion.runs[0].results) == 1
    assert conversion.warnings[0].startswith("line 5: ")


def test_a_crash_before_the_times_is_named():
    with pytest.raises(FormatError, match=r"line 1: .*printed no time"):
        results_of(SYCL_MATMUL.partition("Kernel")[0])


def test_survives_mangling():
    survives_mangling(SYCL_MATMUL)
