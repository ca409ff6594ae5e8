import pytest

from benchsite.formats import FormatError
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import BABELSTREAM

HEADINGS, _, ROWS = BABELSTREAM.partition("Function")
TABLE = f"Function{ROWS}"
DEVICE = "Using CUDA device Dogwood 16GB\nDriver: 12040\n"
HEADER = "function,num_times,n_elements,sizeof,max_mbytes_per_sec,min_runtime,max_runtime,avg_runtime\n"
ROW = "Copy,100,33554432,8,429496.73,0.00125,0.0025,0.002\n"
PHASES = "phase,n_elements,sizeof,max_mbytes_per_sec,runtime\nInit,33554432,8,11504.4,0.07\n"


def statuses(text):
    return [[result.status for result in run.results] for run in runs_of(text)]


def test_the_text_gives_the_best_bandwidth_of_each_kernel():
    (run,) = runs_of(BABELSTREAM)
    copy, triad, _ = run.results
    assert (run.device.id, run.driver.name, run.driver.version) == ("Dogwood 16GB", "CUDA", "12040")
    assert copy.params == {
        "function": "Copy",
        "implementation": "CUDA",
        "precision": "double",
        "elements": 2**25,
    }
    assert (copy.value, copy.unit, copy.version, triad.value) == (429496.73, "MB/s", "5.0", 1100000.5)
    assert copy.summary == {"max": 429496.73, "mean": 268435.456, "min": 214748.365}


def test_text_and_csv_are_one_series():
    (run,) = runs_of(DEVICE + PHASES + HEADER + ROW)
    assert run.device.id == "Dogwood 16GB"
    assert [result.identity for result in run.results] == [results_of(BABELSTREAM)[0].identity]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (BABELSTREAM.replace("MBytes/sec", "MiBytes/sec"), "MiB/s"),
        (BABELSTREAM.replace("MBytes/sec", "GB/s"), "GB/s"),
        (HEADER.replace("mbytes", "mibytes") + ROW, "MiB/s"),
        (HEADER.replace("mbytes", "MB") + ROW, "MB/s"),
    ],
)
def test_the_unit_comes_from_the_header(text, unit):
    assert results_of(text)[0].unit == unit


def test_gpu_stream_counts_its_array_in_mebibytes_and_its_geomean_is_no_kernel():
    old = BABELSTREAM.replace("BabelStream", "GPU-STREAM").replace("5.0", "1.0").replace("268.4", "200.0")
    results = results_of(old + "GEOMEAN     500000.000\n")
    assert [result.params["elements"] for result in results] == 3 * [200 * 2**17]


def test_a_wrong_sum_fails_dot_and_a_wrong_array_fails_all():
    assert statuses(f"{HEADINGS}Validation failed on sum. Error 1e-06\n{TABLE}") == [["ok", "ok", "failed"]]
    assert statuses(f"{HEADINGS}Validation failed on b[]. Average error 2\n{TABLE}") == [3 * ["failed"]]


def test_a_complaint_after_the_table_stays_with_its_invocation():
    text = f"{BABELSTREAM}Validation failed on a[]. Average error 2\n{BABELSTREAM}"
    assert statuses(text) == [3 * ["failed"], 3 * ["ok"]]


def test_a_validation_that_ends_the_program_fails_the_same_series():
    failed = results_of(f"{HEADINGS}FAILED validation of a[0]: 1 (is) != 2 (should)\n")
    assert {result.status for result in failed} == {"failed"}
    assert failed[0].identity == results_of(BABELSTREAM)[0].identity


def test_a_sweep_is_one_run_and_a_complaint_is_about_the_rows_after_it():
    sizes = [ROW.replace("33554432", size) for size in ("1024", "2048", "4096")]
    sizes[1] = f"Validation failed on c[]. Average error 2\n{sizes[1]}"
    assert statuses(HEADER + "".join(sizes)) == [["ok", "failed", "ok"]]


def test_a_column_that_a_script_added_is_a_param():
    (result,) = results_of(f"threads,run,{HEADER}8,1,{ROW}")
    assert result.params["threads"] == 8
    assert "run" not in result.params


def test_runtimes_rounded_away_leave_the_bandwidth():
    (result,) = results_of(HEADER + "Copy,100,1024,4,5000.5,0.000,0.001,0.000\n")
    assert (result.status, result.value, result.summary) == ("ok", 5000.5, {})


def test_triad_only_is_a_metric_of_its_own():
    text = f"{HEADINGS}{TABLE.splitlines()[0]}\n-----\nRuntime (seconds): 0.5\nBandwidth (GB/s):  161.061\n"
    second_header = "function,num_times,n_elements,sizeof,gbytes_per_sec,runtime\n"
    csv = f"{DEVICE}{HEADER}{second_header}Triad,9,33554432,8,161,1\n"
    (result,) = results_of(text)
    assert (result.metric, result.value, result.unit) == ("sustained", 161.061, "GB/s")
    assert results_of(csv)[0].identity == result.identity


def test_a_device_does_not_reach_the_next_invocation():
    on_cpu = BABELSTREAM.replace(DEVICE, "").replace("CUDA", "OpenMP")
    assert [run.device.id for run in runs_of(BABELSTREAM + on_cpu)] == ["Dogwood 16GB", "unknown"]
    assert [run.device.id for run in runs_of(BABELSTREAM + HEADER + ROW)] == ["Dogwood 16GB", "unknown"]


@pytest.mark.parametrize(
    "saved",
    [
        (HEADER + ROW).replace(",", ";").replace(".", ","),
        (HEADER + ROW).replace(",", "\t"),
        HEADER + '"Copy","100","33,554,432","8","429,496.73","0.00125","0.0025","0.002",,\n',
    ],
)
def test_a_csv_saved_by_a_spreadsheet_reads_the_same(saved):
    assert results_of(saved) == results_of(HEADER + ROW)


def test_unquoted_decimal_commas_are_refused():
    with pytest.raises(FormatError, match=r"line 2: .*12 cells"):
        results_of(HEADER + ROW.replace(".", ","))


def test_a_row_cut_short_is_reported():
    conversion = conversion_of(BABELSTREAM.partition("000.000")[0])
    assert len(conversion.runs[0].results) == 2
    assert conversion.warnings[0].startswith("line 14: ")


@pytest.mark.parametrize("sample", [BABELSTREAM, DEVICE + HEADER + ROW])
def test_survives_mangling(sample):
    survives_mangling(sample)
