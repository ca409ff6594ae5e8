"""A branch that stops building and a site that refuses every run are told of once."""

import json

import pytest
from django.test import Client

from benchsite.projects import tokens
from tests.support.agent import BROKEN, Agent
from tests.support.documents import commit, history, minute, run, sha


def texts(slack):
    return [message["text"] for message in slack]


def new_commit(agent, number):
    heads = [{"branch": "main", "revision": sha(number), "occasion": sha(number)}]
    return agent.claim(heads=heads)


def measure(agent, number):
    agent.do(new_commit(agent, number))
    agent.lab.settle()


def post(lab, documents):
    statuses = {lab.call("POST", "runs/", document).status_code for document in documents}
    lab.settle()
    return statuses


def in_another_unit(number, **changes):
    return run(number, {"launch": {"unit": "GB/s", "value": 4}}, **changes)


def test_a_branch_that_stops_building_on_every_machine_is_one_message_and_one_more_when_it_builds(lab, slack):
    agents = [Agent(lab, lambda n: BROKEN if n in (1, 2) else 10, machine) for machine in ("lab-1", "lab-2")]
    for number in range(3):
        for agent in agents:
            measure(agent, number)
    alert = lab.only_alert("silence")
    assert alert["title"] == "Measuring has stopped: main does not build on 2 machines"
    assert "error: no" not in json.dumps([alert, slack])
    measure(agents[0], 3)
    assert len(slack) == 1
    measure(agents[1], 3)
    assert "Measuring has resumed on 2 machines" in texts(slack)[1]
    assert len(slack) == 2


def test_a_heartbeat_does_not_end_a_stoppage(lab):
    agent = Agent(lab, lambda n: BROKEN)
    measure(agent, 0)
    agent.beat()
    assert lab.only_alert("silence")["state"] == "open"


def test_an_agent_that_can_measure_nothing_is_told_without_its_message(lab):
    agent = Agent(lab)
    job = new_commit(agent, 0)
    agent.report(job, "refused", message="drivers: /home/vera/private does not exist")
    alert = lab.only_alert("silence")
    assert f"job {job['id']}" in alert["reasoning"]
    assert "vera" not in json.dumps(alert)


def test_an_agent_whose_run_is_refused_is_told_with_the_sites_reason(lab):
    agent = Agent(lab)
    measure(agent, 0)
    job = new_commit(agent, 1)
    post(lab, [in_another_unit(1)])
    agent.report(job, runs=["lab-1-1"])
    assert "GB/s" in lab.only_alert("silence")["reasoning"]


def test_a_failed_build_that_somebody_asked_for_raises_nothing(lab):
    agent = Agent(lab, lambda n: BROKEN, pull_requests=True)
    agent.beat()
    lab.ok("POST", "jobs/", {"revision": sha(1), "pull_request": 7})
    lab.ok("POST", "jobs/", {"revision": sha(2)})
    assert len(agent.work()) == 2
    assert lab.alerts("silence") == []


def test_a_failed_build_that_ci_reports_is_told_and_a_run_of_an_older_commit_does_not_end_it(lab, slack):
    lab.upload(history(3))
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(5), "commits": [commit(n) for n in range(6)]})
    for number in (4, 5):
        lab.ok("POST", "failed-attempts/", {"machine": "lab-1", "cause": "build", "commit": sha(number)})
    lab.upload(history(4, start=3))
    assert lab.only_alert("silence")["state"] == "open"
    lab.upload(history(7, start=6))
    assert lab.only_alert("silence")["state"] == "fixed"
    assert len(slack) == 2


@pytest.mark.parametrize("about", [{"machine": "laptop"}, {"branch": "topic"}, {"commit": sha(0)}])
def test_a_failed_build_of_a_stranger_a_topic_branch_or_an_old_commit_raises_nothing(lab, about):
    lab.upload([*history(3), run(4, {"launch": 10}, commit=commit(4, branch="topic"))])
    lab.ok("POST", "failed-attempts/", {"machine": "lab-1", "cause": "build"} | about)
    assert lab.alerts("silence") == []


@pytest.mark.parametrize(
    ("refused", "says"),
    [
        (in_another_unit, "GB/s"),
        (lambda n: run(n, {"launch": float("nan")}), "not valid JSON, at 'NaN"),
        (lambda n: run(n, {"launch": 10}, id="lab-1-0"), "already stored"),
        (lambda n: run(n, {"launch": 10}, commit=None, extra=1), "extra"),
    ],
    ids=["a unit", "not a number", "one id", "no commit"],
)
def test_refused_runs_are_told_once_with_the_reason_and_so_is_the_next_good_one(lab, slack, refused, says):
    lab.upload(history(3))
    assert post(lab, map(refused, range(3, 5))) <= {400, 409}
    assert slack == []
    post(lab, map(refused, range(5, 9)))
    assert says in lab.only_alert("silence")["reasoning"]
    assert "the site refuses the runs of lab-1" in texts(slack)[0]
    post(lab, history(10, start=9))
    assert "Measuring has resumed on lab-1" in texts(slack)[1]
    assert len(slack) == 2


@pytest.mark.parametrize(
    "refused",
    [
        lambda n: run(n, {"launch": 10}) if n % 3 == 0 else in_another_unit(n),
        lambda n: in_another_unit(3),
        lambda n: in_another_unit(n, pull_request={"number": 7}),
        lambda n: in_another_unit(n, started_at=minute(n - 60_000)),
        lambda n: run(n, {"launch": 10}, machine="laptop", extra=1),
        lambda n: b"{not json",
    ],
    ids=["now and then", "one commit", "a pull request", "old history", "a stranger", "a new script"],
)
def test_other_refusals_raise_nothing(lab, refused):
    lab.upload(history(3))
    assert 400 in post(lab, map(refused, range(3, 10)))
    assert lab.alerts("silence") == []


def test_uploads_that_are_too_large_are_told(lab, monkeypatch):
    lab.upload(history(3))
    monkeypatch.setattr("benchsite.runs.limits.BODY_BYTES", 100)
    assert post(lab, history(6, start=3)) == {413}
    assert "larger than" in lab.only_alert("silence")["reasoning"]


def test_a_revoked_token_is_told_once_however_often_it_comes_back(lab, slack, client):
    lab.upload(history(3))
    token, secret = tokens.issue(lab.project, "upload")
    tokens.revoke(token)
    stale = Client(headers={"Authorization": f"Bearer {secret}"})
    for number in (3, 4):
        for _ in range(3):
            assert stale.post(f"{lab.root}runs/", {}, "application/json").status_code == 401
        lab.settle()
        lab.upload(history(number + 1, start=number))
    assert "a token that was revoked" in lab.only_alert("silence")["reasoning"]
    assert len(slack) == 2
    lab.ok("PATCH", "", {"public": True})
    assert "the site refuses the token" in client.get(lab.only_alert("silence")["page"]).text
