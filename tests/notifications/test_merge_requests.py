"""What a GitLab merge request is told, including that it does not build."""

import pytest
from django.utils import timezone

from benchsite.notifications.channels import KINDS
from tests.support.agent import Agent
from tests.support.documents import paired_runs, sha
from tests.support.gitlab import PATH, TOKEN, GitLab
from tests.support.json_server import served


@pytest.fixture
def gitlab(lab, settings, monkeypatch):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    monkeypatch.setattr(type(KINDS["gitlab"]), "spacing", 0)
    with served(GitLab(), "/api/v4") as server:
        server.request["sha"] = sha(100)
        server.channel = lab.ok(
            "POST", "channels/", {"kind": "gitlab", "repository": PATH, "secret": TOKEN, "url": server.url}
        )
        yield server


def measured(lab, number=100, level=10.3, at=2000, **changes):
    base, head = paired_runs((19, number), {"launch": 10}, {"launch": level}, at=at, **changes)
    lab.upload([base, head | {"pull_request": {"number": 7, "base": sha(19)}}])


def build_fails(lab, number, machine="lab-1"):
    lab.ok(
        "POST",
        "failed-attempts/",
        {"machine": machine, "cause": "build", "commit": sha(number), "pull_request": 7},
    )
    lab.settle()


def last_error(lab, gitlab):
    return lab.get(f"channels/{gitlab.channel['id']}/")["last_error"]


def test_one_note_is_kept_up_to_date_and_each_commit_gets_a_status(lab, gitlab):
    for number in range(150):
        gitlab.note(f"Remark {number}")
    measured(lab)
    assert "**Regressed: 1 worse" in gitlab.notes[-1]["body"]
    assert "Measured side by side, in 12 pairs." in gitlab.notes[-1]["body"]
    copy = gitlab.note(gitlab.notes[-1]["body"])["body"]
    gitlab.request["sha"] = sha(101)
    measured(lab, 101, level=10, at=2001)
    assert len(gitlab.notes) == 152
    assert "**No regression found" in gitlab.notes[-2]["body"]
    assert gitlab.notes[-1]["body"] == copy
    assert [(one["commit"], one["state"], one["ref"], one["name"]) for one in gitlab.statuses] == [
        (sha(100), "failed", "topic", "benchsite/lab"),
        (sha(101), "success", "topic", "benchsite/lab"),
    ]


@pytest.mark.parametrize(
    ("commit", "ref", "expected"),
    [
        (100, "refs/merge-requests/7/head", (100, 31)),
        (555, "refs/merge-requests/7/merge", (555, 31)),
        (99, "topic", (100, None)),
    ],
)
def test_the_status_joins_the_merge_requests_pipeline_if_that_is_for_the_commit(
    lab, gitlab, commit, ref, expected
):
    gitlab.request["head_pipeline"] = {"id": 31, "project_id": 5, "sha": sha(commit), "ref": ref}
    measured(lab)
    (status,) = gitlab.statuses
    assert (status["commit"], status.get("pipeline_id")) == (sha(expected[0]), expected[1])


@pytest.mark.parametrize("change", [{"source_project_id": 6}, {"sha": sha(101)}])
def test_a_fork_or_an_outdated_commit_gets_the_note_alone(lab, gitlab, change):
    gitlab.request |= change
    measured(lab)
    assert (len(gitlab.notes), gitlab.statuses, last_error(lab, gitlab)) == (1, [], "")


@pytest.mark.parametrize(
    "fault",
    [
        (429, {"message": "Too many"}, {"Retry-After": "30"}),
        (409, {"message": "Another update"}, {}),
        (502, "", {}),
    ],
)
def test_a_rate_limit_a_conflict_or_an_outage_is_waited_out(lab, gitlab, fault):
    gitlab.faults["POST /statuses"] = [fault]
    measured(lab)
    assert gitlab.statuses == []
    lab.project.channels.update(paused_until=timezone.now())
    lab.settle()
    assert (len(gitlab.notes), len(gitlab.statuses)) == (1, 1)


@pytest.mark.parametrize(
    ("change", "says"),
    [({"secret": "glpat-other"}, "token is wrong"), ({"repository": "acme/other"}, "does not exist")],
)
def test_a_test_message_says_what_is_wrong(lab, gitlab, change, says):
    lab.ok("PATCH", f"channels/{gitlab.channel['id']}/", change)
    lab.ok("POST", f"channels/{gitlab.channel['id']}/test/")
    lab.settle()
    assert says in last_error(lab, gitlab)


@pytest.mark.parametrize(
    "name", ["driver", "acme/../users", "acme/driver?x=1", "https://gitlab.com/acme/driver"]
)
def test_a_name_that_is_no_projects_path_is_refused(lab, gitlab, name):
    assert (
        lab.call("PATCH", f"channels/{gitlab.channel['id']}/", {"repository": name}).json()["field"]
        == "repository"
    )


def test_an_agents_failed_build_is_reported_with_a_link_and_without_its_log(lab, gitlab):
    (agent := Agent(lab, pull_requests=True)).beat()
    lab.ok("POST", "jobs/", {"revision": sha(100), "pull_request": 7})
    agent.report(job := agent.claim(), "build_failed", message="in /secret/tree", log="secret error")
    lab.settle()
    (note,) = gitlab.notes
    assert f"**The build failed on 1 machine** at `{sha(100)[:10]}`" in note["body"]
    assert f"/jobs/{job['id']}/" in note["body"]
    assert "secret" not in note["body"]
    assert [one["state"] for one in gitlab.statuses] == ["failed"]


def test_a_failed_build_stands_beside_other_machines_results_until_that_machine_measures_it(lab, gitlab):
    build_fails(lab, 100, "lab-2")
    measured(lab, level=10)
    assert "The build failed" in gitlab.notes[0]["body"]
    assert "launch" in gitlab.notes[0]["body"]
    measured(lab, level=10, at=2001, machine="lab-2")
    assert [one["state"] for one in gitlab.statuses] == ["failed", "failed", "success"]


def test_the_newer_commit_decides_between_a_failed_build_and_results(lab, gitlab):
    measured(lab)
    build_fails(lab, 101)
    assert "launch" not in gitlab.notes[0]["body"]
    measured(lab, 102, level=10, at=2002)
    build_fails(lab, 101, "slow")
    assert "The build failed" not in gitlab.notes[0]["body"]
