"""Subscriptions, the owners of suites and the authors of culprits."""

import pytest
from django.test import Client

from benchsite.notifications.outbox import queueing, sending
from benchsite.projects.models import User
from benchsite.regressions import analysis
from tests.support.agent import Agent, push, with_gap
from tests.support.documents import history, noisy, run, sha, step

PAGE = "/projects/lab/subscriptions/"
SUITES = {"copy": "memory", "launch": "overhead"}


def person(lab, name, role="viewer", email=None):
    user = User.objects.create(username=name, email=f"{name}@example.com" if email is None else email)
    if role:
        lab.project.memberships.create(user=user, role=role)
    client = Client()
    client.force_login(user)
    return client


def nights(numbers, slow=()):
    def measured(name, number):
        value = noisy(13 if name in slow and number >= 10 else 10, name, number)
        return {"suite": SUITES[name], "metric": f"{name} time", "unit": "us", "value": value}

    return [run(number, {name: measured(name, number) for name in SUITES}) for number in numbers]


def slow_down(lab, *names):
    lab.upload(nights(range(10, 14), names))


def mailed(smtp):
    return sorted(address.split("@")[0] for listed in smtp.recipients for address in listed)


def text_of(message):
    return message.get_body(["plain"]).get_content()


@pytest.fixture
def steady(lab, smtp):
    lab.upload(nights(range(10)))


def test_each_member_hears_once_and_only_of_what_they_chose(lab, smtp, steady):
    chosen = {
        "ada": [{"suite": "memory"}, {"benchmark": "co*"}],
        "bo": [{"suite": "overhead"}],
        "cy": [{"device": "B580"}],
        "di": [],
    }
    for name, subscriptions in chosen.items():
        client = person(lab, name)
        for fields in subscriptions:
            assert "Subscribed." in client.post(PAGE, fields, follow=True).text
    slow_down(lab, "copy")
    assert mailed(smtp) == ["ada", "cy"]
    assert "you subscribed to the suite memory, and you subscribed to co*." in text_of(smtp.messages[0])
    assert lab.all("channels/") == []
    lab.upload(nights(range(14, 18)))
    assert mailed(smtp) == ["ada", "ada", "cy", "cy"]
    assert "Fixed" in smtp.messages[-1]["Subject"]


@pytest.mark.parametrize("fields", [{"suite": "memroy"}, {"benchmark": "x*"}, {"device": "H200"}], ids=str)
def test_a_subscription_that_matches_nothing_is_refused(lab, steady, fields):
    assert list(person(lab, "ada").post(PAGE, fields).context["form"].errors) == list(fields)


def test_a_stranger_cannot_subscribe_to_a_public_project(lab, steady):
    lab.ok("PATCH", "", {"public": True})
    assert person(lab, "eve", role=None).post(PAGE, {"suite": "memory"}).status_code == 403


def test_a_member_without_an_address_is_told_that_nothing_will_come(lab, smtp, steady):
    reply = person(lab, "ada", email="").post(PAGE, {"suite": "memory"}, follow=True)
    assert "no email can be sent to you yet" in reply.text
    slow_down(lab, "copy")
    assert smtp.messages == []


@pytest.mark.parametrize(("method", "body"), [("DELETE", None), ("PATCH", {"deactivated": True})])
def test_a_former_member_gets_not_even_what_was_waiting(lab, smtp, steady, method, body):
    person(lab, "ada").post(PAGE, {"suite": "memory"})
    lab.ok("POST", "channels/", {"kind": "email", "to": ["ADA@example.com", "team@example.com"]})
    lab.store(nights(range(10, 14), ["copy"]))
    analysis.analyse(lab.project.id, None, meanwhile=lambda: None)
    queueing.fill(lab.project)
    assert sending.channels_with_messages().count() == 2
    lab.ok(method, "members/ada/", body)
    lab.settle()
    assert mailed(smtp) == ["team"]


def test_one_click_unsubscribes_without_a_login_but_opening_the_link_does_not(lab, smtp, steady):
    ada = person(lab, "ada")
    ada.post(PAGE, {"suite": "memory"})
    slow_down(lab, "copy")
    (message,) = smtp.messages
    link, program = message["List-Unsubscribe"].strip("<>"), Client(enforce_csrf_checks=True)
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert link in text_of(message)
    assert program.get(link).status_code == 200
    assert program.post(link[:-2] + "/").status_code == 404
    assert "are off" not in ada.get(PAGE).text
    assert "You are unsubscribed" in program.post(link, {"List-Unsubscribe": "One-Click"}).text
    lab.upload(nights(range(14, 18)))
    assert len(smtp.messages) == 1
    assert "are off" in ada.get(PAGE).text


def test_a_member_ends_only_their_own_subscription(lab, smtp, steady):
    ada, bo = person(lab, "ada"), person(lab, "bo")
    own, other = (
        one.post(PAGE, {"suite": "memory"}, follow=True).context["subscriptions"][0] for one in (ada, bo)
    )
    for one in (own, other):
        ada.post(PAGE, {"remove": one.id})
    slow_down(lab, "copy")
    assert mailed(smtp) == ["bo"]


def test_a_member_leaves_an_admins_channel_and_an_empty_one_is_failing(lab, smtp, steady):
    channel = lab.ok("POST", "channels/", {"kind": "email", "to": ["ada@example.com"]})
    slow_down(lab, "copy")
    assert smtp.messages[0]["List-Unsubscribe"].endswith(f"{PAGE}>")
    assert "List-Unsubscribe-Post" not in smtp.messages[0]
    person(lab, "ada").post(PAGE, {"leave": channel["id"]})
    assert "no address left" in lab.get(f"channels/{channel['id']}/")["last_error"]


@pytest.mark.parametrize(("filters", "told"), [("suites", ["mem*"]), ("metrics", ["copy time"])])
def test_a_channel_goes_by_suite_or_metric(lab, hook, steady, filters, told):
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, filters: told})
    slow_down(lab, "copy", "launch")
    assert [change["benchmark"] for change in hook.messages[0]["alerts"][0]["changes"]] == ["copy"]


def test_an_owner_is_assigned_and_told_and_a_persons_choice_stands(lab, smtp, steady):
    person(lab, "ada")
    person(lab, "bo", "maintainer").post(
        "/projects/lab/settings/owners/", {"suite": "memory", "owner": "Ada"}
    )
    lab.ok("POST", "owners/", {"suite": "overhead", "owner": "bo"})
    slow_down(lab, "copy")
    assert lab.only_alert()["assignee"] == "ada"
    assert mailed(smtp) == ["ada"]
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": ""})
    lab.project.alerts.update(notification_due=True)
    lab.settle()
    assert lab.only_alert()["assignee"] == ""


def test_an_owner_must_be_a_member_and_gets_no_earlier_alert(lab, smtp, steady):
    person(lab, "eve", role=None)
    assert lab.call("POST", "owners/", {"suite": "memory", "owner": "eve"}).json()["field"] == "owner"
    slow_down(lab, "copy")
    person(lab, "ada")
    lab.ok("POST", "owners/", {"suite": "memory", "owner": "ada"})
    lab.project.alerts.update(notification_due=True)
    lab.settle()
    assert lab.only_alert()["assignee"] == ""
    assert smtp.messages == []
    lab.ok("DELETE", "members/ada/")
    assert lab.all("owners/") == []


def written_by(lab, number, address):
    lab.project.commits.update(author_email="bo@example.com")
    lab.project.commits.filter(hash=sha(number)).update(author_email=address)


@pytest.mark.parametrize(("role", "expected"), [("viewer", ["ada"]), (None, [])])
def test_only_a_member_is_told_that_bisection_found_their_commit(lab, smtp, role, expected):
    person(lab, "ada", role)
    person(lab, "bo")
    with_gap(lab, history(22, step(13)), 10, 18)
    written_by(lab, 13, "Ada@example.com")
    assert smtp.messages == []
    Agent(lab, step(13)).work()
    assert mailed(smtp) == expected
    for message in smtp.messages:
        assert f"Bisection found the commit: {sha(13)[:10]}" in text_of(message)
        assert f"the lab confirmed your commit {sha(13)[:10]}" in text_of(message)


@pytest.mark.parametrize(("in_turn", "expected"), [(step(20), ["ada"]), (lambda _: 10, [])])
def test_a_rerun_tells_the_author_unless_it_leaves_the_commit_in_doubt(lab, smtp, in_turn, expected):
    person(lab, "ada")
    push(lab, 20)
    lab.upload(history(21, step(20)))
    written_by(lab, 20, "ada@example.com")
    agent = Agent(lab, step(20))
    agent.level_in_turn = in_turn
    agent.work()
    assert lab.only_alert()["state"] == "open"
    assert mailed(smtp) == expected
