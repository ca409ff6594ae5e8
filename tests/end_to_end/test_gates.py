"""The GitHub Action and the GitLab template, run as their services run them, with no site."""

import subprocess

import pytest
import yaml

from tests.support.docs import ROOT
from tests.support.git import Clone, isolate_git
from tests.support.site import BIN, clean_environment

FILES = {
    "benchsite.toml": 'suite = "none"\n[[external]]\ncommand = "sh bench.sh"\n',
    "bench.sh": "echo name,value,unit; echo launch,$(cat built),us; echo copy,$(cat other),us",
    "cost": "10.5",
    "other": "10.5",
}


@pytest.fixture
def commits(tmp_path, monkeypatch):
    """A pull request that slows `launch`, whose target has since sped `copy` up, and their merge."""
    isolate_git(tmp_path, monkeypatch)
    origin = Clone.new(tmp_path / "origin")
    fork = origin.commit("Start", **FILES)
    target = origin.commit("Speed up", other="5")
    origin.git("checkout", "-q", "--detach", fork)
    head = origin.commit("Slow down", cost="11")
    origin.git("checkout", "-q", "--detach", target)
    origin.git("merge", "-q", "--no-ff", "-m", "Merge", head)
    origin.git("config", "uploadpack.allowAnySHA1InWant", "true")
    return {"fork": fork, "target": target, "head": head, "merge": origin.git("rev-parse", "HEAD")}


def job(folder, script, commit, depth, variables):
    """Runs the script in a fresh checkout, and gives its exit status and the summary."""
    checkout = Clone.new(folder / "checkout")
    checkout.git("remote", "add", "origin", (folder / "origin").as_uri())
    checkout.git("fetch", "-q", *depth, "origin", commit)
    checkout.git("checkout", "-q", commit)
    (folder / "benchsite").symlink_to(BIN.parent)
    places = {"HOME": folder, "BENCHSITE_LOCK_DIR": folder, "RUNNER_TEMP": folder, "tools": BIN.parent}
    places |= {"XDG_CACHE_HOME": folder / "cache", "XDG_STATE_HOME": folder / "state"}
    variables = clean_environment() | variables | {name: str(path) for name, path in places.items()}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=checkout.path, env=variables)
    return done.returncode, (checkout.path / "benchmarks.md").read_text()


@pytest.mark.parametrize(("checked_out", "fail_above", "status"), [("merge", "", 6), ("head", "20", 0)])
def test_the_action_compares_a_shallow_checkout_with_its_merge_base(
    tmp_path, commits, checked_out, fail_above, status
):
    action = yaml.safe_load((ROOT / "collector/action.yml").read_text())
    step = action["runs"]["steps"][-1]
    inputs = {name: one.get("default", "") for name, one in action["inputs"].items()}
    inputs |= {"build": "cp cost built", "fail-above": fail_above}
    known = {f"inputs.{name}": value for name, value in inputs.items()} | {
        "github.event.pull_request.number": "7"
    }
    known["github.event.pull_request.base.sha"] = commits["target"]
    choices = {name: expression.strip("${} ").split(" || ") for name, expression in step["env"].items()}
    variables = {name: next(filter(None, map(known.get, names)), "") for name, names in choices.items()}
    variables |= {
        "GITHUB_REF": "refs/pull/7/merge",
        "GITHUB_SHA": commits["merge"],
        "GITHUB_STEP_SUMMARY": "benchmarks.md",
    }
    found, summary = job(tmp_path, step["run"], commits[checked_out], ["--depth=1"], variables)
    assert found == status
    assert f"`{commits['head'][:10]}` against `{commits['fork'][:10]}`: 1 worse, 1 same" in summary


@pytest.mark.parametrize("checked_out", ["head", "merge"])
def test_the_template_compares_a_merge_request_with_its_merge_base(tmp_path, commits, checked_out):
    header, jobs = yaml.safe_load_all((ROOT / "collector/gitlab-ci.yml").read_text())
    inputs = {name: one.get("default", "") for name, one in header["spec"]["inputs"].items()} | {
        "build": "cp cost built"
    }
    written = {
        name: one["value"] if isinstance(one, dict) else str(one)
        for name, one in jobs["benchsite-ab"]["variables"].items()
    }
    variables = {
        name: inputs[text.split(".")[1].strip(" ]")] for name, text in written.items() if "inputs." in text
    }
    variables |= {"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_DIFF_BASE_SHA": commits["fork"]}
    if checked_out == "merge":
        variables |= {
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": commits["head"],
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": commits["target"],
        }
    status, summary = job(tmp_path, jobs["benchsite-ab"]["script"][-1], commits[checked_out], [], variables)
    assert status == 6
    assert f"`{commits['head'][:10]}` against `{commits['fork'][:10]}`: 1 worse, 1 same" in summary
