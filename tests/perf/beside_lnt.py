"""benchsite and LNT, each on its default SQLite, given the same results by one client.

    python -m venv lnt && lnt/bin/pip install llvm-lnt gunicorn
    python -m tests.perf.beside_lnt lnt/bin

LNT analyses a run before it answers. Requests that read alternate between the two, so that a host whose speed
varies treats both alike.
"""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import yaml

from tests.perf import large_lab
from tests.perf.scale import seconds
from tests.support.services import free_port, listening, scratch_folder, wait_for
from tests.support.site import Site, settle

WIDE_RUNS, ALL_RUNS, READS = 40, 1000, 21
SUITE = {
    "format_version": "2",
    "name": "lab",
    "metrics": [{"name": "execution_time", "type": "Real"}],
    "run_fields": [{"name": "llvm_project_revision", "order": True}],
    "machine_fields": [{"name": "hardware"}],
}


@contextmanager
def running_lnt(programs, folder):
    subprocess.run(
        [programs / "lnt", "create", folder, "--api-auth-token", "t"], check=True, capture_output=True
    )
    (folder / "schemas" / "lab.yaml").write_text(yaml.safe_dump(SUITE))
    (folder / "lnt.wsgi").rename(folder / "served.py")
    port = free_port()
    command = [programs / "gunicorn", "--bind", f"127.0.0.1:{port}", "--timeout", "300", "served:application"]
    options = {
        "headers": {"AuthToken": "t"},
        "event_hooks": {"response": [_not_an_error]},
        "trust_env": False,
    }
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: listening(port), "LNT")
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, **options) as client:
                client.get("/")
                yield client
        finally:
            server.terminate()


def _not_an_error(reply):
    """LNT answers an upload with a redirect."""
    if reply.is_error:
        reply.raise_for_status()


def as_lnt_report(number, run):
    started = run["started_at"][:19].replace("T", " ")
    return {
        "format_version": "2",
        "machine": run["machine"],
        "run": {"llvm_project_revision": str(number + 1), "start_time": started, "end_time": started},
        "tests": [
            {"name": f"{one['benchmark']}/{one['params']['size']}", "execution_time": one["value"]}
            for one in run["results"]
        ],
    }


def in_turn(ours, theirs):
    return tuple(map(median, zip(*((seconds(ours), seconds(theirs)) for _ in range(READS)), strict=True)))


def measure(api, lnt):
    runs = [large_lab.run(0, number) for number in range(ALL_RUNS)]
    wide, route = runs[:WIDE_RUNS], "/api/db_default/v4/lab"
    ours = [seconds(lambda run=run: api.post("runs/", json=run)) for run in wide]
    waited = seconds(lambda: settle(api))
    reports = [as_lnt_report(number, run) for number, run in enumerate(wide)]
    theirs = [seconds(lambda report=report: lnt.post(f"{route}/runs", json=report)) for report in reports]
    yield "An upload of 500 results", median(ours), median(theirs)
    yield "40 of them, uploaded and analysed", sum(ours) + waited, sum(theirs)

    sides = {"base": wide[-2]["id"], "head": wide[-1]["id"], "limit": 1000}
    yield (
        "Comparing two runs",
        *in_turn(
            lambda: api.get("compare/", params=sides), lambda: lnt.get(f"/db_default/v4/lab/{WIDE_RUNS}")
        ),
    )

    for number, run in list(enumerate(runs))[WIDE_RUNS:]:
        del run["results"][1:]
        api.post("runs/", json=run)
        lnt.post(f"{route}/runs?ignore_regressions=1", json=as_lnt_report(number, run))
    settle(api)
    points, graph = "series/1/points/", f"{route}/graph/1/1/0"
    assert len(api.get(points).json()["results"]) == len(lnt.get(graph).json()) == ALL_RUNS
    yield "A timeline of 1,000 points", *in_turn(lambda: api.get(points), lambda: lnt.get(graph))


if __name__ == "__main__":
    with (
        scratch_folder() as scratch,
        Site(scratch) as site,
        running_lnt(Path(sys.argv[1]).resolve(), scratch / "lnt") as other,
    ):
        for name, our_time, their_time in measure(site.project(), other):
            print(
                f"{name:36}{1000 * our_time:9.1f} ms{1000 * their_time:10.1f} ms{their_time / our_time:7.1f}×"
            )
