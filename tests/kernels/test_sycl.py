"""The SYCL program where a compiler is installed, and the collector's side with a stand-in for one."""

import json
import os
import shutil
import sys

import pytest

from benchsite.runs import RunDocument, decode, encode
from benchsite_collector import host
from benchsite_collector.assignment import Assignment
from benchsite_collector.backends.sycl import compiler
from benchsite_collector.backends.sycl.backend import BENCHMARKS, SyclBackend
from benchsite_collector.backends.sycl.compiler import compilers
from benchsite_collector.config import Config, Variant
from benchsite_collector.labels import case_label
from benchsite_collector.measuring import backend_runs
from benchsite_collector.source.revision import Revision
from benchsite_collector.terminal import Terminal
from benchsite_kernels.harness import catalogue

# One script is both: as the compiler it copies itself to the output.
STAND_IN = """
import json, os, shutil, sys, time

script, words = json.loads(os.environ["SCRIPT"]), sys.argv[1:]

def blank(name):
    params = {"size": 1} | script.get("params", {})
    return {"benchmark": name, "params": params, "metric": "time", "unit": "us", "status": "skipped"}

if words == ["--version"]:
    print("A compiler, no warranty\\n  version", script.get("version", "1.0"))
elif "-o" in words:
    if script.get("broken"):
        sys.exit("main.cpp:1: error: no sycl.hpp\\n1 error generated.")
    shutil.copy(sys.argv[0], words[words.index("-o") + 1])
elif words[0] in script.get("refused", []):
    sys.exit("no runtime")
elif words == ["devices"]:
    print(json.dumps(script["devices"]))
elif words[0] == "cases":
    print(json.dumps([blank(name) for name in script.get("cases", ["MatMul"])]))
else:
    name = words[2].split()[0]
    if name == "Crash":
        print("bad access", file=sys.stderr, flush=True)
        os.kill(os.getpid(), 9)
    if name == "Hang":
        time.sleep(600)
    if name != "Silent":
        outcome = {"status": "ok", "samples": [int(words[1]) + 1], "log": os.environ["LD_LIBRARY_PATH"]}
        print("[driver] hello", json.dumps(blank(name) | outcome), "{goodbye}", sep="\\n")
"""
CPU = {
    "name": "cpu-avx512",
    "vendor": "Acme",
    "vendor_id": 0x10DE,
    "is_cpu": True,
    "platform": "Acme CL",
    "platform_index": 0,
    "driver_version": "7.1",
    "compute_units": 2,
    "memory_bytes": 2**30,
    "backend": "opencl",
}
GPU = CPU | {"name": "Acme  G1", "is_cpu": False}
SABOTAGE = {
    "to[slot] = from[slot]": "to[slot] = from[0]",
    "source.get(), size);": "source.get(), size - 1);",
    "a[i] + factor * b[i]": "b[i] + factor * a[i]",
    "int k = 0; k < n": "int k = 1; k < n",
    "total.combine(values[i])": "total.combine(values[i] + 1001)",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for variable in ("XDG_CACHE_HOME", "BENCHSITE_LOCK_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    return tmp_path / "XDG_CACHE_HOME"


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "SOURCES", shutil.copytree(compiler.SOURCES, tmp_path / "sources"))
    return compiler.SOURCES


@pytest.fixture
def stand_in(tmp_path):
    (tmp_path / "bin").mkdir()

    def run(*filters, names=("icpx",), devices=(CPU,), time_limit=60, processes=1, **script):
        for name in names:
            (tmp_path / "bin" / name).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
            (tmp_path / "bin" / name).chmod(0o755)
        script["devices"] = [device | {"index": index} for index, device in enumerate(devices)]
        env = {"PATH": "bin", "LD_LIBRARY_PATH": "mine", "SCRIPT": json.dumps(script)}
        return measure(tmp_path, filters, env, time_limit, processes)

    return run


def measure(directory, filters=(), env=None, time_limit=600, processes=1):
    variant = Variant(name="", env=env or {})
    config = Config(suite="full", time_limit=time_limit, processes=processes, variant=[variant])
    assignment = Assignment(config, list(filters), "trend", Revision(directory))
    runs = backend_runs([SyclBackend(assignment, Terminal())])
    return [decode(encode(run), RunDocument) for run in runs]


def test_without_a_compiler_nothing_is_measured_or_said(stand_in, capsys):
    assert stand_in(names=[]) == []
    assert tuple(capsys.readouterr()) == ("", "")


def test_each_compiler_gives_a_run_that_names_its_stack(stand_in, tmp_path):
    dpcpp, adaptive = stand_in(names=["icpx", "acpp"])
    assert (dpcpp.driver.name, adaptive.driver.name) == ("DPC++ over OpenCL", "AdaptiveCpp over OpenCL")
    assert (dpcpp.device.id, dpcpp.device.model) == ("cpu", host.cpu_model())
    assert (dpcpp.driver.version, dpcpp.components) == ("7.1", {"sycl_compiler": "version 1.0"})
    (result,) = dpcpp.results
    assert (result.samples, result.better, result.log) == ([1], "lower", f"mine:{tmp_path / 'lib'}")
    assert [path.name for path in compilers({"PATH": str(tmp_path / "bin")})] == ["icpx", "acpp"]


def test_cases_are_repeated_and_watched_as_under_opencl(stand_in):
    (once,), (repeated,) = stand_in(), stand_in(processes=5)
    assert (once.results[0].flags, repeated.results[0].flags) == (["unrepeated"], [])
    assert (repeated.results[0].summary, "load_max" in repeated.telemetry) == ({"processes": 2}, True)


def test_devices_have_the_ids_of_the_opencl_path_and_no_two_runs_collide(stand_in, capsys):
    other = CPU | {"platform": "Other CL", "platform_index": 1}
    runs = stand_in(
        devices=[
            CPU,
            other,
            other | {"platform_index": 2, "driver_version": "6.0"},
            GPU | {"backend": "ext_oneapi_cuda", "pci_address": "00000000:3B:00.0", "uuid": [17] * 16},
            *[GPU | {"backend": "", "platform": "HIP", "platform_index": 3}] * 2,
        ]
    )
    assert [(run.device.id, run.driver.name, run.results[0].number) for run in runs] == [
        ("cpu", "DPC++ over OpenCL (Acme CL)", 1),
        ("cpu", "DPC++ over OpenCL (Other CL)", 2),
        ("0000:3b:00.0", "DPC++ over CUDA", 4),
        ("vendor-10de", "DPC++ over HIP", 5),
        ("vendor-10de-2", "DPC++ over HIP", 6),
    ]
    assert (runs[2].device.model, runs[2].device.serial[:13]) == ("Acme G1", "11111111-1111")
    assert "6.0 is left out" in capsys.readouterr().err


def test_it_is_built_again_only_for_another_compiler_or_source(stand_in, sources, capsys):
    def builds(**script):
        assert stand_in(**script)[0].results[0].status == "ok"
        return "Building" in capsys.readouterr().err

    assert [builds(), builds(), builds(version="2.0")] == [True, False, True]
    (sources / "json.hpp").write_text("// changed")
    assert builds()


def test_it_is_measured_even_if_the_cache_cannot_be_written(stand_in, cache):
    cache.write_text("not a folder")
    assert stand_in()[0].results[0].status == "ok"


def test_a_crash_or_a_hang_costs_one_result(stand_in):
    (run,) = stand_in(cases=["Crash", "Hang", "Silent", "MatMul"], time_limit=2)
    assert [(result.status, result.message.removeprefix("the SYCL program ")) for result in run.results] == [
        ("failed", "died of signal 9 (Killed): bad access"),
        ("failed", "did not finish within the time limit of 2 s"),
        ("failed", "gave no answer"),
        ("ok", ""),
    ]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ({"broken": True}, "icpx exited with status 1: main.cpp:1: error: no sycl.hpp"),
        ({"refused": ["devices"]}, "could not list its devices: it exited with status 1: no runtime"),
        ({"refused": ["cases"]}, "could not list its cases: it exited with status 1: no runtime"),
    ],
)
def test_a_program_of_no_use_is_a_warning_and_a_failed_result(stand_in, capsys, script, reason):
    (run,) = stand_in(**script)
    (result,) = run.results
    assert (result.benchmark, result.status) == ("SYCL program", "failed")
    assert reason in result.message
    assert reason in capsys.readouterr().err


def test_filters_pick_cases_and_spare_a_needless_build(stand_in):
    assert stand_in("Peak*", broken=True) == []
    assert stand_in("MatMul size=2") == []
    for glob in ("Reduction", "Red* size=1", "*tion *"):
        (run,) = stand_in(glob, cases=["MatMul", "Reduction"])
        assert [result.benchmark for result in run.results] == ["Reduction"]


def test_a_case_timed_by_the_host_is_announced_and_answers_to_either_label(stand_in, capsys):
    for label in ("MatMul size=1", "MatMul size=1 timed_by=host"):
        (run,) = stand_in(label, params={"timed_by": "host"})
        assert run.results[0].params["timed_by"] == "host"
        assert "DPC++ over OpenCL on cpu has wrong event times" in capsys.readouterr().err


# Not `needs.lacking`: the compiler is too large to ask of CI.
with_a_compiler = pytest.mark.skipif(not compilers(os.environ), reason="neither icpx nor acpp is on the PATH")


@with_a_compiler
def test_the_real_program_passes_in_the_series_of_the_opencl_cases(tmp_path):
    runs = measure(tmp_path)
    assert runs
    for run in runs:
        assert [(case_label(one), one.message) for one in run.results if one.status == "failed"] == []
        assert {one.benchmark for one in run.results if one.status == "ok"} == set(BENCHMARKS)
        ours = {(result.identity, result.unit) for result in run.results}
        quick = [
            blank
            for declaration in catalogue.built_in()
            for params in declaration.cases(full=False, cpu=run.device.id == "cpu")
            for blank in declaration.placeholder_results(params)
            if blank.benchmark in BENCHMARKS
            and blank.metric != "total time"
            and blank.params.get("operation") not in ("read", "write", "scale")
            and blank.params.get("algorithm", "naive") == "naive"
        ]
        assert [case_label(blank) for blank in quick if (blank.identity, blank.unit) not in ours] == []


@with_a_compiler
def test_every_sabotaged_kernel_is_reported_as_failed(tmp_path, sources):
    for right, wrong in SABOTAGE.items():
        (header,) = [file for file in sources.iterdir() if right in file.read_text()]
        header.write_text(header.read_text().replace(right, wrong))
    results = [result for run in measure(tmp_path) for result in run.results if result.status != "skipped"]
    assert {result.benchmark for result in results} == set(BENCHMARKS)
    for result in results:
        outcome = result.status, result.samples, result.message[:17]
        assert outcome == ("failed", [], "wrong answer at ["), case_label(result)
