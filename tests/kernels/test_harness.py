"""What the harness does with users' declarations."""

import re

import numpy as np
import pytest

from benchsite_kernels import BenchmarkError, Metric, benchmark, grid, on_cpu, on_gpu
from benchsite_kernels.harness import catalogue, native
from benchsite_kernels.harness.arrays import compare
from benchsite_kernels.harness.sampling import Budget
from tests.support.needs import program
from tests.support.opencl import declare, run_briefly

TIME = Metric("time", "us")


def run_body(tmp_path, body):
    file = declare(tmp_path, f'@benchmark("Mine", TIME)\ndef mine(bench):\n    {body}\n')
    [result] = run_briefly(*catalogue.from_file(file))
    return result


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("bench.measure_loop(lambda n: [1.0] * n)", "never verified"),
        ("bench.expect(bench.random(1) * 0, [0])", "never measured"),
        ("bench.measure_loop(lambda n: [0.0] * n)", "impossible duration"),
        ("bench.measure_loop(lambda n: [1.0] * n, metric='speed')", "no metric named 'speed'"),
        ("bench.expect(bench.output(4), [0] * 4)", "wrong answer at [0]: nan instead of 0"),
        ("bench.build('scale.cl').bind('scale', 1.5, 2, items=1)", "numpy scalar"),
        ("bench.build('scale.cl').bind('scale', items=1)", "takes 2 arguments, not 0"),
        ("bench.build('absent.cl')", "absent.cl"),
        ("raise ValueError('x' * 10_000)", "ValueError: xxx"),
    ],
)
def test_a_mistake_in_a_declaration_is_a_failure_that_explains_it(tmp_path, body, complaint):
    result = run_body(tmp_path, body)
    assert (result.status, result.samples) == ("failed", [])
    assert complaint in result.message
    assert len(result.message) <= 4000


def test_a_failed_build_keeps_the_compilers_words(tmp_path):
    (tmp_path / "broken.cl").write_text("kernel void scale() { misspelt = 1; }")
    result = run_body(tmp_path, "scale(bench, file='broken.cl')")
    assert result.status == "failed"
    assert result.message.startswith("broken.cl did not build")
    assert "misspelt" in result.message
    assert "misspelt" in result.log


def test_one_timing_gives_every_metric_in_its_own_unit():
    @benchmark("Mine", Metric("time", "ms"), Metric("bandwidth", "GB/s"), Metric("rate", "MFLOP/s"))
    def mine(bench):
        bench.measure_loop(lambda count: [0.5] * count, work={"bandwidth": 4e9, "rate": 1e6})
        bench.expect(np.ones(1), [1])

    figures = [(result.number, result.better) for result in run_briefly(mine)]
    assert figures == [(500, "lower"), (8, "higher"), (2, "higher")]


@pytest.mark.parametrize("unit", ["bytes", "", "widgets"])
def test_a_unit_must_be_a_time_or_a_rate(unit):
    with pytest.raises(ValueError, match="neither a time"):
        Metric("size", unit)


def test_cases_follow_the_suite_and_the_kind_of_device():
    quick = on_cpu(grid(size=1, kind="ab")) + on_gpu(grid(size=2, kind="ab"))
    mine = benchmark("Mine", TIME, quick=quick, full=grid(kind="ab", size=[1, 3]))(lambda bench: None)
    assert mine.cases(full=False, cpu=False) == [{"size": 2, "kind": "ab"}]
    assert [case["size"] for case in mine.cases(full=True, cpu=True)] == [1, 3]


def test_a_comparison_names_the_first_wrong_element():
    actual, expected = np.ones((300, 400)), np.ones((300, 400))
    actual[250, 7] = 1.01
    compare(actual, expected, rtol=0.02, atol=0)
    with pytest.raises(BenchmarkError, match=r"at \[250, 7\]: 1.01 instead of 1.0"):
        compare(actual, expected, rtol=0.001, atol=0)
    with pytest.raises(BenchmarkError, match="120000 elements and its reference 1"):
        compare(actual, 1, rtol=0, atol=0)
    with pytest.raises(BenchmarkError):
        compare(np.array([np.nan]), [np.nan], rtol=1, atol=1)


class SimulatedOperation:
    def __init__(self, seconds, first):
        self.seconds, self.first, self.clock = seconds, first, 0.0

    def __call__(self, count):
        times = [self.seconds if self.clock else self.first] + [self.seconds] * (count - 1)
        self.clock += sum(times)
        return times


@pytest.mark.parametrize(("seconds", "count"), [(1e-5, 7), (0.018, 5), (0.1, 3), (2.0, 1)])
def test_sampling_fits_its_budget_and_leaves_out_the_first_run(seconds, count):
    operation = SimulatedOperation(seconds, first=9.0)
    assert Budget().sample(operation, now=lambda: operation.clock).tolist() == [seconds] * count


@pytest.fixture
def answer_in_c(tmp_path, monkeypatch):
    program("cc", "gcc")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "answer.c").write_text("int answer(void) { return 42; }")
    return tmp_path / "answer.c"


def test_c_is_compiled_once_for_each_text(answer_in_c, monkeypatch):
    assert native.load(answer_in_c).answer() == 42
    monkeypatch.setenv("CC", "false")
    assert native.load(answer_in_c).answer() == 42
    answer_in_c.write_text("int answer(void) { return 43; }")
    assert native.load(answer_in_c) is None


def test_c_is_used_even_if_it_cannot_be_cached(answer_in_c):
    answer_in_c.with_name("cache").write_text("a file where the folder should be")
    assert native.load(answer_in_c).answer() == 42


def test_the_example_in_the_manual_runs(tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "suite.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`bench/(blur\.\w+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(text)
    [result] = run_briefly(*catalogue.from_file(tmp_path / "blur.py"), size=1024)
    assert (result.benchmark, result.status, result.unit) == ("Blur", "ok", "ms")
