"""What the code of a pull request gets from an agent that runs as an ordinary user."""

import os
import pwd
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.git import Clone, isolate_git
from tests.support.services import scratch_folder
from tests.support.site import BIN, Site

CONFIG = """
machine = "lab-1"
suite = "none"
{top}
[repository]
path = "clone"
build = "sh build.sh"
[agent]
pull_requests = "refs/pull/{{number}}/head"
pull_request_variables = ["LANES"]
[[external]]
command = "env > $HOME/program-${{PWD##*-}}; echo name,value,unit; echo launch,8,us"
"""
# It notes what it is given, and whether the agent's variables are open to it.
BUILD = """
env > $HOME/build-variables
agent=$(cut -d' ' -f4 /proc/$$/stat)
grep -qa benchsite-collector /proc/$agent/cmdline || agent=$(cut -d' ' -f4 /proc/$agent/stat)
tr '\\0' ' ' < /proc/$agent/cmdline > $HOME/agent-command
cat /proc/$agent/environ > $HOME/agent-variables
setsid sleep 90 & echo $! > $HOME/left-behind
"""


class Rig:
    def __init__(self, site, folder):
        self.site, self.folder = site, folder
        self.api = site.project(re.sub(r"\W|_", "-", folder.name.lower()) + "-rig")
        self.upstream = Clone.new(folder / "upstream")
        self.upstream.commit("First", **{"build.sh": "env > $HOME/branch-variables"})
        self.upstream.git("clone", "-q", ".", folder / "clone")
        self.upstream.git("checkout", "-q", "--detach")

    def build(self, script, top="", wrapper=()):
        """Has an agent measure a pull request with this build script. Gives the job."""
        (self.folder / "lab.toml").write_text(CONFIG.format(top=top))
        proposed = self.upstream.commit("Proposed", **{"build.sh": script})
        self.upstream.git("update-ref", "refs/pull/7/head", proposed)
        caller = {"machine": "lab-1", "branches": ["main"], "pull_requests": True, "resident": False}
        self.api.post("agents/heartbeat/", json={"agent": caller})
        self.api.post("jobs/", json={"revision": proposed, "pull_request": 7})
        self._run_agent(wrapper, self._ordinary_user())
        (job,) = [job for job in self.api.get("jobs/").json()["results"] if job["pull_request"]]
        return self.api.get(f"jobs/{job['id']}/").json()

    def _ordinary_user(self):
        if os.geteuid():
            return {}
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        subprocess.run(["chown", "-R", str(nobody.pw_uid), self.folder], check=True)
        if subprocess.run(
            ["sh", "-c", f"'{sys.executable}' -c 'import benchsite'"], cwd="/", **user
        ).returncode:
            pytest.skip("only root can read this installation")
        return user

    def _run_agent(self, wrapper, user):
        kept = "PATH", "BENCHSITE_URL", "BENCHSITE_PROJECT", "BENCHSITE_TOKEN", "no_proxy"
        variables = {name: self.site.env[name] for name in kept} | {
            "HOME": str(self.folder),
            "BENCHSITE_LOCK_DIR": str(self.folder / "locks"),
            "DEPLOY_PASSWORD": "open-sesame",
            "PRIVATE_NOTE": "for the agent",
            "CUDA_LICENSE_KEY": "for the agent",
            "POCL_DEVICES": "pthread",
            "LANES": "4",
        }
        command = [*wrapper, BIN / "benchsite-collector", "agent", "--config", "lab.toml", "--until-idle"]
        subprocess.run(command, cwd=self.folder, env=variables, check=True, timeout=120, **user)

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("pulls")) as running:
        yield running


@pytest.fixture
def rig(site, tmp_path, monkeypatch):
    isolate_git(tmp_path, monkeypatch)
    with scratch_folder() as folder:
        yield Rig(site, folder)


def test_a_pull_request_gets_few_variables_cannot_read_the_agents_and_leaves_no_process(rig):
    assert rig.build(BUILD)["state"] == "done"
    for given in map(rig.read, ("build-variables", "program-pulls")):
        assert "POCL_DEVICES=pthread" in given
        assert "LANES=4" in given
        assert not re.search("for the agent|open-sesame|BENCHSITE_", given)
    assert "benchsite-collector agent" in rig.read("agent-command")
    assert rig.read("agent-variables") == ""
    assert not Path("/proc", rig.read("left-behind").strip()).exists()
    assert "PRIVATE_NOTE=for the agent" in rig.read("branch-variables")


def test_a_failed_builds_log_is_sent_without_the_agents_secrets(rig):
    job = rig.build("echo logging in with open-sesame; exit 2")
    assert job["log"] == "logging in with [secret]"


def test_a_pull_request_is_refused_while_the_token_is_in_the_config(rig):
    job = rig.build(BUILD, top=f"token = '{rig.site.env['BENCHSITE_TOKEN']}'")
    assert "could read the token in lab.toml" in job["message"]
    assert rig.read("build-variables") == ""


@pytest.mark.extended
def test_the_variables_of_the_program_that_started_the_agent_are_closed_or_nothing_is_built(rig):
    wrapper = "sh", "-c", 'echo $$ > starter; "$@"; true', "sh"
    job = rig.build("cat /proc/$(cat $HOME/starter)/environ > $HOME/starter-variables; true", wrapper=wrapper)
    assert rig.read("starter-variables") == ""
    assert job["state"] == "done" or "could read the token in /proc" in job["message"]
