"""What a page's form refuses, the API refuses, and the other way round."""

import pytest

from benchsite.projects.models import Project
from tests.support.agent import Agent
from tests.support.pages import member, regress

TEXTS = ["", " ", "a\0b", *("x" * (most + extra) for most in (100, 150, 200, 500, 1000) for extra in (0, 1))]
NUMBERS = [-1, 0, 1, 1.5, 23, 24, 500, 501, 1000, 1001, 100_001, 2**31, "nan", "inf", "many"]
LINKS = [
    "",
    "javascript:alert(1)",
    "ftp://example.com/{commit}",
    "https://example.com/",
    "https://a.org/{commit}",
]
LISTS = [[], ["x" * 200], ["x" * 201], ["x"] * 100, ["x"] * 101]
ADDRESSES = [[], ["nobody"], ["a@example.com"] * 100, ["a@example.com"] * 101]


def disagreements(lab, client, page, method, route, usual, trials, api_only=None):
    """The trials that only one side accepts. Each changes one field of the `usual` input."""
    found, outcomes = [], set()
    for name, value in [(name, value) for name, values in trials.items() for value in values]:
        # The page would ask before it replaced the rule of an earlier trial.
        lab.project.rules.all().delete()
        body = usual | {name: value}
        typed = {key: "\n".join(one) if isinstance(one, list) else one for key, one in body.items()}
        reply = client.post(f"/projects/lab/{page}", typed)
        flashed = list(reply.wsgi_request._messages)
        client.cookies.pop("messages", None)
        refused = "errorlist" in reply.text or any(one.level_tag == "error" for one in flashed)
        status = lab.call(method, route, body | (api_only or {})).status_code
        outcomes.add(refused)
        if status not in ([400] if refused else [200, 201]):
            found.append((name, str(value)[:20], status))
    assert outcomes == {True, False}
    return found


def test_settings_rules_tokens_and_channels_take_the_same_input(lab, client):
    member(client, lab, "admin")
    usual = {name: value for name in Project.SETTINGS if (value := getattr(lab.project, name))}
    trials = {"name": TEXTS, "default_branch": TEXTS, "tracked_branches": LISTS, "commit_url": LINKS}
    trials |= dict.fromkeys(["least_effect", "bisect_budget", "silence_minutes"], NUMBERS)
    assert disagreements(lab, client, "settings/", "PATCH", "", usual, trials) == []

    usual = {"benchmark": "saxpy", "least_effect": 3}
    trials = {"benchmark": TEXTS, "least_effect": NUMBERS}
    assert disagreements(lab, client, "settings/thresholds/", "POST", "rules/", usual, trials) == []

    trials = {"name": TEXTS, "scope": ["", "root", "admin"]}
    assert disagreements(lab, client, "settings/tokens/", "POST", "tokens/", {"scope": "read"}, trials) == []

    channel = f"channels/{lab.ok('POST', 'channels/', {'kind': 'email', 'to': ['a@example.com']})['id']}/"
    usual = {"to": ["a@example.com"], "least_percent": 0, "digest_hour": 7}
    trials = {
        "name": TEXTS,
        "to": ADDRESSES,
        "devices": LISTS,
        "least_percent": NUMBERS,
        "digest_hour": NUMBERS,
    }
    assert disagreements(lab, client, f"settings/{channel}", "PATCH", channel, usual, trials) == []


def test_triage_notes_and_jobs_take_the_same_input(lab, client):
    member(client, lab, "maintainer")
    regress(lab)
    alert = f"alerts/{lab.only_alert()['id']}/"
    trials = {"state": ["fixed", "noise"], "assignee": TEXTS, "bug_url": LINKS, "note": ["x" * 10_001, ""]}
    assert disagreements(lab, client, alert, "PATCH", alert, {"state": "open"}, trials) == []

    trials = {"text": TEXTS}
    assert disagreements(lab, client, "runs/r3/notes/", "POST", "notes/", {}, trials, {"run": "r3"}) == []

    Agent(lab, pull_requests=True).claim()
    trials = {"revision": ["abc123", "A" * 40], "branch": ["", "main", "x" * 201], "pull_request": NUMBERS}
    assert disagreements(lab, client, "lab/", "POST", "jobs/", {"revision": "a" * 40}, trials) == []


def test_a_token_cannot_be_made_already_expired(lab):
    reply = lab.call("POST", "tokens/", {"scope": "read", "expires_at": "2021-05-04T00:00:00Z"})
    assert reply.json()["field"] == "expires_at"
    assert len(lab.all("tokens/")) == 1


@pytest.mark.parametrize("days", [0, -1, 10**12])
def test_a_token_needs_a_possible_number_of_days(lab, client, days):
    reply = member(client, lab, "admin").post(
        "/projects/lab/settings/tokens/", {"scope": "read", "days": days}
    )
    assert list(reply.context["form"].errors) == ["days"]


@pytest.mark.parametrize("rest", [{}, {"muted": False}, {"muted": False, "least_effect": None}], ids=str)
def test_a_rule_that_does_nothing_is_refused(lab, client, rest):
    assert lab.call("POST", "rules/", {"benchmark": "saxpy", **rest}).status_code == 400
    page = member(client, lab, "admin").post("/projects/lab/settings/thresholds/", {"benchmark": "saxpy"})
    assert "Give a least effect, or mute it." in page.text
    assert lab.all("rules/") == []
