"""The built-in benchmarks beside clpeak and a standalone C program, as ratios from one run.

    python tests/perf/compare_kernels.py [--rounds N] [--driver WORD] [--device N] [--only overhead|peaks]

Needs clpeak, a C compiler and the OpenCL headers. The two sides take turns, each in a fresh process,
because a driver's overhead differs more between processes than within one.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

os.environ.update(PYOPENCL_NO_CACHE="1", OPENBLAS_NUM_THREADS="1")

import pyopencl as cl

from benchsite_collector.opencl import icd
from benchsite_kernels.api_overhead import queue_in_order_memcpy, queue_memcpy, submit_kernel
from benchsite_kernels.harness import catalogue
from benchsite_kernels.harness.bench import is_cpu
from benchsite_kernels.harness.execution import run_case
from benchsite_kernels.harness.sampling import Budget
from benchsite_kernels.memory import stream_memory
from benchsite_kernels.peak import peak


def find_device(index):
    return cl.get_platforms()[0].get_devices()[index]


def measure(index, name, params):
    declaration = next(each for each in catalogue.built_in() if each.name == name)
    [result] = run_case(cl.Context([find_device(index)]), declaration, params, Budget())
    if result.status != "ok":
        raise RuntimeError(f"{name} {params}: {result.message}")
    return result.number


def ours(index, declaration, params):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(measure, index, declaration.name, params).result()


def output_of(*command):
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def clpeak(index, test):
    """Its best vector width, by whichever of its two clocks gives more."""
    command = "clpeak", "-p", 0, "-d", index, test
    text = output_of(*command) + output_of(*command, "--use-event-timer")
    return max(float(figure) for figure in re.findall(r"^\s+float\d*\s*: ([\d.]+)", text, re.MULTILINE))


def report(title, pairs):
    mine, theirs = (median(side) for side in zip(*pairs, strict=True))
    ratios = [a / b for a, b in pairs]
    spread = f"{min(ratios):.3f}-{max(ratios):.3f}"
    print(f"{title:<48}{mine:>10.2f}{theirs:>11.2f}{mine / theirs:>8.3f}  {spread}", flush=True)


def compare_peaks(index, rounds):
    cpu = is_cpu(find_device(index))
    triads = [case for case in stream_memory.cases(full=False, cpu=cpu) if case["operation"] == "triad"]
    for title, declaration, cases, test in [
        ("Triad, GB/s, against clpeak", stream_memory, triads, "--global-bandwidth"),
        ("Peak FP32, GFLOP/s, against clpeak", peak, peak.cases(full=False, cpu=cpu), "--compute-sp"),
    ]:
        pairs = [
            (max(ours(index, declaration, c) for c in cases), clpeak(index, test)) for _ in range(rounds)
        ]
        report(title, pairs)


def compare_overheads(index, rounds):
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "standalone_overhead")
        output_of("cc", "-O2", "-o", program, Path(__file__).with_name("standalone_overhead.c"), "-lOpenCL")
        for declaration in (submit_kernel, queue_memcpy, queue_in_order_memcpy):
            for case in declaration.cases(full=False, cpu=is_cpu(find_device(index))):
                if declaration is submit_kernel:
                    words = ["submit", case["queue"]]
                else:
                    words = ["copy", case["source"], case["destination"], case.get("copies", 1)]
                pairs = [
                    (ours(index, declaration, case), float(output_of(program, index, *words)))
                    for _ in range(rounds)
                ]
                report(f"{declaration.name} {' '.join(words[1:3])}, us, against C", pairs)


def compare(options):
    device = find_device(options.device)
    print(
        f"{device.name}, {device.platform.name} {device.driver_version}; medians of {options.rounds} rounds"
    )
    print(f"{'':<48}{'ours':>10}{'reference':>11}{'ratio':>8}  by round")
    if options.only != "overhead":
        compare_peaks(options.device, options.rounds)
    if options.only != "peaks":
        compare_overheads(options.device, options.rounds)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--driver", default="", help="part of its library's name, such as nvidia")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--only", choices=["overhead", "peaks"])
    options = parser.parse_args()
    libraries = [name for name in icd.libraries(os.environ, Path.cwd()) if options.driver in name]
    if not libraries:
        parser.error("no such driver")
    # Loaders number drivers differently, so all three programs are shown just the one.
    with tempfile.TemporaryDirectory() as vendors:
        environ = icd.only(libraries[0], os.environ, Path(vendors))
        os.environ.clear()
        os.environ.update(environ)
        compare(options)


if __name__ == "__main__":
    main()
