from datetime import timedelta

import pytest
from django.utils import timezone

from benchsite.lab import models
from benchsite.lab.agents import silence
from benchsite.notifications.outbox import queueing
from tests.support.agent import Agent
from tests.support.documents import history, sha, step
from tests.support.pages import member


def an_hour_passes(lab, site_was_up=True):
    then = timezone.now() - timedelta(hours=1)
    models.Agent.objects.update(seen_at=then)
    models.Watch.objects.update_or_create(
        id=1, defaults={"since": then, "until": timezone.now() if site_was_up else then}
    )
    for _ in range(2):
        silence.watch()
        lab.settle()


def subjects(slack):
    return [message["text"].splitlines()[0] for message in slack]


def test_a_silent_machine_raises_one_alert_which_its_next_call_fixes(lab, slack):
    agent = Agent(lab)
    agent.beat()
    Agent(lab, host="host-2").beat()
    an_hour_passes(lab)
    alert = lab.only_alert("silence")
    assert (alert["state"], alert["machine"], alert["first_bad"]) == ("open", "lab-1", None)
    assert lab.all("alerts/?order=newest&limit=1")[0]["id"] == alert["id"]
    agent.beat()
    silence.watch()
    lab.settle()
    assert lab.only_alert("silence")["state"] == "fixed"
    assert subjects(slack) == [
        "[lab] Silence: lab-1 has stopped reporting",
        "[lab] Fixed: lab-1 is reporting again",
    ]


@pytest.mark.parametrize("excuse", ["the site was down", "it ran until idle", "the project is patient"])
def test_silence_with_an_excuse_raises_none(lab, excuse):
    Agent(lab, resident=excuse != "it ran until idle").beat()
    lab.ok("PATCH", "", {"silence_minutes": 90 if excuse == "the project is patient" else 15})
    an_hour_passes(lab, site_was_up=excuse != "the site was down")
    assert lab.alerts("silence") == []


@pytest.mark.parametrize(
    ("filters", "told"),
    [
        ({"devices": ["other"]}, 0),
        ({"benchmarks": ["x"]}, 0),
        ({"benchmarks": ["x"], "kinds": ["silence"]}, 1),
    ],
)
def test_channels_hear_of_it_as_their_filters_say(lab, hook, filters, told):
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, **filters})
    Agent(lab).beat()
    an_hour_passes(lab)
    assert len(hook.messages) == told


def test_retiring_ends_the_alert_and_the_jobs_without_another_message(lab, slack):
    agent = Agent(lab)
    agent.claim(heads=[{"branch": "main", "revision": sha(1), "occasion": sha(1)}])
    an_hour_passes(lab)
    assert lab.ok("PATCH", "machines/", {"name": "lab-1", "retired": True})["retired"]
    an_hour_passes(lab)
    assert (lab.only_alert("silence")["state"], len(slack)) == ("expected", 1)
    assert ([job["state"] for job in lab.all("jobs/")], agent.claim(drivers="new")) == (["cancelled"], None)


def test_a_retired_machine_does_not_keep_an_alert_from_being_fixed(lab):
    lab.upload(history(30, step(12, until=20)) + history(18, step(12), machine="lab-2"))
    states = [lab.only_alert()["state"]]
    for retired in (True, False):
        lab.ok("PATCH", "machines/", {"name": "lab-2", "retired": retired})
        lab.settle()
        states.append(lab.only_alert()["state"])
    assert states == ["open", "fixed", "open"]


def test_pages_and_digests_show_a_silent_machine(lab, client, hook):
    lab.upload(history(3))
    lab.ok("POST", "channels/", {"kind": "slack", "url": hook.url, "digest": True})
    Agent(lab).beat()
    an_hour_passes(lab)
    member(client, lab, "viewer")
    for page in ("/projects/lab/", "/projects/lab/alerts/", lab.only_alert("silence")["page"]):
        assert "lab-1 has stopped reporting" in client.get(page).text
    lab.project.channels.update(digested_until=timezone.now() - timedelta(days=2))
    queueing.queue_digests()
    lab.settle()
    assert "lab-1 has stopped reporting" in str(hook.messages)
