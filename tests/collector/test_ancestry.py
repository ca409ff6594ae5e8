"""What the collector tells the site about real git repositories, and what the site makes of it."""

import json
import os
import time

import pytest
from click.testing import CliRunner

from benchsite.results.commits.graph import ancestry
from benchsite.results.models import Commit, Run
from benchsite_collector.cli import main
from tests.support.documents import run
from tests.support.git import Clone

TOOL = 'machine = "unknown"\nsuite = "none"\n[[external]]\nname = "tool"\ncommand = "cat \'{}\'"\n'


def rows(value):
    return {"rows": f"name,value,unit\nlaunch,{value},us\n"}


@pytest.fixture
def collect(lab, site, tmp_path, monkeypatch):
    """Runs the collector in a checkout, and passes what it sends on to the lab."""

    def invoke(checkout, *arguments, repository=False, status=0):
        config = tmp_path / "lab.toml"
        tool = TOOL.format("rows" if repository else checkout.path / "rows")
        config.write_text(tool + (f'[repository]\npath = "{checkout.path}"\n' if repository else ""))
        monkeypatch.chdir(checkout.path)
        env = {
            "BENCHSITE_URL": site.url,
            "BENCHSITE_PROJECT": "lab",
            "BENCHSITE_TOKEN": "secret",
            "BENCHSITE_SPOOL_DIR": str(tmp_path / "spool"),
            "BENCHSITE_LOCK_DIR": str(tmp_path / "locks"),
        } | dict.fromkeys(["GITHUB_REF", "GITHUB_HEAD_REF", "CI_COMMIT_BRANCH", "BRANCH_NAME"])
        words = [*map(str, arguments), "--config", str(config), "--retry-for", "0"]
        done = CliRunner().invoke(main, words, env=env, catch_exceptions=False)
        assert done.exit_code == status, done.output
        sent, site.requests = site.requests, []
        for request in sent if status == 0 else []:
            lab.ok("POST", request.path.split("/")[-2] + "/", request.document)
        return sent

    return invoke


def first_parents(commit_id):
    return [Commit.objects.get(id=one).hash for one in ancestry(commit_id)]


def values(lab):
    return [point["value"] for point in lab.points()]


def copy_of(clone, path):
    clone.git("clone", "-q", clone.path, path)
    return Clone(path)


@pytest.mark.parametrize("way", ["run", "run with a repository", "import"])
def test_the_site_learns_the_ancestry_of_a_pull_request_and_its_base_first(lab, clone, collect, way):
    trunk = [clone.commit(f"Trunk {n}", **rows(n + 1)) for n in range(4)]
    clone.git("checkout", "-qb", "topic", trunk[1])
    topic = [clone.commit(f"Topic {n}") for n in range(2)]
    command = {
        "run": ["run"],
        "run with a repository": ["run", "--commit", "topic"],
        "import": ["import", "rows", "--commit", topic[1][:9]],
    }[way]
    sent = collect(clone, *command, "--pull-request", 3, "--base", "main", repository="repository" in way)
    stored = Run.objects.get()
    assert first_parents(stored.commit_id) == [topic[1], topic[0], trunk[1], trunk[0]]
    assert first_parents(stored.pull_request_base_id) == trunk[::-1]
    assert sent[-1].path.endswith("/runs/")


def test_a_working_directory_moves_no_head(lab, clone, collect):
    clone.commit("First", **rows(1))
    collect(clone, "run")
    assert lab.project.branches.get().head is None


def test_a_modified_tree_has_its_commit_as_the_base(lab, clone, collect):
    head = clone.commit("First", **rows(1))
    (clone.path / "rows").write_text(rows(2)["rows"])
    collect(clone, "run", "--pull-request", 3)
    assert Run.objects.get().pull_request_base.hash == head


def test_an_import_of_another_repositorys_commit_sends_only_the_run(lab, clone, collect):
    clone.commit("First", **rows(1))
    sent = collect(clone, "import", "rows", "--commit", "ab" * 20, "--pull-request", 3, "--base", "cd" * 20)
    assert len(sent) == 1
    assert Run.objects.get().pull_request_base.hash == "cd" * 20


def test_an_imported_history_is_described_in_two_documents(clone, collect):
    hashes = [clone.commit(f"Change {n}") for n in range(5)]
    history = [run(n, {"launch": 1}, commit={"hash": one}) for n, one in enumerate(hashes)]
    (clone.path / "runs.json").write_text(json.dumps(history))
    sent = collect(clone, "import", "runs.json")
    assert sum(request.path.endswith("/commits/") for request in sent) == 2
    assert first_parents(Run.objects.latest("id").commit_id) == hashes[::-1]


def test_a_base_without_a_pull_request_is_refused(clone, collect):
    clone.commit("First", **rows(1))
    assert collect(clone, "import", "rows", "--base", "main", status=3) == []


@pytest.mark.parametrize("way", ["run", "run with a repository", "import"])
def test_a_commit_inside_a_merged_branch_stays_off_the_trend(lab, clone, collect, way):
    clone.commit("First", **rows(1))
    clone.git("checkout", "-qb", "side")
    inside = clone.commit("Slow for now", **rows(50))
    clone.commit("Fast again", **rows(2))
    clone.git("checkout", "-q", "main")
    clone.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    collect(clone, "run", repository="repository" in way)
    clone.git("checkout", "-q", "--detach", inside)
    command = ["run"] if way == "run" else [*way.split()[:1], "--commit", inside]
    collect(clone, *command, *(["rows"] if way == "import" else []), repository="repository" in way)
    assert values(lab) == [2]
    assert Run.objects.count() == 2


@pytest.mark.parametrize("remote", ["reachable", "gone"])
def test_a_stale_clone_with_unpushed_work_drops_nothing(lab, clone, collect, tmp_path, remote):
    clone.commit("First", **rows(1))
    stale = copy_of(clone, tmp_path / "stale")
    for value in (2, 3):
        clone.commit("Later", **rows(value))
        collect(clone, "run", repository=True)
    stale.commit("Unpushed", **rows(9))
    if remote == "gone":
        stale.git("remote", "set-url", "origin", tmp_path / "nowhere")
    collect(stale, "run", repository=True)
    assert {2, 3} <= set(values(lab))


def test_a_force_push_that_the_remote_confirms_drops_what_it_replaced(lab, clone, collect, tmp_path):
    clone.commit("First", **rows(1))
    clone.commit("Mistake", **rows(2))
    collect(copy_of(clone, tmp_path / "before"), "run", repository=True)
    clone.git("reset", "-q", "--hard", "HEAD~")
    clone.commit("Better", **rows(3))
    collect(copy_of(clone, tmp_path / "after"), "run", repository=True)
    assert values(lab) == [3]


def test_a_head_that_waited_in_the_spool_is_no_longer_confirmed(clone, collect, site, tmp_path):
    clone.commit("First", **rows(1))
    site.replies = [(503, "down")]
    collect(clone, "run", repository=True, status=4)
    queued = list(tmp_path.glob("spool/*/queued/*"))
    assert any(b'"pushed":true' in path.read_bytes() for path in queued)
    for path in queued:
        os.utime(path, (time.time() - 3600,) * 2)
    (head,) = [one.document for one in collect(clone, "flush") if "head" in one.document]
    assert "pushed" not in head
