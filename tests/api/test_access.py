import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from benchsite.api.urls import project_routes
from benchsite.projects import tokens
from benchsite.projects.models import Token, User
from tests.support.documents import run
from tests.support.lab import Lab

CALLS = [
    (method.upper(), re.sub(r"<.*?>", "1", str(route.pattern)))
    for route in project_routes
    for method in ("get", "post", "patch", "delete")
    if hasattr(route.callback.view_class, method)
]
READS = {
    (method, route)
    for method, route in CALLS
    if method == "GET" and not re.match("channels|tokens|members", route)
}
UPLOADS = {
    ("POST", route) for route in ("runs/", "commits/", "agents/claim/", "agents/heartbeat/", "jobs/1/report/")
}
MAINTENANCE = {
    *(("PATCH", route) for route in ("runs/1/", "series/1/", "alerts/", "alerts/1/")),
    *(("PATCH", route) for route in ("machines/", "jobs/1/", "investigations/1/")),
    *(("POST", f"{things}/") for things in ("rules", "notes", "jobs", "alerts/1/investigations")),
    *(("DELETE", f"{things}/1/") for things in ("rules", "notes")),
    *(("POST", f"{things}/merge/") for things in ("machines", "benchmarks")),
    *(("DELETE", f"{things}/aliases/1/") for things in ("machines", "benchmarks")),
}


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def allowed(client, lab):
    def gets_in(method, route):
        reply = client.generic(method, lab.root + route, "{}")
        assert reply.status_code < 500
        return reply.status_code not in (401, 403) and b"no project" not in reply.getvalue()

    return {call for call in CALLS if gets_in(*call)}


def test_a_private_project_opens_to_no_stranger(lab):
    outsider = Client()
    outsider.force_login(User.objects.create(username="outsider"))
    for client in (Client(), bearer("wrong"), Lab("other").client, outsider):
        assert allowed(client, lab) == set()


def test_a_private_project_looks_like_a_missing_one(lab):
    for client in (Client(), Lab("other").client):
        statuses = {client.get(f"/api/v1/projects/{slug}/runs/").status_code for slug in ("lab", "none")}
        assert len(statuses) == 1


def test_a_public_project_is_read_only_to_strangers(lab):
    lab.ok("PATCH", "", {"public": True})
    assert allowed(Client(), lab) == allowed(Lab("other").client, lab) == READS


@pytest.mark.parametrize(("scope", "expected"), [("read", READS), ("upload", READS | UPLOADS)])
def test_a_token_does_what_its_scope_says(lab, scope, expected):
    assert allowed(bearer(lab.ok("POST", "tokens/", {"scope": scope})["token"]), lab) == expected


@pytest.mark.parametrize(
    ("role", "expected"),
    [("viewer", READS), ("maintainer", READS | UPLOADS | MAINTENANCE), ("admin", set(CALLS))],
)
def test_a_member_does_what_the_role_says(lab, client, role, expected):
    client.force_login(
        lab.project.memberships.create(user=User.objects.create(username="kim"), role=role).user
    )
    assert allowed(client, lab) == expected


def test_an_id_of_another_project_is_not_found(lab):
    other = Lab("other")
    other.upload([run(1, {"launch": 1})])
    series, token = other.series()["id"], other.all("tokens/")[0]["id"]
    calls = [("GET", f"series/{series}/points/"), ("GET", "runs/lab-1-1/"), ("DELETE", f"tokens/{token}/")]
    assert {lab.call(*call).status_code for call in calls} == {404}


def test_a_token_is_stored_hashed_and_shown_once(lab):
    secret = lab.ok("POST", "tokens/", {"scope": "read"})["token"]
    assert secret not in str(list(Token.objects.values())) + str(lab.all("tokens/"))


def test_a_revoked_or_expired_token_opens_nothing(lab):
    revoked = lab.ok("POST", "tokens/", {"scope": "read"})
    lab.ok("DELETE", f"tokens/{revoked['id']}/")
    _, expired = tokens.issue(lab.project, "read", expires_at=timezone.now() - timedelta(seconds=1))
    assert {bearer(one).get(f"{lab.root}runs/").status_code for one in (revoked["token"], expired)} == {401}
