"""A project with something on every page, and the addresses of those pages."""

import html
import re
from urllib.parse import urlencode

from benchsite.projects.models import User
from tests.support.agent import Agent
from tests.support.documents import history, paired_runs, step
from tests.support.routes import every_pattern, filler

MARKUP = "<img src=x onerror=alert(1)>"


def member(client, lab, role):
    user = User.objects.create(username=f"{role}-{User.objects.count()}")
    client.force_login(lab.project.memberships.create(user=user, role=role).user)
    return client


def hidden_inputs(reply):
    """What a page's forms send unseen, without the token that would make a second sending a repeat."""
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', reply.text)
    return {name: html.unescape(value) for name, value in found if name != "csrfmiddlewaretoken"}


def regress(lab, names=("launch",), versions=("1.0", "2.0"), **changes):
    """Runs r0 to r23, with a step and a new driver at r20."""
    setup = lambda n: {"id": f"r{n}", "version": versions[n >= 20]}  # noqa: E731
    lab.upload(history(24, step(20), names, setup=setup, **changes))


def furnish(lab, text="plain"):
    """One of everything that has a page or an action of its own, with `text` wherever people write."""
    facts = {"environment": {text: text}, "components": {text: text}, "telemetry": {text: text}}
    regress(lab, (text,), (text, f"{text}2"), machine=text, model=text, variant=text, **facts)
    place = {"machine": text, "model": text, "variant": text, "version": text}
    base, head = paired_runs((10, 12), {text: 10}, {text: 13}, key="ab-1", **place)
    lab.store([base, head | {"variant": f"{text}2"}])
    lab.ok("PATCH", "", {"name": text})
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"note": text, "assignee": text})
    lab.ok("POST", "channels/", {"kind": "email", "to": ["a@example.com"], "name": text})
    lab.ok("POST", "notes/", {"run": "r20", "text": text})
    lab.ok("PUT", "runs/r20/attachments/report.txt", text.encode())
    lab.ok("POST", "rules/", {"benchmark": f"{text}!", "muted": True})
    lab.ok("POST", "suites/patterns/", {"benchmark": text, "suite": text})
    lab.ok("POST", "pins/", {"dashboard": text, "title": text, "lines": [str(lab.all("series/")[0]["id"])]})
    lab.ok("POST", "tokens/", {"scope": "read", "name": text})
    agent = Agent(lab, machine=text, host=text, branches=["main", text])
    agent.claim(drivers=text)
    lab.ok("POST", f"alerts/{lab.only_alert()['id']}/investigations/", {"kind": "confirm"})
    agent.report(agent.claim(), "build_failed", message=text, log=text)
    lab.project.memberships.create(user=User.objects.create(username="spare"), role="viewer")
    lab.settle()


def every_address(lab):
    """From the URL patterns, so that a new page cannot be left out."""
    return list(map(filler(lab), (route for route, _ in every_pattern() if route.startswith("/projects/"))))


def every_view(lab):
    """The pages that answer a GET, and the states of some that draw on other code."""
    root, series = f"/projects/{lab.project.slug}/", lab.all("series/")[0]
    old, new = (lab.get(f"runs/r{n}/") for n in (19, 20))
    states = [
        f"runs/r20/?series={series['id']}",
        f"benchmarks/?{urlencode({'suite': series['suite']})}",
        f"benchmarks/?{urlencode({'benchmark': series['benchmark']})}",
        "benchmarks/?order=worse",
        "compare/?base=r19&head=r20",
        f"compare/?base=r19&head=r20&series={series['id']}",
        f"releases/?base={old['commit']}&head={new['commit']}",
        f"compare/?by=commit&head={new['commit']}",
        f"compare/?by=driver&base={old['driver_version']}&head={new['driver_version']}",
        f"compare/?by=device&base={series['testbed']}&head={series['testbed']}&verdict=same&verdict=unsure",
        "compare/?by=pairing&head=ab-1&verdict=worse&verdict=same&verdict=failed",
    ]
    actions = re.compile(
        r"(delete|revoke|retire|investigate|drivers/compare|cancel|test|resend|notes|pins|move|members/\d+)/$"
    )
    return [page for page in every_address(lab) if page.endswith("/") and not actions.search(page)] + [
        root + state for state in states
    ]
