import json

import pytest

from benchsite.formats import Hints
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import nvbench_file, nvbench_state, nvbench_summary

LOG = """\
# Devices

## [0] `Hazel 80`

# Log

Run:  [1/3] scan [Device=0 T=I32 N=2^12]
Pass: Cold: 4.000000ms GPU, 4.500000ms CPU, 0.50s total GPU, 0.60s total wall, 500x
Pass: Batch: 0.003000ms GPU, 0.50s total GPU, 0.50s total wall, 900x
"""
TABLE = """\
# Benchmark Results

## scan

### [0] Hazel 80

| T | N | Items | Reads | Samples | CPU Time | Noise | GPU Time | Noise | GlobalMem BW | BWUtil | Batch GPU |
|---|---|---|---|---|---|---|---|---|---|---|---|
| I32 | 2^12 = 4096 | 8192 | 8.000 KiB | 500x | 4.500 ms | 0.00% | 4.000 ms | 25.00% | \
2.000 GB/s | 50.00% | 3.000 us |
"""
CSV = """\
Benchmark,Device,Device Name,T,N (pow2),N,Skipped,Items,Reads (bytes),Samples,CPU Time (sec),Noise,\
GPU Time (sec),Noise,GlobalMem BW (bytes/sec),BWUtil,Batch GPU (sec)
scan,0,Hazel 80,I32,2^12,4096,No,8192,8192,500,0.0045,0,0.004,0.25,2000000000,0.5,3e-06
"""
SUMMARIES = {
    "cold/time/gpu/mean": 0.004,
    "cold/time/gpu/stdev/relative": 0.25,
    "cold/time/cpu/mean": 0.0045,
    "cold/time/cpu/stdev/relative": 0,
    "cold/bw/global/bytes_per_second": 2e9,
    "batch/time/gpu/mean": 3e-6,
}
JSON = nvbench_file(nvbench_state(*(nvbench_summary(f"nv/{tag}", n) for tag, n in SUMMARIES.items())))
SEVERAL = """\
Benchmark,Device,Device Name,T,Skipped,Samples,GPU Time (sec),Rows,Mode,Reads (bytes),occupancy
scan,0,Hazel 80,I32,No,500,0.004,,,,
scan,1,Hazel 80,I32,Yes,,,,,,
sort,0,Hazel 80,,No,500,0.002,100,stable,800,0.75
"""


@pytest.mark.parametrize("content", [LOG + TABLE, CSV], ids=["Markdown", "CSV"])
def test_tables_give_the_results_of_the_json(content):
    (run,) = runs_of(content)
    assert (run.device.id, run.driver.name) == ("Hazel 80", "CUDA")
    assert run.results == results_of(JSON)


@pytest.mark.parametrize("content", [LOG + TABLE, CSV, json.dumps(JSON)], ids=["Markdown", "CSV", "JSON"])
def test_an_amd_card_is_not_said_to_run_cuda(content):
    (run,) = runs_of(content.replace("Hazel 80", "AMD Instinct MI300X"))
    assert (run.device.id, run.driver.name) == ("AMD Instinct MI300X", "HIP")


def test_without_the_log_a_count_may_be_taken_for_an_axis():
    conversion = conversion_of(TABLE)
    assert conversion.runs[0].results[0].params == {"T": "I32", "N": 4096, "Items": 8192}
    assert "'Items' is taken for an axis" in conversion.warnings[0]


def test_the_log_names_the_states_that_the_table_lacks():
    more = """\
Run:  [2/3] scan [Device=0 T=unsigned long N=2^13]
Skip: too large
Run:  [3/3] scan [Device=0 T=I32 N=2^14]
Fail: Unexpected error: out of memory
"""
    assert [(one.status, one.params) for one in results_of(LOG + more + TABLE)[-2:]] == [
        ("skipped", {"T": "unsigned long", "N": 8192}),
        ("failed", {"T": "I32", "N": 16384}),
    ]


def test_after_a_crash_the_times_come_from_the_log():
    conversion = conversion_of(LOG + "Run:  [2/3] scan [Device=0 T=I32 N=2^13]\nSegmentation fault\n")
    expected = [(one.identity, one.value) for one in results_of(JSON)[:3]]
    assert [(one.identity, one.value) for one in conversion.runs[0].results] == expected
    assert conversion.warnings == ["line 10: this state of NVBench's 'scan' has no result"]


def test_a_benchmark_on_the_cpu_alone_has_its_time_as_its_main_result():
    (result,) = results_of("## parse\n\n| Samples | CPU Time | Noise |\n|--|--|--|\n| 9x | 2.000 s | 1.00% |")
    assert (result.metric, result.value) == ("", 2)


def test_the_axes_of_a_later_benchmark_follow_the_first_ones_results():
    first, second = runs_of(SEVERAL)
    assert [result.label for result in first.results] == ["scan T=I32", "sort Mode=stable Rows=100"]
    assert (second.device.id, second.results[0].status) == ("Hazel 80-2", "skipped")


def test_a_row_of_totals_is_no_state():
    conversion = conversion_of(SEVERAL + "Total,,,,,1000,0.006,,,,\n")
    assert conversion.runs[0].results == runs_of(SEVERAL)[0].results
    assert conversion.warnings == ["line 5: this row is no state of NVBench, and is left out"]


def test_a_summary_becomes_a_series_once_it_has_a_direction():
    result = runs_of(SEVERAL, hints=Hints(counters={"occupancy": "higher"}))[0].results[-1]
    assert (result.metric, result.value, result.better) == ("occupancy", 0.75, "higher")


@pytest.mark.parametrize("sample", [LOG + TABLE, CSV, SEVERAL], ids=["Markdown", "CSV", "several"])
def test_survives_mangling(sample):
    survives_mangling(sample)
