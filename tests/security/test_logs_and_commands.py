"""Who sees logs and commands in a public project, on every page and route."""

import pytest
from django.test import Client

from benchsite.projects import tokens
from benchsite.projects.models import User
from tests.support.agent import Agent
from tests.support.documents import history, step
from tests.support.lab import Lab
from tests.support.pages import every_view, furnish, member
from tests.support.routes import every_pattern, filler

SECRETS = {"in-command", "in-result-log", "in-variables", "in-build-log", "in-job-message"}


@pytest.fixture
def addresses(lab):
    """Of a public project that has one of the `SECRETS` in each kind of log and command."""
    documents = history(
        24, step(20, to=20), ["saxpy"], machine="lab-2", environment={"env of t": "in-variables"}
    )
    for document in documents:
        document["results"][0] |= {"command": "./saxpy --key in-command", "log": "in-result-log"}
    furnish(lab)
    lab.upload(documents)
    agent = Agent(lab, machine="lab-2")
    agent.claim()
    lab.ok("POST", "jobs/", {"revision": "a" * 40, "machine": "lab-2"})
    job = agent.claim()
    agent.report(job, "build_failed", message="in-job-message", log="in-build-log")
    lab.ok("PATCH", "", {"public": True})
    lab.settle()

    series = lab.series("saxpy")["id"]
    own = [f"jobs/{job['id']}/", f"runs/lab-2-20/?series={series}", f"series/{series}/"]
    own += [f"alerts/{alert['id']}/" for alert in lab.all("alerts/")]
    routes = [route for route, _ in every_pattern() if route.startswith("/api/v1/projects/")]
    return [
        *every_view(lab),
        *map(filler(lab), routes),
        *(f"/projects/lab/{one}" for one in own),
        *(lab.root + one.partition("?")[0] for one in own),
    ]


def seen_by(client, addresses):
    text = "".join(client.get(address).getvalue().decode() for address in addresses)
    return {secret for secret in SECRETS if secret in text}


def test_strangers_see_no_log_or_command_until_the_project_publishes_them(lab, addresses):
    logged_in = Client()
    logged_in.force_login(User.objects.create(username="passer-by"))
    assert seen_by(Client(), addresses) == set()
    assert seen_by(logged_in, addresses) == set()
    assert seen_by(Lab("other").client, addresses) == set()
    lab.ok("PATCH", "", {"public_logs": True})
    assert seen_by(Client(), addresses) == SECRETS
    lab.ok("PATCH", "", {"public": False})
    assert seen_by(Client(), addresses) == set()


def test_viewers_and_read_tokens_see_logs_and_commands(lab, client, addresses):
    reader = Client(headers={"Authorization": f"Bearer {tokens.issue(lab.project, 'read')[1]}"})
    assert seen_by(reader, [one for one in addresses if one.startswith("/api/")]) == SECRETS
    pages = [one for one in addresses if one.startswith("/projects/")]
    assert seen_by(member(client, lab, "viewer"), pages) == SECRETS
