"""The CI recipes in the docs, run as their services run them, with a real checkout, collector and site."""

import subprocess

import pytest
import yaml

from tests.support.docs import examples
from tests.support.git import Clone, isolate_git
from tests.support.site import BIN, Site

CONFIG = """
suite = "none"
[[external]]
name = "first"
command = "sh first.sh"
device = "gpu0"
directory = "checkout"
[[external]]
name = "broken"
command = "exit 1"
device = "gpu0"
"""
SECOND_DEVICE = """
[[external]]
name = "second"
command = "echo name,value,unit; echo copy,3,us"
device = "gpu1"
"""
# The recipes name no config, and would measure the built-in suite.
COLLECTOR = """#!/bin/sh
[ "$1" = run ] && set -- "$@" --config {config}
exec {program} "$@"
"""
WORKING, CRASHING = "echo name,value,unit; echo launch,8,us", "exit 1"


def github(fork):
    steps = yaml.safe_load(examples("pull-requests.md", "yaml")[1])["jobs"]["measure"]["steps"]
    event = "pull_request" if fork else "push"
    (script,) = (step["run"] for step in steps if step.get("if") == f"github.event_name == '{event}'")
    return script, {"NUMBER": "7", "BASE": fork, "GITHUB_STEP_SUMMARY": "benchmarks.md"}


def gitlab(fork):
    script = yaml.safe_load(examples("pull-requests.md", "yaml")[2])["benchmark"]["script"][-1]
    return script, {"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_DIFF_BASE_SHA": fork} if fork else {}


class Runner:
    def __init__(self, site, folder, recipe):
        self.site, self.folder, self.recipe = site, folder, recipe
        self.checkout = Clone.new(folder / "checkout")
        (folder / "checkout" / ".gitignore").write_text("benchmarks.md")
        wrapper = folder / "benchsite-collector"
        wrapper.write_text(COLLECTOR.format(config=folder / "ci.toml", program=BIN / wrapper.name))
        wrapper.chmod(0o755)

    def job(self, fork="", config=CONFIG + SECOND_DEVICE):
        """The exit status of the job for the commit that is checked out."""
        (self.folder / "ci.toml").write_text(config)
        (self.checkout.path / "benchmarks.md").write_text("")
        script, variables = self.recipe(fork)
        variables |= {"PATH": f"{self.folder}:{self.site.env['PATH']}", "HOME": str(self.folder)}
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.checkout.path, env=self.site.env | variables).returncode

    @property
    def summary(self):
        return (self.checkout.path / "benchmarks.md").read_text()


@pytest.mark.parametrize("recipe", [github, gitlab])
def test_the_comparison_decides_the_job(recipe, tmp_path, monkeypatch):
    isolate_git(tmp_path, monkeypatch)
    with Site(tmp_path, "web") as site, site.project():
        runner = Runner(site, tmp_path, recipe)
        runner.checkout.commit("Measured", **{"first.sh": WORKING})
        assert runner.job() == 0
        fork = runner.checkout.commit("Skipped by CI")
        runner.checkout.git("checkout", "-qb", "topic")

        runner.checkout.commit("Innocent")
        assert runner.job(fork) == 0
        assert "failed before too" in runner.summary
        assert "guess" not in runner.summary

        runner.checkout.commit("Loses a device")
        assert runner.job(fork, config=CONFIG) == 6
        assert "The head was not measured on" in runner.summary

        runner.checkout.commit("Crashes", **{"first.sh": CRASHING})
        assert runner.job(fork) == 6
        assert "| failed | `launch`" in runner.summary
