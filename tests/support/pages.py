"""A project with something on every page, and the addresses of those pages."""

import re

from benchsite.projects.models import User
from benchsite.web.urls import project_pages, settings_pages
from tests.support.agent import Agent
from tests.support.documents import history, step

MARKUP = "<img src=x onerror=alert(1)>"
_PATTERNS = [
    *(str(page.pattern) for page in project_pages if hasattr(page, "callback") and page.callback),
    *(f"settings/{page.pattern}" for page in settings_pages),
]


def member(client, lab, role):
    user = User.objects.create(username=f"{role}-{User.objects.count()}")
    client.force_login(lab.project.memberships.create(user=user, role=role).user)
    return client


def regress(lab, names=("launch",), versions=("1.0", "2.0"), **changes):
    """Runs r0 to r23, with a step and a new driver at r20."""
    setup = lambda n: {"id": f"r{n}", "version": versions[n >= 20]}  # noqa: E731
    lab.upload(history(24, step(20), names, setup=setup, **changes))


def furnish(lab, text="plain"):
    """One of everything that has a page or an action of its own, with `text` wherever people write."""
    facts = {"environment": {text: text}, "components": {text: text}, "telemetry": {text: text}}
    regress(lab, (text,), (text, f"{text}2"), machine=text, model=text, variant=text, **facts)
    lab.ok("PATCH", "", {"name": text})
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"note": text, "assignee": text})
    lab.ok("POST", "channels/", {"kind": "email", "to": ["a@example.com"], "name": text})
    lab.ok("POST", "notes/", {"run": "r20", "text": text})
    lab.ok("POST", "rules/", {"benchmark": f"{text}!", "muted": True})
    lab.ok("POST", "tokens/", {"scope": "read", "name": text})
    agent = Agent(lab, machine=text, host=text, branches=["main", text])
    agent.claim(drivers=text)
    lab.ok("POST", f"alerts/{lab.only_alert()['id']}/investigations/", {"kind": "confirm"})
    agent.report(agent.claim(), "build_failed", message=text, log=text)
    lab.project.memberships.create(user=User.objects.create(username="spare"), role="viewer")
    lab.settle()


def every_address(lab):
    """From the URL patterns, so that a new page cannot be left out."""
    project = lab.project
    values = {
        "alert_id": lab.all("alerts/")[0]["id"],
        "series_id": lab.all("series/")[0]["id"],
        "key": "r20",
        "note_id": lab.all("notes/")[0]["id"],
        "machine_id": project.machines.first().id,
        "rule_id": project.rules.first().id,
        "membership_id": project.memberships.get(user__username="spare").id,
        "token_id": project.tokens.last().id,
        "channel_id": project.channels.first().id,
        "kind": "slack",
        "job_id": lab.all("jobs/")[-1]["id"],
        "investigation_id": project.investigations.first().id,
    }
    filled = (re.sub(r"<\w+:(\w+)>", lambda found: str(values[found[1]]), pattern) for pattern in _PATTERNS)
    return [f"/projects/{project.slug}/{route}" for route in filled]


def every_view(lab):
    """The pages that answer a GET, and the states of some that draw on other code."""
    root, series = f"/projects/{lab.project.slug}/", lab.all("series/")[0]
    old, new = (lab.get(f"runs/r{n}/") for n in (19, 20))
    states = [
        f"runs/r20/?series={series['id']}",
        "compare/?base=r19&head=r20",
        f"compare/?by=commit&head={new['commit']}",
        f"compare/?by=driver&base={old['driver_version']}&head={new['driver_version']}",
        f"compare/?by=device&base={series['testbed']}&head={series['testbed']}&verdict=same&verdict=unsure",
    ]
    actions = re.compile(r"(delete|revoke|retire|investigate|cancel|test|notes|members/\d+)/$")
    return [page for page in every_address(lab) if not actions.search(page)] + [
        root + state for state in states
    ]
