"""Each built-in benchmark passes on a real driver, and fails when its kernel is wrong."""

import ctypes
from dataclasses import replace

import pytest

from benchsite.runs import Result, decode, encode
from benchsite_kernels import api_overhead, matmul, memory, peak, reduction
from benchsite_kernels.harness import catalogue, layout, loops, native
from tests.support.needs import program
from tests.support.opencl import run_briefly

SUBMIT = {"queue": "out-of-order", "kernels": 10, "events": True, "profiling": True, "completion": False}
ROUTES = [("host", "device"), ("device", "host"), ("device", "device")]
PEAK = {"operation": "fma", "width": 16, "elements": 256, "steps": 2048}
SUM = {"type": "float32", "elements": 100_003}


def stream(operation, **others):
    # The size ends in the middle of a work-group's block.
    return {"operation": operation, "size": 200 * 2**10, "contents": "random", "memory": "device"} | others


SABOTAGE = {
    "submit": (api_overhead.submit_kernel, SUBMIT, "target[slot] =", "if (slot) target[slot] ="),
    "read": (memory.stream_memory, stream("read"), "digest ^= a[i]", "if (i != 77) digest ^= a[i]"),
    "write": (memory.stream_memory, stream("write"), "factors * i", "factors"),
    "scale": (memory.stream_memory, stream("scale"), "= factor * a[i]", "= a[i]"),
    "triad": (memory.stream_memory, stream("triad"), "if (i < count)", "if (i < count - 1)"),
    "vector sum": (memory.vector_sum, {"elements": 4096}, "a[i] + b[i]", "a[i] + a[i]"),
    "peak": (peak.peak, PEAK, "step < steps;", "step < steps - 64;"),
    "matmul": (matmul.naive_matmul, {"size": 32, "group": 8}, "b[k * n + column]", "b[column * n + k]"),
    "reduction": (reduction.sum_reduction, SUM, "sum += values[i]", "if (i != 100002) sum += values[i]"),
}


def assert_measured(results):
    assert [(result.status, result.message) for result in results] == [("ok", "")] * len(results)
    assert all(min(result.samples) > 0 for result in results)


@pytest.mark.parametrize("name", SABOTAGE)
def test_a_kernel_passes_until_it_is_made_wrong(name, tmp_path):
    declaration, params, right, wrong = SABOTAGE[name]
    assert_measured(run_briefly(declaration, **params))

    for source in declaration.directory.glob("*.cl"):
        (tmp_path / source.name).write_text(source.read_text().replace(right, wrong))
    for result in run_briefly(replace(declaration, directory=tmp_path), **params):
        assert (result.status, result.samples) == ("failed", [])
        assert result.message.startswith("wrong answer at [")


@pytest.mark.parametrize(
    ("declaration", "params"),
    [
        (memory.stream_memory, stream("triad", contents="zeros", memory="host")),
        (peak.peak, PEAK | {"operation": "mad", "width": 1}),
        (reduction.sum_reduction, {"type": "int32", "elements": 1}),
        (reduction.sum_reduction, SUM | {"type": "float64"}),
    ],
)
def test_cases_of_the_full_suite_pass(declaration, params):
    assert_measured(run_briefly(declaration, **params))


def test_the_layout_for_gpus_gives_right_answers_too(monkeypatch):
    for family in (memory, reduction):
        monkeypatch.setattr(family, "streaming", lambda bench, gpu_steps=1: layout.Layout(4, 64, gpu_steps))
    assert_measured(run_briefly(memory.stream_memory, **stream("read")))
    assert_measured(run_briefly(reduction.sum_reduction, **SUM))


@pytest.fixture(params=["c", "python"])
def loop(request, monkeypatch, tmp_path):
    if request.param == "c":
        program("cc", "gcc")
    else:
        monkeypatch.setenv("CC", str(tmp_path / "no-such-compiler"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    loops.compiled.cache_clear()
    yield request.param
    loops.compiled.cache_clear()


def test_overhead_loops_work_in_either_language_and_say_which(loop):
    results = run_briefly(api_overhead.submit_kernel, **SUBMIT)
    results += run_briefly(api_overhead.submit_kernel, **SUBMIT | {"completion": True, "events": False})
    for source, destination in ROUTES:
        route = {"source": source, "destination": destination, "size": 1024}
        results += run_briefly(api_overhead.queue_memcpy, **route)
        results += run_briefly(api_overhead.queue_in_order_memcpy, **route, copies=100)
    assert_measured(results)
    assert {result.params["loop"] for result in results} == {loop}


@pytest.mark.parametrize("loop", ["c"], indirect=True)
@pytest.mark.parametrize(("source", "destination"), ROUTES)
@pytest.mark.parametrize(("status", "complaint"), [(0, "wrong answer"), (-5, "OpenCL error -5")])
def test_a_driver_that_does_not_copy_fails(loop, source, destination, status, complaint, monkeypatch):
    idle = ctypes.CFUNCTYPE(ctypes.c_int32)(lambda: status)
    driver = {name: idle if "Buffer" in name else native.opencl()[name] for name in loops._ENTRY_POINTS}
    monkeypatch.setattr(native, "opencl", lambda: driver)
    [result] = run_briefly(api_overhead.queue_memcpy, source=source, destination=destination, size=1024)
    assert result.status == "failed"
    assert complaint in result.message


def test_a_case_too_large_for_the_device_is_skipped():
    [result] = run_briefly(memory.stream_memory, **stream("triad", size=2**50))
    assert (result.status, result.number) == ("skipped", None)
    assert "the device allows" in result.message


def series(*, full, cpu):
    return [
        decode(encode(blank), Result)
        for declaration in catalogue.built_in()
        for params in declaration.cases(full=full, cpu=cpu)
        for blank in declaration.blank_results(params)
    ]


@pytest.mark.parametrize("cpu", [True, False])
def test_the_full_suite_adds_to_the_series_of_the_quick_one(cpu):
    quick, full = series(full=False, cpu=cpu), series(full=True, cpu=cpu)
    assert {result.identity for result in quick} < {result.identity for result in full}
    assert len({result.identity for result in full}) == len(full)
    assert {result.version for result in full} == {"1"}
    assert {(result.unit, result.better) for result in full} == {
        ("us", "lower"),
        ("ms", "lower"),
        ("GB/s", "higher"),
        ("GFLOP/s", "higher"),
    }


def test_released_series_keep_their_names():
    """A param that is added or renamed would cut every lab's history in two."""
    assert {
        (each.benchmark, each.metric, " ".join(sorted(each.params))) for each in series(full=True, cpu=False)
    } >= {
        ("SubmitKernel", "time", "completion events kernels loop profiling queue"),
        ("QueueMemcpy", "time", "destination loop size source"),
        ("QueueInOrderMemcpy", "time", "copies destination loop size source"),
        ("StreamMemory", "bandwidth", "contents memory operation size"),
        ("VectorSum", "bandwidth", "elements"),
        ("Peak", "throughput", "elements operation steps type width"),
        ("MatMul", "kernel time", "algorithm group size type"),
        ("MatMul", "total time", "algorithm group size type"),
        ("Reduction", "bandwidth", "elements memory operation start type variables"),
    }
