import pytest

from benchsite.formats import FormatError, Hints
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import COMPUTE_BENCHMARKS

HEADER = "TestCase,Mean,Median,StdDev,Min,Max,Type\n"
ROW = "Launch(api=l0 Ioq=1),8.000,7.250,25.00%,6.500,1040.125,[CPU],[us]\n"
ASSERTION = "FAILED assertion ASSERT_OK(submit())\n\tvalue: 7 (LOST)\n\tLocation: launch.cpp:12\n"
TABLE = """\
TestCase                    Mean   Median   StdDev     Min     Max   Type   Label [unit]
Split(api=ocl parts=2)    20.500   20.000   10.00%  18.000  25.000  [GPU]   Half (Gpu) [GB/s]
                          41.000   40.000    5.00%  38.000  44.000  [GPU]  Total (Gpu) [GB/s]
     Wait(api=ocl)         3.000    2.500   50.00%   2.000   9.000  [CPU]               [us]
Wait(api=ocl n=1)                       NO_SUPPORT (API)
"""


def test_the_value_is_the_median_and_the_deviation_becomes_absolute():
    launch, fill = results_of(COMPUTE_BENCHMARKS)
    assert (launch.benchmark, launch.value, launch.unit, launch.better) == ("Launch", 7.25, "us", "lower")
    assert launch.summary == {"mean": 8, "stddev": 2, "min": 6.5, "max": 1040.125}
    assert launch.params == {"api": "l0", "Ioq": 1, "size": "4KB", "mask": "0011"}
    assert (fill.better, fill.flags) == ("higher", ["GPU clock"])


@pytest.mark.parametrize(
    ("banner", "api", "driver"),
    [
        ("LevelZero driver version: 1.6\n\tDevice: Aster 90\n", "l0", "Level Zero"),
        ("OpenCL Platform: Elm CL\n\tDevice: Aster 90\n\t\tdriverVersion: 1.6\n", "ocl", "Elm CL"),
        ("Using SYCL backend: OpenCL\nDriver version: 1.6\n\tDevice: Aster 90\n", "sycl", "SYCL over OpenCL"),
    ],
)
def test_the_banner_names_device_driver_and_revision(banner, api, driver):
    (run,) = runs_of(f"{banner}\nBenchmark version: 5c1d\n{HEADER}{ROW.replace('l0', api)}")
    assert (run.device.id, run.driver.name, run.driver.version) == ("Aster 90", driver, "1.6")
    assert run.results[0].version == "5c1d"


def test_each_api_of_one_executable_takes_its_own_banner():
    banners = "OpenCL Platform: Elm CL\n\tDevice: A\n\nLevelZero driver version: 1.6\n\tDevice: B\n"
    runs = runs_of(banners + HEADER + ROW + ROW.replace("l0", "ocl"))
    assert [(run.results[0].params["api"], run.device.id) for run in runs] == [("l0", "B"), ("ocl", "A")]


def test_a_banner_does_not_reach_a_later_invocation_without_one():
    _, later = runs_of(COMPUTE_BENCHMARKS + HEADER + ROW)
    assert (later.device.id, later.results[0].version) == ("unknown", "")


def test_appended_invocations_make_one_run_until_a_test_comes_again():
    text = HEADER + ROW + HEADER + ROW.replace("Ioq=1", "Ioq=0") + HEADER + ROW.replace("7.250", "7.500")
    assert [[result.value for result in run.results] for run in runs_of(text)] == [[7.25, 7.25], [7.5]]


def test_labels_become_metrics_and_time_stays_the_same_series():
    counted = ROW.replace("[us]", "hw instructions [count]") + ROW.replace("[us]", "time [us]")
    instructions, time = results_of(counted)
    assert (instructions.metric, instructions.unit, instructions.better) == (
        "hw instructions",
        "count",
        "lower",
    )
    assert time.identity == results_of(ROW)[0].identity


def test_the_clock_enters_the_metric_only_to_part_two_rows():
    assert [result.metric for result in results_of(ROW + ROW.replace("CPU", "GPU"))] == ["", "GPU clock"]


def test_a_table_row_without_a_name_belongs_to_the_row_above():
    assert [(r.benchmark, r.metric, r.value, r.status) for r in results_of(TABLE)] == [
        ("Split", "Half (Gpu)", 20, "ok"),
        ("Split", "Total (Gpu)", 40, "ok"),
        ("Wait", "", 2.5, "ok"),
        ("Wait", "", None, "skipped"),
    ]


def test_a_nameless_row_is_not_given_to_the_test_before_a_broken_one():
    conversion = conversion_of(ROW + TABLE.replace("20.000", "2O.000"))
    assert [result.benchmark for result in conversion.runs[0].results] == ["Launch", "Wait", "Wait"]
    assert [warning[:6] for warning in conversion.warnings] == ["line 3", "line 4"]


@pytest.mark.parametrize("line_end", ["\r", "\n"])
def test_progress_lines_are_not_rows(line_end):
    conversion = conversion_of(f"Launch(api=l0 Ioq=1)      {line_end}{ROW}")
    assert (len(conversion.runs[0].results), conversion.warnings) == (1, [])


def test_a_test_that_began_and_never_ended_is_reported():
    assert conversion_of(f"{ROW}Fill(api=l0)   \r").warnings == [
        "line 2: the test 'Fill' began, but printed no result"
    ]


@pytest.mark.parametrize("layout", ["{0},{1},{1},{1},{1},{1},{1}", "{0}           {1}"])
@pytest.mark.parametrize(
    ("status", "tokens"),
    [
        ("failed", ["ERROR", "VERIF_FAIL", "KERNEL_BUILD_ERROR", "MISSING_KERNEL", "SOME_NEW_FAULT"]),
        ("skipped", ["NO_SUPPORT", "NO_SUPPORT (API)", "NO_IMPLEMENT", "SKIPPED", "FILTERED_OUT", "NOOP"]),
        ("skipped", ["INVALID_ARGS"]),
    ],
)
def test_a_token_is_a_status_of_the_same_series(layout, status, tokens):
    for token in tokens:
        (result,) = results_of(layout.format("Launch(api=l0 Ioq=1)", token))
        assert (result.status, result.message, result.number) == (status, token, None)
        assert result.identity == results_of(ROW)[0].identity


def test_an_assertion_explains_only_the_row_that_follows_it():
    first, second = results_of(f"{HEADER}\n{ASSERTION}Launch(api=l0),ERROR\nFill(api=l0),ERROR\n")
    assert "submit()" in first.message
    assert "7 (LOST)" in first.message
    assert second.message == "ERROR"


def test_assertions_listed_after_a_whole_suite_go_to_their_tests():
    rows = "Launch(api=l0)   ERROR\nFill(api=l0)   ERROR\n"
    launch, fill = results_of(f"{rows}\n[  FAILED  ] FillTest/FillTest.Test/3\n{ASSERTION}")
    assert launch.message == "ERROR"
    assert "7 (LOST)" in fill.message


@pytest.mark.parametrize(
    "row",
    [
        "Wrap(api=l0),90000004.000,90000003.000,100.00%,-7.000,180000015.000,[GPU],[us]",
        "Wrap(api=l0)  inf  12.000  inf  11.000  inf  [GPU]  [GB/s]",
        "Wrap(api=l0)  0.000  0.000  -nan%  0.000  0.000  [GPU]  [GB/s]",
        "Wrap(api=l0)9000000000004.0009000000000003.000  100.00%  -7.00018000000000015.000  [GPU]  [us]",
    ],
)
def test_an_impossible_number_is_suspect_and_other_rows_import(row):
    assert [result.status for result in results_of(f"{row}\n{ROW}")] == ["suspect", "ok"]


def test_a_row_cut_anywhere_is_reported_and_never_read():
    for length in range(len("Launch(api=l"), len(ROW) - 1):
        conversion = conversion_of(COMPUTE_BENCHMARKS + ROW[:length])
        assert len(conversion.runs[0].results) == 2
        assert conversion.warnings[0].startswith("line 9: ")


def test_names_printed_as_command_lines_are_the_same_series():
    row = ROW.replace("Launch(api=l0 Ioq=1)", "--test=Launch --api=l0 --Ioq=1")
    assert results_of(row) == results_of(ROW)


@pytest.mark.parametrize(
    "saved",
    [
        '"Launch(api=l0 Ioq=1)","8","7.25","25.00%","6.5","1,040.125","[CPU]","[us]",,',
        "Launch(api=l0 Ioq=1);8,000;7,250;25,00%;6,500;1.040,125;[CPU];[us]",
        "Launch(api=l0 Ioq=1)\t8\t7.25\t0.25\t6.5\t1040.125\t[CPU]\t[us]",
    ],
)
def test_a_row_saved_by_a_spreadsheet_reads_the_same(saved):
    assert results_of(saved) == results_of(ROW)


def test_a_comma_that_could_be_either_mark_is_asked_about():
    row = "Launch(api=l0);8;7,250;25%;6;9;[CPU];[us]"
    with pytest.raises(FormatError, match=r"line 1: .*'7,250'.*--decimal-mark"):
        results_of(row)
    assert results_of(row, hints=Hints(decimal_mark=","))[0].value == 7.25


def test_a_percentage_left_as_text_does_not_turn_decimal_commas_into_thousands():
    saved = "Fill(api=l0);410,500;412,750;1.00%;390,000;420,000;[GPU];[GB/s]\n"
    with pytest.raises(FormatError, match="--decimal-mark"):
        results_of(saved)
    telling = "Launch(api=l0);8,000;7,250;25.00%;6,500;1.040,125;[CPU];[us]\n"
    assert [result.value for result in results_of(saved + telling)] == [412.75, 7.25]


def test_reordered_columns_are_refused():
    with pytest.raises(FormatError, match=r"line 1: .*order"):
        results_of(HEADER.replace("Mean,Median", "Median,Mean") + ROW)


@pytest.mark.parametrize("sample", [COMPUTE_BENCHMARKS, ASSERTION + TABLE])
def test_survives_mangling(sample):
    survives_mangling(sample)
