"""How well runs of the quick suite agree on one machine, and whether the detector sees a change in them.

    python tests/perf/repeatability.py FOLDER [--runs 10] [--driver WORD]

Each run is written to FOLDER as soon as it ends, and runs that are already there are counted.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

from benchsite import stats
from benchsite.runs import RunDocument, decode
from benchsite_collector.backends.opencl import icd
from benchsite_kernels.harness import catalogue

AGREEMENT = 0.02


def measure(folder, count, library):
    for number in range(len(list(folder.glob("run-*.json"))), count):
        started, output = time.monotonic(), folder / f"run-{number:02}.json"
        command = [sys.executable, "-m", "benchsite_collector", "run", "--no-commit", "--output", output]
        subprocess.run(
            command, env=os.environ | {"OCL_ICD_VENDORS": library}, check=True, capture_output=True
        )
        print(f"{output.name}: {time.monotonic() - started:.0f} s", flush=True)


def report(folder):
    clocks = {(one.name, metric.name): metric.clock for one in catalogue.built_in() for metric in one.metrics}
    series = defaultdict(list)
    for file in sorted(folder.glob("run-*.json")):
        for result in decode(file.read_bytes(), list[RunDocument])[0].results:
            series[result.identity].append(result)
    spans = defaultdict(list)
    for (benchmark, params, metric), results in series.items():
        values = [result.number for result in results]
        spans[clocks[benchmark, metric]].append(span := (max(values) - min(values)) / median(values))
        print(f"{span:7.1%}  {clocks[benchmark, metric]:6}", benchmark, *dict(params).values(), metric)
    for clock, found in spans.items():
        agreeing = sum(span <= AGREEMENT for span in found)
        print(f"{clock} clock: all runs lie within {AGREEMENT:.0%} in {agreeing} of {len(found)} series")
    lines = [
        stats.Series(
            np.arange(len(results)), np.array([one.number for one in results]), results[0].better == "higher"
        )
        for results in series.values()
    ]
    changes = [change for found in stats.detect_together(lines) for change in found if not change.provisional]
    print(f"confirmed changes of 1% or more: {sum(abs(change.percent) >= 1 for change in changes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--driver", default="", help="part of its library's name, such as nvidia")
    options = parser.parse_args()
    libraries = [name for name in icd.libraries(os.environ, Path.cwd()) if options.driver in name]
    if not libraries:
        parser.error("no such driver")
    options.folder.mkdir(parents=True, exist_ok=True)
    measure(options.folder, options.runs, libraries[0])
    report(options.folder)
