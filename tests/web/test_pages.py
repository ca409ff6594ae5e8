import gzip
import re

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchsite.projects.models import User
from tests.support.documents import history, run, step

MARKUP = "<img src=x onerror=alert(1)>"


def member(client, lab, role):
    client.force_login(
        lab.project.memberships.create(user=User.objects.create(username=role), role=role).user
    )
    return client


def pages(lab):
    series, alert = lab.all("series/")[0]["id"], lab.all("alerts/")[0]["id"]
    routes = ["", f"series/{series}/", "runs/r20/", "alerts/", f"alerts/{alert}/", "channels/"]
    return [f"/projects/lab/{route}" for route in routes]


def regress(lab, names=("launch",), **changes):
    lab.upload(history(24, step(20), names, setup=lambda n: {"id": f"r{n}"}, **changes))


def test_a_private_project_needs_a_login_and_a_membership(lab, client):
    regress(lab)
    assert {client.get(page).url.split("?")[0] for page in pages(lab)} == {"/login/"}
    client.force_login(User.objects.create(username="outsider"))
    assert {client.get(page).status_code for page in pages(lab)} == {404}
    assert "/projects/lab/" not in client.get("/").text


def test_anyone_reads_a_public_project_but_not_its_channels(lab, client):
    regress(lab)
    lab.ok("PATCH", "", {"public": True})
    assert [client.get(page).status_code for page in pages(lab)] == [200] * 5 + [302]
    assert "1 open" in client.get("/").text


def test_a_viewer_can_change_nothing(lab, client):
    regress(lab)
    member(client, lab, "viewer")
    assert {client.post(page, {"state": "noise"}).status_code for page in pages(lab)} == {403}


def test_users_text_stays_text_on_every_page(lab, client):
    regress(lab, (MARKUP,), machine=MARKUP, model=MARKUP, version=MARKUP, environment={MARKUP: MARKUP})
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"note": MARKUP, "assignee": MARKUP})
    lab.ok("POST", "channels/", {"kind": "email", "to": ["a@example.com"], "name": MARKUP})
    member(client, lab, "admin")
    for page in pages(lab):
        reply = client.get(page, {"q": MARKUP})
        assert (MARKUP in reply.text, "&lt;img src=x" in reply.text) == (False, True), page
        assert "default-src 'self'" in reply["Content-Security-Policy"]


def test_no_page_makes_more_queries_for_more_series(lab, client):
    def queries():
        addresses = pages(lab)
        with CaptureQueriesContext(connection) as captured:
            for page in addresses:
                client.get(page)
        return len(captured)

    member(client, lab, "admin")
    regress(lab)
    few = queries()
    lab.upload(history(24, step(20), [f"b{n}" for n in range(20)], machine="lab-2"))
    assert queries() == few


def test_search_narrows_the_series(lab, client):
    lab.upload([run(1, {"launch": 1, "copy": 1})])
    text = member(client, lab, "viewer").get("/projects/lab/", {"q": "COP b580"}).text
    assert re.findall(r'/series/\d+/">(\w+)<', text) == ["copy"]


def test_an_empty_project_gives_the_next_command(lab, client):
    assert "benchsite-collector run" in member(client, lab, "viewer").get("/projects/lab/").text


def test_a_maintainer_triages_in_bulk_and_marks_a_run_invalid(lab, client):
    regress(lab)
    member(client, lab, "maintainer")
    client.post("/projects/lab/alerts/", {"ids": [lab.only_alert()["id"]], "state": "expected"})
    client.post("/projects/lab/runs/r3/", {"invalid": "true", "reason": "fan"})
    assert (lab.only_alert()["state"], lab.only_alert()["log"][-1]["actor"]) == ("expected", "maintainer")
    assert lab.get("runs/r3/")["invalid_reason"] == "fan"


def test_admins_are_shown_a_failing_channel_but_never_its_address(lab, slack, hook, client):
    hook.refusals.append((410, {}))
    regress(lab)
    assert "failing" not in member(client, lab, "viewer").get("/projects/lab/").text
    assert "1 notification channel is failing" in member(client, lab, "admin").get("/projects/lab/").text
    text = client.get("/projects/lab/channels/").text
    assert ("HTTP 410" in text, "SECRET-PATH" in text) == (True, False)


def test_plotly_is_served_from_the_site_compressed_and_cached(client):
    reply = client.get("/assets/plotly-1.js", headers={"Accept-Encoding": "gzip"})
    assert b"plotly.js" in gzip.decompress(reply.content)[:200]
    assert "immutable" in reply["Cache-Control"]


@pytest.mark.django_db
def test_the_migrations_match_the_models(capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out
