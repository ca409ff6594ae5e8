"""An imaginary lab of any size: 500 benchmarks on each testbed, with 1% noise and some steps.

    python -m tests.perf.large_lab TESTBEDS COMMITS

This stores its runs in the site that the BENCHSITE_* variables name, through the code that uploads use, and
leaves their analysis to the site.
"""

import sys
from datetime import UTC, datetime, timedelta

import numpy as np

from benchsite import runs
from benchsite.cli.support import find_project, ready_site
from tests.support.documents import sha

OPERATIONS = ("Copy", "Fill", "Gather", "Launch", "Map", "MatMul", "Reduce", "Scan", "Sort", "Stencil")
TYPES = ("Half", "Float", "Double", "Int", "Long")
CASES = [(name + kind, {"size": f"{2**n}KiB"}) for name in OPERATIONS for kind in TYPES for n in range(10)]
COMMITS_PER_STEP, COMMITS_PER_DRIVER = 40, 100
START = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)


def run_id(testbed, number):
    return f"testbed-{testbed}-{number}"


def run(testbed, number, cases=CASES):
    """Every 40 commits, the ten sizes of one more benchmark get 10% slower on every testbed."""
    values = np.arange(1, len(cases) + 1) * np.random.default_rng([testbed, number]).normal(
        1, 0.01, len(cases)
    )
    values[: 10 * (number // COMMITS_PER_STEP)] *= 1.1
    at = (START + timedelta(minutes=number)).isoformat()
    return {
        "id": run_id(testbed, number),
        "started_at": at,
        "machine": {"name": f"lab-{testbed // 2}"},
        "device": {"id": f"gpu{testbed % 2}", "model": f"Model {testbed % 4}"},
        "driver": {"name": "acme", "version": f"1.{number // COMMITS_PER_DRIVER}"},
        "commit": {"hash": sha(number), "parent": sha(number - 1), "time": at, "subject": f"Change {number}"},
        "results": [
            {"benchmark": name, "params": params, "unit": "us", "value": value}
            for (name, params), value in zip(cases, values.tolist(), strict=True)
        ],
    }


def store(testbeds, commits):
    ready_site()
    from benchsite.results.ingest.runs import ingest

    project = find_project("lab")
    for number in range(commits):
        for testbed in range(testbeds):
            ingest(project, runs.decode_run(runs.encode(run(testbed, number))))


if __name__ == "__main__":
    store(*map(int, sys.argv[1:]))
