"""CUDA without a GPU: the real NVRTC and cuda-bindings, over a stand-in for the driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchsite_kernels.harness import catalogue
from tests.support import cuda, needs
from tests.support.opencl import collect, collect_runs, declare

CONFIG = 'suite = "none"\nbenchmarks = ["bench.py"]\nprocesses = 1\n'
ONLY_CUDA = CONFIG + 'apis = ["cuda"]\n'
BOTH = """
@benchmark("Scale", TIME, quick=grid(size=[1000, 1024]), apis=["opencl", "cuda"])
def scaling(bench, size):
    scale(bench, size)

@benchmark("Old", TIME)
def old(bench):
    bench.queue.finish()
    scale(bench)
"""
# The stand-in really runs these cases' kernels.
EXECUTED = {"submit", "RoundTrip", "graph", "vector sum"}
IN_ANOTHER_PROCESS = """
import json, os
from tests.support import cuda

def outcome(declaration, params, *_):
    first, *_ = cuda.run_briefly(declaration, **params)
    return first.message or first.status

def calls(variable, function, name):
    os.environ[variable] = function
    outcomes = [outcome(*case) for case in cuda.CALLS if case[0].name == name]
    del os.environ[variable]
    return outcomes

print(json.dumps(%s))
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """The variables that make a process load the stand-in."""
    folder, source = tmp_path_factory.mktemp("driver"), Path(cuda.__file__).with_name("fake_cuda.c")
    library = folder / "libcuda.so.1"
    subprocess.run([needs.program("cc", "gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    (folder / "libnvidia-ml.so.1").symlink_to(library)
    return {"LD_LIBRARY_PATH": str(folder)}


def evaluated(expression, variables):
    command = [sys.executable, "-c", IN_ANOTHER_PROCESS % expression]
    return json.loads(
        subprocess.check_output(command, env=os.environ | variables, cwd=Path(__file__).parents[2])
    )


def messages(runs):
    return {one["benchmark"]: one.get("message", "") for run in runs for one in run["results"]}


def test_every_kernel_compiles_takes_its_arguments_and_fails_if_it_does_nothing(driver):
    outcomes = evaluated("{name: outcome(*case) for name, case in cuda.KERNELS.items()}", driver)
    assert {name: text[:12] for name, text in outcomes.items()} == {
        name: "ok" if name in EXECUTED else "wrong answer" for name in cuda.KERNELS
    }


def test_the_small_cases_cover_every_declaration_for_cuda():
    covered = {case[0].function for case in (*cuda.KERNELS.values(), *cuda.CALLS)}
    left = {one.name for one in catalogue.built_in() if "cuda" in one.apis and one.function not in covered}
    # These share all their code with QueueInOrderMemcpy.
    assert left == {"QueueMemcpy", "ExecImmediateCopyQueue"}


def test_the_drivers_own_calls_pass_until_it_skips_or_refuses_one(driver):
    passing, idle_update, idle_fill, refused = evaluated(
        """[
            [outcome(*case) for case in cuda.CALLS],
            calls("FAKE_CUDA_IGNORES", "cuGraphExecKernelNodeSetParams_v2", "SubmitGraph"),
            calls("FAKE_CUDA_IGNORES", "cuMemsetD32Async", "FillBuffer"),
            calls("FAKE_CUDA_FAILS", "cuLaunchKernel", "RoundTrip"),
        ]""",
        driver,
    )
    assert passing == ["ok"] * len(cuda.CALLS)
    assert [text[:12] for text in idle_update + idle_fill] == ["ok"] * 3 + ["wrong answer"] * 2
    assert refused == ["the driver answered with CUDA_ERROR_ILLEGAL_ADDRESS"]


@pytest.mark.parametrize(("capability", "mma"), [("86", "wrong answer"), ("75", "needs an NVI")])
@pytest.mark.sampled
def test_an_older_gpu_skips_the_instructions_that_it_lacks(driver, capability, mma):
    names = "mma product", "mma peak of tf32", "wgmma product"
    outcomes = evaluated(
        f"[outcome(*cuda.KERNELS[name]) for name in {names}]", driver | {"FAKE_CUDA_CAPABILITY": capability}
    )
    assert [text[:12] for text in outcomes[:2]] == [mma] * 2
    assert "compute capability" in outcomes[2]


def test_one_declaration_runs_under_both_apis_and_an_old_one_under_opencl_alone(driver, tmp_path):
    declare(tmp_path, BOTH)
    done, (opencl, ours) = collect_runs(tmp_path, CONFIG, **driver)
    assert done.returncode == 0, done.stderr
    assert ours["driver"] == {"name": "CUDA driver API", "version": "580.1"}
    assert ours["device"]["id"] == "0001:3b:00.0"
    assert ours["components"]["nvrtc"].startswith("13.")
    assert [one["benchmark"] for one in opencl["results"]] == ["Scale", "Scale", "Old"]
    assert [one["params"] for one in ours["results"]] == [one["params"] for one in opencl["results"][:2]]
    (kernel,) = ours["results"][0]["kernels"]
    assert (kernel["name"], kernel["spill_bytes"]) == ("scale", 0)
    assert f"Used {kernel['registers']} registers" in ours["code"][kernel["code"]]["log"]


def test_a_users_cuda_file_builds_with_its_headers_and_its_mistakes_are_named(driver, tmp_path):
    sources = {
        "own": '#include <mma.h>\n#include "own.cuh"\n',
        "typo": cuda.SCALE_IN_CUDA.replace("2 *", "two *"),
        "mangled": cuda.SCALE_IN_CUDA.replace('extern "C"', ""),
        "more": cuda.SCALE_IN_CUDA.replace("*in)", "*in, int count)"),
        "narrow": cuda.SCALE_IN_CUDA.replace("const float *in", "int in").replace("in[i]", "in"),
    }
    template = '@benchmark("{0}", TIME, apis="cuda")\ndef {0}(bench):\n    scale(bench, file="{0}.cu")\n'
    declare(tmp_path, "".join(map(template.format, sources)))
    for name, source in sources.items():
        (tmp_path / f"{name}.cu").write_text(source)
    (tmp_path / "own.cuh").write_text(cuda.SCALE_IN_CUDA)
    assert messages(collect_runs(tmp_path, ONLY_CUDA, **driver)[1]) == {
        "own": "",
        "typo": 'typo.cu did not build: typo.cu(5): error: identifier "two" is undefined',
        "mangled": 'there is no kernel scale. In CUDA, declare it as extern "C"',
        "more": "the kernel scale takes 3 arguments, not 2",
        "narrow": "argument 1 of scale has 4 bytes, not 8",
    }


def test_a_wrong_clock_gives_series_of_their_own(driver, tmp_path):
    declare(tmp_path, BOTH)
    done, (run,) = collect_runs(tmp_path, ONLY_CUDA, FAKE_CUDA_SLOW_CLOCK=2, **driver)
    assert {one["params"]["timed_by"] for one in run["results"]} == {"host"}
    assert "Old is left out: it runs under opencl" in done.stderr


def test_ab_takes_turns_under_cuda(driver, tmp_path):
    declare(tmp_path, BOTH)
    variants = (
        '[[variant]]\nname = "a"\n[[variant]]\nname = "b"\nenv = { FAKE_CUDA_IGNORES = "cuLaunchKernel" }\n'
    )
    (tmp_path / "lab.toml").write_text(ONLY_CUDA.replace("bench.py", "host.py") + variants)
    declare(tmp_path, BOTH.replace("TIME, quick", 'Metric("time", "us", clock="host"), quick'), "host.py")
    arguments = "ab", "a", "b", "--by", "variant", "--config", "lab.toml", "--filter", "*1024*"
    done = collect(tmp_path, *arguments, **driver)
    assert done.returncode == 6, done.stderr
    assert "wrong answer" in done.stdout


def test_without_a_gpu_nothing_is_said_of_cuda_unless_it_is_asked_for(tmp_path):
    declare(tmp_path, BOTH)
    done, runs = collect_runs(tmp_path, CONFIG, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, len(runs)) == (0, 1)
    asked, _ = collect_runs(tmp_path, ONLY_CUDA, CUDA_VISIBLE_DEVICES="")
    assert asked.returncode == 1
    assert "CUDA cannot be used" in asked.stderr


@pytest.mark.parametrize("named", ["", 'drivers = ["/etc/OpenCL/vendors"]\n'])
def test_cuda_is_listed_only_where_it_would_be_measured(driver, tmp_path, named):
    (tmp_path / "own.toml").write_text(named)
    listed = collect(tmp_path, "list", "--config", "own.toml", **driver)
    assert listed.returncode == 0, listed.stderr
    assert ("under CUDA" in listed.stderr) == (not named)


def test_working_cuda_does_not_hide_that_opencl_is_gone(driver, tmp_path):
    declare(tmp_path, BOTH)
    (tmp_path / "none").mkdir()
    done, runs = collect_runs(tmp_path, CONFIG, OCL_ICD_VENDORS=tmp_path / "none", **driver)
    assert (done.returncode, len(runs)) == (3, 1)
    assert "no OpenCL driver with a device" in done.stderr


def test_a_driver_that_is_too_old_costs_no_run_under_opencl(driver, tmp_path):
    declare(tmp_path, BOTH)
    done, runs = collect_runs(tmp_path, CONFIG, FAKE_CUDA_VERSION=12040, **driver)
    assert (done.returncode, len(runs)) == (0, 1)
    assert "the driver is for CUDA 12" in done.stderr


def test_doctor_tries_cuda_or_says_how_to_add_it(driver, tmp_path):
    assert (
        "CUDA driver API 580.1 on NVIDIA H100 runs a kernel" in collect(tmp_path, "doctor", **driver).stdout
    )
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['cuda'] = None\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    assert "collector[cuda]" in collect(tmp_path, "doctor", PYTHONPATH=path, **driver).stdout
