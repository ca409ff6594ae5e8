"""What an agent wants, and what it will do for a job. tests/end_to_end has it as a process."""

import time
from datetime import datetime

import pytest
from msgspec.structs import replace

from benchsite.contract.lab import Head, Work
from benchsite.runs import RunDocument
from benchsite_collector import config as configs
from benchsite_collector import device_lock
from benchsite_collector.agent.following import Follower, latest_slot
from benchsite_collector.agent.work import Worker
from benchsite_collector.errors import NoMatchError, SettingsError
from benchsite_collector.terminal import Terminal
from tests.support.docs import ROOT
from tests.support.opencl import collect

CONFIG = """
suite = "none"
[repository]
path = "the clone"
[[variant]]
name = "new"
env = { COST = 2 }
[[variant]]
name = "old"
env = { COST = 1 }
[[external]]
command = "echo name,value,unit; echo launch,$COST,us; echo copy,5,us"
device = "gpu0"
driver = "acme"
[agent]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "BENCHSITE_LOCK_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))

    def loaded(agent=""):
        (tmp_path / "lab.toml").write_text(CONFIG + agent)
        return configs.load(tmp_path / "lab.toml")

    return loaded


@pytest.fixture
def work(clone):
    return Work(
        1, "bisect", clone.commit("First"), "main", None, "gpu0", "acme", "new", None, ["launch"], None
    )


def carried_out(config, work):
    kept = []
    Worker(config, Terminal()).carry_out(work, ["main"], kept.append)
    runs = [document for document in kept if isinstance(document, RunDocument)]
    return [(run.variant, [(one.benchmark, one.number) for one in run.results]) for run in runs]


def test_a_job_measures_only_its_testbed_and_benchmarks_with_the_driver_that_it_names(load, work):
    assert carried_out(load(), work) == [("new", [("launch", 2)])]
    assert carried_out(load(), replace(work, run_as="old")) == [("new", [("launch", 1)])]


def test_a_benchmark_that_one_commit_lacks_is_still_looked_for_in_the_next(load, work, monkeypatch):
    config = load()
    config.external[0].command = "echo name,value,unit; echo $NAME,1,us"
    monkeypatch.setenv("NAME", "copy")
    with pytest.raises(NoMatchError):
        carried_out(config, work)
    monkeypatch.setenv("NAME", "launch")
    assert carried_out(config, work) == [("new", [("launch", 1)])]


def test_a_commit_that_was_pushed_since_the_last_poll_is_fetched(load, work, clone, tmp_path):
    clone.git("clone", "-q", ".", tmp_path / "behind")
    config = load()
    config.repository = replace(config.repository, path=str(tmp_path / "behind"), remote="origin")
    assert carried_out(config, replace(work, revision=clone.commit("New"))) == [("new", [("launch", 2)])]


def test_a_second_agent_of_the_same_machine_is_turned_away(load, work, tmp_path, monkeypatch, down_site):
    load()
    monkeypatch.setenv("BENCHSITE_LOCK_DIR", str(tmp_path / "locks"))
    site = {"BENCHSITE_URL": down_site.url, "BENCHSITE_PROJECT": "lab", "BENCHSITE_TOKEN": "t"}
    with device_lock.exclusive_name(f"{down_site.url}/api/v1/projects/lab/ lab-1", ""):
        done = collect(tmp_path, "agent", "--config", "lab.toml", "--machine", "lab-1", **site)
    assert (done.returncode, "another agent" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"revision": "--upload-pack=touch x"}, "not for a commit"),
        ({"revision": "main"}, "not for a commit"),
        ({"revision": None}, "not for a commit"),
        ({"branch": "topic"}, "branch that this agent follows"),
        ({"pull_request": 7}, "does not allow pull requests"),
        ({"variant": "other"}, "has no variant"),
        ({"device": "gpu1"}, "no benchmark matches"),
        ({"benchmarks": ["$(touch x)"]}, "no benchmark matches"),
    ],
)
def test_a_job_outside_the_config_is_refused(load, work, wrong, says):
    with pytest.raises((SettingsError, NoMatchError), match=says):
        carried_out(load(), replace(work, **wrong))


@pytest.mark.parametrize(
    ("now", "slot"),
    [("05-02 01:59", "05-01 14:30"), ("05-02 02:00", "05-02 02:00"), ("05-02 23:00", "05-02 14:30")],
)
def test_a_schedule_gives_the_last_time_that_has_come(load, now, slot):
    times = load('at = ["14:30", "2:00"]').agent.at
    assert latest_slot(times, datetime.fromisoformat(f"2026-{now}")) == f"2026-{slot}"


def test_branches_are_followed_by_pattern(load, clone):
    first, now = clone.commit("First"), datetime.fromisoformat("2026-05-02 03:00")
    for name in ("release/1", "topic"):
        clone.git("branch", name)
    follower = Follower(load('branches = ["main", "release/*"]\nat = ["02:00"]'), Terminal())
    assert [document.branch for document in follower.look()] == ["main", "release/1"]
    assert follower.heads(now) == [Head(name, first, "2026-05-02 02:00") for name in ("main", "release/1")]


@pytest.mark.parametrize(
    ("agent", "says"),
    [
        ('at = ["2 am"]', "times of day"),
        ('pull_requests = "yes"', "refs/pull"),
        ("brnches = []", "'branches'"),
    ],
)
def test_a_wrong_setting_says_what_is_expected(load, agent, says):
    with pytest.raises(SettingsError, match=says):
        load(agent)


def test_the_service_runs_a_command_that_exists_and_a_site_that_is_down_ends_a_short_agent(
    load, work, down_site, tmp_path
):
    load()
    unit = (ROOT / "examples/benchsite-agent.service").read_text()
    *words, _ = unit.partition("benchsite-collector ")[2].partition("\n")[0].split()
    site = {"BENCHSITE_URL": down_site.url, "BENCHSITE_PROJECT": "lab", "BENCHSITE_TOKEN": "t"}
    done = collect(tmp_path, *words, "lab.toml", "--until-idle", "--retry-for", 0, **site)
    assert (done.returncode, "cannot be reached" in done.stderr) == (4, True)


def test_root_builds_a_pull_request_only_if_the_config_allows_it(load, work, clone, monkeypatch):
    clone.git("update-ref", "refs/pull/7/head", work.revision)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    allowed, job = 'pull_requests = "refs/pull/{number}/head"\n', replace(work, pull_request=7)
    with pytest.raises(SettingsError, match="runs as root"):
        carried_out(load(allowed), job)
    assert carried_out(load(f"{allowed}pull_requests_as_root = true"), job) == [("new", [("launch", 2)])]


def test_a_remote_that_stays_out_of_reach_is_reported(load, work, clone, site, monkeypatch):
    clone.git("remote", "add", "origin", clone.path / "gone")
    clone.git("update-ref", "refs/remotes/origin/main", work.revision)
    config = replace(load(), url=site.url, project="lab", token="t")
    config.repository = replace(config.repository, remote="origin")
    follower, start = Follower(config, Terminal()), time.monotonic()
    for seconds, reports in [(0, 0), (600, 0), (4000, 1)]:
        monkeypatch.setattr("time.monotonic", lambda now=start + seconds: now)
        follower.look()
        assert [request.document["cause"] for request in site.requests] == ["fetch"] * reports
