"""How the work for one upload depends on the length of history: python -m tests.perf.analysis_cost

Two projects in one scratch SQLite site hold the same benchmarks, one with ten times the history. Uploads to
them alternate, so that both meet the same load on the machine.
"""

import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from statistics import median

import numpy as np

from benchsite import runs
from benchsite.cli.support import ready_site

BENCHMARKS, LENGTHS, ROUNDS = 200, (300, 3000), 15
START = datetime.now(UTC) - timedelta(days=5)


def document(number):
    values = np.random.default_rng(number).normal(10, 0.1, BENCHMARKS)
    # Every 100 commits, another five benchmarks get 20% slower.
    values[: 5 * (number // 100)] *= 1.2
    moment = START + timedelta(minutes=number)
    return runs.RunDocument(
        id=f"run-{number}",
        started_at=moment,
        machine=runs.Machine("lab-1"),
        device=runs.Device("gpu0"),
        driver=runs.Driver("acme", "1.0"),
        commit=runs.Commit(f"r{number}", parent=f"r{number - 1}", time=moment),
        results=[runs.Result(f"b{i}", unit="us", value=value) for i, value in enumerate(values.tolist())],
    )


def milliseconds(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return 1000 * (time.process_time() - started)


def main():
    ready_site()
    from benchsite.projects.models import Project
    from benchsite.regressions.analysis import analyse
    from benchsite.results.ingest.runs import ingest

    projects = {length: Project.objects.create(slug=f"p{length}") for length in LENGTHS}
    for length, project in projects.items():
        for number in range(length):
            ingest(project, document(number))
        analyse(project.id)

    costs = {(step, length): [] for step in ("store", "analyse") for length in LENGTHS}
    for number in range(ROUNDS):
        for length, project in projects.items():
            costs["store", length].append(milliseconds(ingest, project, document(length + number)))
            costs["analyse", length].append(milliseconds(analyse, project.id))
    for step in ("store", "analyse"):
        short, long = (median(costs[step, length]) for length in LENGTHS)
        print(
            f"{step:8} {short:6.1f} ms at {LENGTHS[0]} runs, {long:6.1f} at {LENGTHS[1]}: {long / short:.2f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(BENCHSITE_DATA_DIR=scratch, BENCHSITE_DATABASE_URL="")
        main()
