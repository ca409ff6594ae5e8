"""What `ab` finds and falsely finds, beside two ordinary runs and `compare` in the same time.

    python -m tests.perf.paired simulated
    python -m tests.perf.paired device FOLDER --driver /etc/OpenCL/vendors/nvidia.icd
    python -m tests.perf.paired loaded FOLDER --driver /etc/OpenCL/vendors/pocl.icd
    python -m tests.perf.paired report FOLDER

`device` and `loaded` need only the collector. They write each trial to FOLDER, and skip those that are there.
`report` starts a site to compare the ordinary runs, which has the other unchanged runs as their history.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import benchsite_kernels
from benchsite import stats
from tests.support.tables import Machine, paired_table

TABLES, ROWS, PAIRS = 500, 20, 60
MOVED = ("worse", "better")
# Both plants do real work inside what is timed, and leave the answer right.
SLOWER_SUBMITS = """\
        for (int64_t end = started + (nanoseconds() - started) * (100 + PERCENT) / 100; nanoseconds() < end;)
            ;
        if (with_completion)
"""
SLOWER_KERNEL = """\
#if STEPS_A_TURN == 1
    for (uint step = 0; step < (steps * PERCENT + 50) / 100; step++) {
        const VECTOR a = (SCALAR)(first > 0), b = (SCALAR)(first < 0);
        TURN
    }
#endif
    for (uint step = 0;"""
LOAD = """
import random, sys, time
rng = random.Random(0)
while True:
    end = time.monotonic() + rng.uniform(0.1, 2)
    while time.monotonic() < end:
        pass
    time.sleep(rng.uniform(0.1, 2))
"""


def is_planted(row):
    return row["benchmark"] == "SubmitKernel" or row["params"].get("style") == "plain"


def simulated():
    for name, cost in (("unchanged", 1), ("one row 5% slower", 1.05)):
        costs, counts = np.array([cost, *[1] * (ROWS - 1)]), {"ab": Counter(), "compare": Counter()}
        for seed in range(TABLES):
            tables = (
                paired_table(Machine(seed, ROWS), costs, PAIRS),
                ordinary_table(Machine(seed, ROWS), costs),
            )
            for count, outcomes in zip(counts.values(), tables, strict=True):
                verdicts = [one.verdict for one in outcomes]
                count["tables with a false verdict"] += any(one in MOVED for one in verdicts[cost > 1 :])
                count["found"] += cost > 1 and verdicts[0] == "worse"
                count["rows `same`"] += verdicts[cost > 1 :].count("same")
        for way, count in counts.items():
            print(f"{TABLES} tables of {ROWS}, {name}, {way}: {dict(count)}", flush=True)


def ordinary_table(machine, costs):
    """Two runs of as many readings as `ab` may take, after a history of 10 more."""
    runs = np.array([[machine.reading() for _ in range(PAIRS)] for _ in range(12)])
    values, heads = np.median(runs[:-1], axis=1), runs[-1] * costs
    return stats.compare_many(
        [
            (
                stats.Measurement(values[-1, row], runs[-2, :, row].tolist(), values[:, row].tolist()),
                stats.Measurement(np.median(heads[:, row]), heads[:, row].tolist()),
                False,
                0.01,
            )
            for row in range(len(costs))
        ]
    )


def config_with_copies(scratch, driver, percent):
    """A config whose variants each load their own copy of the kernels. That of `slow` has the plants."""
    lines = [f"drivers = [{json.dumps(driver)}]", 'machine = "lab"']
    for name in ("base", "same", "slow"):
        copy = shutil.copytree(Path(benchsite_kernels.__file__).parent, scratch / name / "benchsite_kernels")
        plants = [
            ("harness/loops.c", "        if (with_completion)\n", SLOWER_SUBMITS),
            ("peak.cl", "    for (uint step = 0;", SLOWER_KERNEL),
        ]
        for file, old, new in plants if name == "slow" else ():
            text = (copy / file).read_text()
            assert old in text, file
            (copy / file).write_text(text.replace(old, new.replace("PERCENT", str(percent)), 1))
        path = os.pathsep.join(filter(None, [str(copy.parent), os.environ.get("PYTHONPATH")]))
        lines += ["[[variant]]", f'name = "{name}"', f"env.PYTHONPATH = {json.dumps(path)}"]
    (scratch / "config.toml").write_text("\n".join(lines))
    return scratch / "config.toml"


def measure(options, percent, heads, seconds, filters, repeats):
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        config = config_with_copies(Path(scratch), options.driver, percent)

        environment = {name: value for name, value in os.environ.items() if not name.startswith("BENCHSITE_")}

        def collector(*arguments):
            command = [sys.executable, "-m", "benchsite_collector", *arguments, "--config", config, *filters]
            started = time.monotonic()
            done = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, text=True)
            assert done.returncode in (0, 6), done.stderr
            print(*arguments[:3], f"took {time.monotonic() - started:.0f} s", flush=True)
            return done.stdout

        for trial in range(options.trials):
            for head in heads:
                if not (file := options.folder / f"ab-{head}-{trial}.json").exists():
                    file.write_text(
                        collector("ab", "base", head, "--by=variant", f"--time-budget={seconds}", "--json")
                    )
            for side in ("base", *heads):
                if not (file := options.folder.absolute() / f"run-{side}-{trial}.json").exists():
                    collector(
                        "run", "--variant", side, f"--time-budget={seconds // 2}", *repeats, "--output", file
                    )


def device(options):
    options.trials = options.trials or 3
    measure(options, 2, ["same", "slow"], 90, [], [])


def loaded(options):
    options.trials = options.trials or 10
    with ExitStack() as cleanup:
        for _ in os.sched_getaffinity(0):
            cleanup.callback(cleanup.enter_context(subprocess.Popen([sys.executable, "-c", LOAD])).kill)
        measure(options, 5, ["slow"], 40, ["--filter", "Peak*style=plain*"], ["--processes=100"])


def compared_on_a_site(site, folder, head, trial):
    """`compare` for a trial's two ordinary runs, as consecutive runs of one testbed."""
    files = [folder / f"run-base-{trial}.json", folder / f"run-{head}-{trial}.json"]
    history = [one for one in sorted(folder.glob("run-*")) if "slow" not in one.name and one not in files]
    with site.project(f"{head}-{trial}") as api:
        for number, file in enumerate([*history, *files]):
            (run,) = json.loads(file.read_text())
            run["environment"].pop("driver_variables")
            run |= {"id": f"run-{number}", "variant": "", "started_at": f"2026-01-01T00:{number:02}:00Z"}
            api.post("runs/", json=run)
        return api.get("compare/", params={"base": f"run-{number - 1}", "head": f"run-{number}"}).json()


def summary(rows, head):
    planted = [row for row in rows if head == "slow" and is_planted(row)]
    others = Counter(row["verdict"] for row in rows if row not in planted)
    found = [f"{row['benchmark']} {row['percent']:+.1f}% {row['verdict']}" for row in planted]
    return f"unchanged rows {dict(others)}; planted {found}"


def report(options):
    # A machine that only measures has no site installed.
    from tests.support.site import Site

    with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch), "web") as site:
        for file in sorted(options.folder.glob("ab-*.json")):
            _, head, trial = file.stem.split("-")
            print(f"{head} {trial}, ab:      {summary(json.loads(file.read_text())['results'], head)}")
            ordinary = compared_on_a_site(site, options.folder, head, trial)
            print(f"{head} {trial}, compare: {summary(ordinary['results'], head)}")
    runs = [json.loads(file.read_text())[0] for file in sorted(options.folder.glob("run-*.json"))]
    print("unsettled:", [sum("unsettled" in one.get("flags", []) for one in run["results"]) for run in runs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["simulated", "device", "loaded", "report"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--driver", help="An .icd file.")
    parser.add_argument("--trials", type=int)
    given = parser.parse_args()
    simulated() if given.what == "simulated" else globals()[given.what](given)
