"""Following, leases, priorities and retries."""

from datetime import timedelta

import pytest
from django.utils import timezone

from benchsite.lab.models import Job
from tests.support.agent import Agent
from tests.support.documents import run, sha
from tests.support.lab import Lab


def head(number, branch="main", occasion=None):
    return {"branch": branch, "revision": sha(number), "occasion": occasion or sha(number)}


def time_passes():
    Job.objects.update(held_until=timezone.now() - timedelta(seconds=1))


def state(lab, job):
    return lab.get(f"jobs/{job['id']}/")["state"]


@pytest.fixture
def agent(lab):
    return Agent(lab, pull_requests=True)


@pytest.fixture
def twin(lab):
    return Agent(lab, host="host-2")


def test_a_head_is_measured_once_by_one_host_of_a_pool(agent, twin):
    job = agent.claim(heads=[head(1)])
    assert (job["revision"], job["purpose"], twin.claim(heads=[head(1)])) == (sha(1), "trend", None)
    assert twin.offer["pending"]
    agent.report(job)
    assert (twin.claim(heads=[head(1)]), twin.offer["pending"]) == (None, False)


def test_a_head_that_was_measured_without_an_agent_is_left_alone(lab, agent):
    lab.upload([run(1, {"launch": 10})])
    assert agent.claim(heads=[head(1)]) is None


def test_a_newer_head_replaces_one_that_still_waits(lab, agent):
    busy = agent.claim(heads=[head(1), head(1, "release")])
    agent.report(busy, "returned")
    assert agent.claim(heads=[head(2)])["revision"] == sha(2)
    assert [(job["revision"], job["branch"]) for job in lab.all("jobs/")] == [
        (sha(2), "main"),
        (sha(1), "release"),
    ]


def test_a_schedule_measures_once_for_each_time_whatever_the_head_does(agent):
    agent.report(agent.claim(heads=[head(1, occasion="Monday")]))
    assert agent.claim(heads=[head(2, occasion="Monday")]) is None
    assert agent.claim(heads=[head(2, occasion="Tuesday")])["revision"] == sha(2)


def test_each_change_of_driver_has_the_head_measured_again(lab, agent):
    for drivers in ("acme 1", "acme 1", "acme 2", "", "acme 2", "acme 1"):
        if job := agent.claim(heads=[head(1)], drivers=drivers):
            agent.report(job)
    assert [job["reason"] for job in lab.all("jobs/")] == ["A new driver", "A new driver", "A new commit"]


def test_a_claim_whose_answer_was_lost_gets_the_same_job_again(lab, agent):
    job = agent.claim(heads=[head(1), head(2)])
    assert agent.claim(agent.lease) == job
    assert lab.get(f"jobs/{job['id']}/")["attempts"] == 1


def test_a_dead_agents_job_goes_to_another_and_the_first_is_told_to_drop_it(lab, agent, twin):
    job = agent.claim(heads=[head(1)])
    time_passes()
    assert twin.claim() == job
    assert (agent.beat(agent.lease), twin.beat(twin.lease)) == ({"withdrawn": True}, {"withdrawn": False})
    assert (agent.report(job).status_code, twin.report(job).status_code) == (409, 200)
    assert (twin.report(job, "failed").status_code, state(lab, job)) == (200, "done")


def test_an_agent_that_was_cut_off_keeps_a_job_that_nobody_has_taken(lab, agent):
    job = agent.claim(heads=[head(1)])
    time_passes()
    lab.settle()
    assert state(lab, job) == "queued"
    assert (agent.beat(agent.lease), state(lab, job)) == ({"withdrawn": False}, "running")


@pytest.mark.parametrize("dies", [True, False])
def test_a_job_is_tried_three_times_and_a_return_does_not_count(lab, agent, dies):
    agent.report(job := agent.claim(heads=[head(1)]), "returned")
    for _ in range(3):
        assert agent.claim() == job
        if not dies:
            agent.report(job, "failed", message="no driver")
            assert agent.claim() is None
        time_passes()
    assert (agent.claim(), state(lab, job)) == (None, "failed")


def test_a_failed_build_is_kept_with_its_log_and_not_tried_again(lab, agent):
    agent.report(job := agent.claim(heads=[head(1)]), "build_failed", log="a.c:1: error\0")
    time_passes()
    shown = lab.get(f"jobs/{job['id']}/")
    assert (shown["state"], shown["log"], agent.claim(heads=[head(1)])) == (
        "build_failed",
        "a.c:1: error",
        None,
    )


def test_a_job_whose_run_never_arrived_has_failed(agent):
    ended = agent.report(agent.claim(heads=[head(1)]), runs=["refused"]).json()
    assert (ended["state"], "refused a run" in ended["message"]) == ("failed", True)


def test_urgent_jobs_go_first_until_another_has_waited_longer_than_their_head_start(lab, agent):
    agent.report(followed := agent.claim(heads=[head(1)]), "returned")
    (asked,) = lab.ok("POST", "jobs/", {"revision": sha(9), "pull_request": 7})["results"]
    agent.report(job := agent.claim(), "returned")
    assert job["id"] == asked["id"]
    Job.objects.filter(id=followed["id"]).update(created_at=timezone.now() - timedelta(hours=2))
    agent.report(job := agent.claim(), "returned")
    assert job == followed
    lab.ok("PATCH", f"jobs/{asked['id']}/", {"priority": 1000})
    assert agent.claim()["id"] == asked["id"]


def test_a_cancelled_job_is_withdrawn_from_its_agent(lab, agent):
    job = agent.claim(heads=[head(1)])
    assert lab.ok("PATCH", f"jobs/{job['id']}/", {"state": "cancelled"})["state"] == "cancelled"
    assert (agent.beat(agent.lease), agent.claim(heads=[head(1)])) == ({"withdrawn": True}, None)


def test_a_pull_request_goes_only_to_agents_that_allow_it_and_only_by_its_full_hash(lab, agent, twin):
    wanted = {"revision": sha(9), "pull_request": 7}
    twin.claim()
    assert "allows pull requests" in lab.call("POST", "jobs/", wanted).json()["error"]
    agent.claim()
    assert lab.call("POST", "jobs/", wanted | {"revision": sha(9)[:12]}).json()["field"] == "revision"
    assert lab.call("POST", "jobs/", wanted | {"machine": "absent"}).status_code == 400
    assert lab.ok("POST", "jobs/", wanted) == lab.ok("POST", "jobs/", wanted)
    assert (twin.claim(), agent.claim()["pull_request"]) == (None, 7)


def test_jobs_stay_with_their_machine_and_project(lab, agent):
    job, other = agent.claim(heads=[head(1)]), Agent(Lab("other"))
    assert (other.beat(agent.lease), other.report(job, lease=agent.lease).status_code) == (
        {"withdrawn": True},
        404,
    )
    agent.report(job, "returned")
    assert (Agent(lab, machine="lab-2").claim(), other.claim()) == (None, None)


def test_jobs_follow_a_machine_that_is_merged(lab, agent):
    agent.report(job := agent.claim(heads=[head(1)]), "returned")
    lab.upload([run(0, {"launch": 10}, machine="new")])
    lab.ok("POST", "machines/merge/", {"old": "lab-1", "new": "new"})
    assert (agent.claim(), [one["machine"] for one in lab.all("agents/")]) == (job, ["new"])
