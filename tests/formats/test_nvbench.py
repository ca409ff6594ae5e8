import pytest

from benchsite.formats import FormatError
from tests.support.formats import results_of, runs_of, survives_mangling
from tests.support.suite_outputs import nvbench_file, nvbench_state, nvbench_summary

MEAN = nvbench_summary("nv/cold/time/gpu/mean", 0.004)
MEASURED = nvbench_state(
    nvbench_summary("nv/cold/sample_size", 500),
    MEAN,
    nvbench_summary("nv/cold/time/gpu/stdev/relative", 0.25),
    nvbench_summary("nv/cold/bw/global/bytes_per_second", 2e9),
    nvbench_summary("nv/batch/time/gpu/mean", 0.003),
    nvbench_summary("nv/cold/walltime", 2.5, hint="duration"),
)
OLD_SUMMARIES = {
    "Input Buffer Size: ": 8192,
    "Average GPU Time (Cold)": 0.004,
    "GPU Relative Standard Deviation (Cold)": 0.25,
    "Average Global Memory Throughput": 2e9,
    "Percent Peak Global Memory Throughput": 0.5,
    "Average GPU Time (Batch)": 0.003,
}
OLD_STATE = {
    "device": 0,
    "axis_values": {"T": {"type": "string", "value": "I32"}, "N": {"type": "int64", "value": "4096"}},
    "summaries": {name: {"value": {"type": "float64", "value": str(n)}} for name, n in OLD_SUMMARIES.items()},
}
OLD_FILE = {
    "devices": [{"id": 0, "name": "Hazel 80"}],
    "benchmarks": [{"name": "scan", "states": {"Device=0 T=I32 N=2^12": OLD_STATE}}],
}


def test_cold_and_batch_are_separate_metrics_and_axes_are_params():
    results = results_of(nvbench_file(MEASURED))
    assert [(result.metric, result.value, result.unit) for result in results] == [
        ("", 0.004, "s"),
        ("batch GPU time", 0.003, "s"),
        ("cold bandwidth", 2e9, "B/s"),
    ]
    assert (results[0].params, results[0].summary) == (
        {"T": "I32", "N": 4096},
        {"mean": 0.004, "stddev": 0.001},
    )


def test_files_from_before_version_1_give_the_same_results():
    assert results_of(OLD_FILE) == results_of(nvbench_file(MEASURED))


def test_the_median_is_preferred_and_too_few_samples_for_noise_do_no_harm():
    median = nvbench_summary("nv/cold/time/gpu/median", 0.0035)
    noise = nvbench_summary("nv/cold/time/gpu/stdev/relative", "inf")
    (result,) = results_of(nvbench_file(nvbench_state(MEAN, median, noise)))
    assert (result.status, result.value, result.summary) == ("ok", 0.0035, {"mean": 0.004})


def test_each_gpu_has_its_run_and_the_revision_is_no_commit():
    on_cpu = nvbench_state(nvbench_summary("nv/cpu_only/time/cpu/mean", 0.5), device=None)
    runs = runs_of(nvbench_file(MEASURED, nvbench_state(MEAN, device=1), on_cpu, devices=2 * ["Hazel 80"]))
    assert [run.device.id for run in runs] == ["Hazel 80", "Hazel 80-2", "unknown"]
    assert (runs[0].commit, runs[0].components) == (None, {"nvbench": "feed123"})


@pytest.mark.parametrize(
    ("reason", "status"), [("too large", "skipped"), ("Unexpected error: lost", "failed")]
)
def test_a_state_without_numbers_is_a_status_of_the_main_series(reason, status):
    (result,) = results_of(nvbench_file(nvbench_state(is_skipped=True, skip_reason=reason)))
    assert (result.status, result.message) == (status, reason)
    assert result.identity == results_of(nvbench_file(MEASURED))[0].identity


def test_a_benchmarks_own_summary_is_a_metric_if_its_direction_can_be_told():
    own = nvbench_summary("peak_memory", 4096, hint="bytes"), nvbench_summary("tiles", 12)
    _, memory = results_of(nvbench_file(nvbench_state(MEAN, *own)))
    assert (memory.metric, memory.unit, memory.better) == ("peak_memory", "B", "lower")


def test_a_time_that_is_no_number_is_named():
    with pytest.raises(FormatError, match="nv/cold/time/gpu/mean"):
        results_of(nvbench_file(nvbench_state(nvbench_summary("nv/cold/time/gpu/mean", "fast"))))


@pytest.mark.parametrize("sample", [nvbench_file(MEASURED), OLD_FILE])
def test_survives_mangling(sample):
    survives_mangling(sample)


def test_a_device_without_a_name_is_pointed_at():
    with pytest.raises(FormatError, match="`devices` lists one without a `name`: its keys are 'id'"):
        runs_of({"devices": [{"id": 0}], "benchmarks": []})
