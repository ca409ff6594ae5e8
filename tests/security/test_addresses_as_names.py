"""A username or an assignee that is an email address is not published."""

import pytest
from django.test import Client

from benchsite.lab.models import Investigation
from benchsite.projects.models import User
from benchsite.projects.names import public_name
from tests.support.documents import history, step
from tests.support.lab import Lab
from tests.support.pages import every_view, furnish, regress
from tests.support.routes import every_pattern, filler

DOMAIN = "hidden.example"
KIM = f"kim@{DOMAIN}"
PAGES = "/projects/lab/"


def browser_of(name):
    client = Client()
    client.force_login(User.objects.get_or_create(username=name)[0])
    return client


@pytest.fixture
def kim(lab):
    lab.project.memberships.create(user=User.objects.create_user(KIM, password="right"), role="admin")
    lab.ok("PATCH", "", {"public": True, "public_logs": True})
    return browser_of(KIM)


@pytest.fixture
def addresses(lab, kim):
    """Of a public project in which Kim has done each thing that leaves a name."""
    furnish(lab)
    alert, api = lab.only_alert()["id"], Lab.__new__(Lab)
    api.root, api.client = lab.root, kim
    lab.project.investigations.update(state=Investigation.State.CANCELLED)
    kim.post(f"{PAGES}alerts/", {"ids": [alert], "assignee": KIM})
    kim.post(f"{PAGES}runs/r20/notes/", {"text": "new cooler"})
    inquiry = api.ok("POST", f"alerts/{alert}/investigations/", {"kind": "confirm"})
    api.ok("PATCH", f"investigations/{inquiry['id']}/", {"state": "cancelled"})
    api.ok("POST", "jobs/", {"revision": "a" * 40})
    api.ok("DELETE", "runs/r23/")
    lab.settle()
    routes = [route for route, _ in every_pattern() if route.startswith("/api/v1/projects/")]
    own = [f"jobs/{job['id']}/" for job in lab.all("jobs/")]
    return [
        "/",
        *every_view(lab),
        *map(filler(lab), routes),
        *(root + one for one in own for root in (PAGES, lab.root)),
    ]


def showing(text, client, addresses):
    return [address for address in addresses if text.encode() in client.get(address).getvalue()]


def test_no_public_route_shows_the_address(lab, addresses):
    assert showing(DOMAIN, Client(), addresses) == []
    named = showing("kim@…", browser_of("passer-by"), addresses)
    assert {PAGES + "alerts/", PAGES + "runs/r20/", lab.root + "notes/", lab.root + "jobs/"} <= set(named)
    assert showing(DOMAIN, browser_of("passer-by"), named) == []
    assert showing(DOMAIN, Lab("other").client, named) == []


def test_members_read_the_whole_address_wherever_outsiders_read_a_part(kim, addresses):
    named = showing("kim@…", Client(), addresses)
    assert named
    assert showing(KIM, kim, named) == named


def test_a_name_that_only_resembles_an_address_stays():
    assert public_name("Update checkout@v4.1 for kim@a.example.") == "Update checkout@v4.1 for kim@…."


def test_no_filter_confirms_a_guess(lab, kim):
    regress(lab)
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": KIM})

    def found(query):
        on_the_page = Client().get(f"{PAGES}alerts/?{query}").context["alerts"]
        return len(on_the_page), len(Client().get(f"{lab.root}alerts/?{query}").json()["results"])

    for name in ("assignee", "q"):
        for guess in (KIM, "kim@wrong.example", "kim@…"):
            assert found(f"{name}={guess}") == (1, 1)
        assert found(f"{name}=bo@{DOMAIN}") == (0, 0)
    assert found("q=hidden") == found("q=@hid") == (0, 0)


def test_members_and_their_scripts_keep_the_whole_name(lab, kim):
    assert Client().post("/login/", {"username": KIM, "password": "right"}).status_code == 302
    documents = history(24, step(20))
    lab.ok("POST", "suites/patterns/", {"benchmark": "*", "suite": "all"})
    lab.upload(documents[:20])
    assert lab.ok("POST", "owners/", {"suite": "all", "owner": KIM})["owner"] == KIM
    lab.upload(documents[20:])
    assert lab.only_alert()["assignee"] == KIM
    assert [one["assignee"] for one in lab.all(f"alerts/?assignee={KIM}")] == [KIM]
    assert lab.all("alerts/?assignee=kim@other.example") == []
    assert lab.all("owners/")[0]["owner"] == KIM
    assert f'value="{KIM}" placeholder="nobody"' in kim.get(f"{PAGES}settings/owners/").text
    kim.post(f"{PAGES}settings/tokens/", {"scope": "read", "name": "own"})
    assert lab.all("tokens/")[-1]["created_by"] == KIM
    User.objects.create(username="root", is_superuser=True)
    assert f'name="username" value="{KIM}"' in browser_of("root").get("/users/").text


def test_a_members_filter_tells_two_addresses_apart(lab, kim):
    regress(lab)
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": KIM})
    assert len(kim.get(f"{PAGES}alerts/?assignee={KIM}").context["alerts"]) == 1
    other = kim.get(f"{PAGES}alerts/?assignee=kim@other.example")
    assert len(other.context["alerts"]) == 0
    assert f'<option value="{KIM}"' in other.text
