"""The collector, killed or on a full disk, against a real site."""

import json
import shlex
import subprocess

import pytest

from tests.support import needs
from tests.support.services import free_port
from tests.support.site import BIN

CONFIG = """
machine = "lab-1"
suite = "none"
retry_for = 0

[[external]]
command = "{before} printf 'benchmark,value,unit\\\\nlaunch,12.5,us\\\\n'"
device = "gpu0"
driver = "acme"
"""
RUN = [str(BIN / "benchsite-collector"), "run", "--no-commit", "--config", "collector.toml"]
FILL = "cat /dev/zero > disk/filler 2> /dev/null;"


@pytest.fixture
def machine(deployment, team, tmp_path):
    """Arguments for starting a collector."""
    (tmp_path / "collector.toml").write_text(CONFIG.format(before=""))
    own = {"BENCHSITE_SPOOL_DIR": str(tmp_path / "disk" / "spool"), "XDG_STATE_HOME": str(tmp_path / "state")}
    return {"cwd": tmp_path, "env": deployment.env | own}


def stored(team):
    return [point["value"] for point in team.api.get("points/").json()["results"]]


def run_as_the_disk_fills(machine, **settings):
    """`disk` is a file system of 2 MB, which the benchmark fills just before it prints its result."""
    (machine["cwd"] / "disk").mkdir(exist_ok=True)
    (machine["cwd"] / "collector.toml").write_text(CONFIG.format(before=FILL))
    mounted = [needs.program("unshare", "util-linux"), "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=2m none disk"
    if subprocess.run([*mounted, mount], cwd=machine["cwd"], capture_output=True).returncode:
        pytest.skip("this machine lets no user mount a file system of their own")
    return subprocess.run(
        [*mounted, f"{mount} && {shlex.join(RUN)}"],
        cwd=machine["cwd"],
        env=machine["env"] | settings,
        capture_output=True,
        text=True,
    )


def test_a_collector_killed_before_it_hears_the_answer_neither_loses_nor_doubles_its_run(
    deployment, team, machine
):
    with (
        deployment.blocking_writes_to("results_result") as stuck,
        subprocess.Popen(RUN, **machine) as collector,
    ):
        stuck()
        collector.kill()
    assert len(list(machine["cwd"].glob("disk/spool/*/queued/*.json"))) == 1
    subprocess.run([RUN[0], "flush"], check=True, **machine)
    assert (stored(team), list(machine["cwd"].glob("disk/spool/*/queued/*"))) == ([12.5], [])


def test_a_run_that_does_not_fit_the_spool_goes_straight_to_the_site(team, machine):
    done = run_as_the_disk_fills(machine)
    assert (done.returncode, stored(team)) == (0, [12.5])
    assert "No space left on device" in done.stderr


def test_with_a_full_disk_and_no_site_the_run_is_printed_for_import(team, machine):
    done = run_as_the_disk_fills(machine, BENCHSITE_URL=f"http://127.0.0.1:{free_port()}")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    (document,) = json.loads(done.stdout.splitlines()[-1])
    assert (team.upload([document]), stored(team)) == ([201], [12.5])


def test_output_lost_to_a_full_disk_is_not_reported_as_a_failing_benchmark(team, machine):
    done = run_as_the_disk_fills(machine, TMPDIR=str(machine["cwd"] / "disk"))
    assert (done.returncode, team.api.get("runs/").json()["results"]) == (1, [])
    assert "is full" in done.stderr
