import json
import random

import pytest

from tests.support import suite_outputs as outputs
from tests.support.formats import conversion_of, runs_of

NVBENCH = outputs.nvbench_file(outputs.nvbench_state(outputs.nvbench_summary("nv/cold/time/gpu/mean", 0.004)))
OUTPUTS = [
    outputs.COMPUTE_BENCHMARKS,
    "TestCase,Mean,Median,StdDev,Min,Max,Type\nWait(api=l0),ERROR,ERROR,ERROR,ERROR,ERROR,ERROR\n",
    outputs.HASHTABLE,
    outputs.BITCRACKER,
    outputs.CUDASIFT.replace("is SUCCESSFUL", "FAILED"),
    outputs.QUICKSILVER,
    outputs.SOBEL,
    outputs.EASYWAVE_STDOUT + outputs.EASYWAVE_LOG,
    outputs.OCLTST,
    outputs.BABELSTREAM,
    "function,num_times,n_elements,sizeof,max_MB_per_sec,min_runtime,max_runtime,avg_runtime\nMul,9,64,4,5,1,3,2\n",
    outputs.CLPEAK,
    outputs.CLPEAK_XML,
    outputs.SYCL_MATMUL.removesuffix("PASS\n"),
    json.dumps(NVBENCH, indent=2) + "\n",
]
BETWEEN = """\
+ ./next-step.sh
Platform: linux
Version: 3.12
Device: /dev/sda1
      coverage : 93.50
Exception ignored in: connect(api=v2)
FAIL
"""


def placed(runs):
    return sorted(repr((run.device.id, run.driver, result)) for run in runs for result in run.results)


@pytest.fixture(scope="module")
def alone():
    return placed(run for output in OUTPUTS for run in runs_of(output))


@pytest.mark.parametrize("between", ["", BETWEEN], ids=["back to back", "among other text"])
@pytest.mark.parametrize("seed", range(6))
def test_every_result_comes_once_and_as_it_does_alone(seed, between, alone):
    shuffled = random.Random(seed).sample(OUTPUTS, len(OUTPUTS))
    conversion = conversion_of(between.join(["", *shuffled, ""]))
    assert placed(conversion.runs) == alone
    assert conversion.warnings == []


def test_a_log_printed_twice_with_timestamps_gives_each_result_once():
    log = "".join(OUTPUTS)
    stamped = "".join(f"2026-03-02T09:15:00.1234567Z {line}\n" for line in (2 * log).splitlines())
    assert placed(runs_of(stamped)) == placed(runs_of(log))


def test_an_exported_file_stands_in_only_for_its_own_devices_table():
    def export(device):
        return (
            f'<clpeak os="Linux x64">\n<platform name="Elm OpenCL">\n<device name="{device}">\n'
            '<global_memory_bandwidth unit="gbps">\n<float>41.5012</float>\n</global_memory_bandwidth>\n'
            "</device>\n</platform>\n</clpeak>\n"
        )

    def floats(log):
        return sorted(r.value for run in runs_of(log) for r in run.results if r.metric == "float")

    assert floats(outputs.CLPEAK + export("Elm 5")) == [41.5012]
    assert floats(outputs.CLPEAK + export("Elm 7")) == [41.5, 41.5012]
