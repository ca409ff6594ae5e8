import re

import pytest
from django.test import Client

from benchsite.projects.models import User
from tests.support.pages import member, regress

ROOT = "/projects/lab/settings/"
CHANNEL = {"least_percent": 0, "digest_hour": 7}


@pytest.fixture
def admin(lab, client):
    return member(client, lab, "admin")


def secret_in(reply):
    assert "no-store" in reply["Cache-Control"]
    return re.search(r'<pre id="secret">(\w+)<', reply.text)[1]


def test_a_higher_least_effect_or_a_rule_withdraws_an_alert(lab, admin):
    regress(lab)
    general = {
        "name": "Lab",
        "default_branch": "main",
        "tracked_branches": "a/*\r\n\r\nb",
        "least_effect": 50,
        "bisect_budget": 30,
        "silence_minutes": 15,
    }
    admin.post(ROOT, general)
    lab.settle()
    assert (lab.alerts(), lab.get("")["tracked_branches"]) == ([], ["a/*", "b"])
    admin.post(f"{ROOT}thresholds/", {"benchmark": "la*", "least_effect": 5})
    lab.settle()
    assert len(lab.alerts()) == 1
    admin.post(f"{ROOT}thresholds/{lab.all('rules/')[0]['id']}/delete/")
    assert lab.all("rules/") == []


def test_a_refused_form_saves_nothing_and_says_why(lab, admin):
    reply = admin.post(
        ROOT,
        {"name": "New", "default_branch": "main", "least_effect": 1, "commit_url": "javascript:{commit}"},
    )
    assert ("Enter a valid URL" in reply.text, lab.get("")["name"]) == (True, "lab")
    assert "Give a least effect, or mute it" in admin.post(f"{ROOT}thresholds/", {"benchmark": "x"}).text


def test_a_token_is_shown_once_works_and_is_revoked(lab, admin):
    secret = secret_in(admin.post(f"{ROOT}tokens/", {"name": "ci", "scope": "read", "days": 30}))
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert (script.get(f"{lab.root}runs/").status_code, secret in admin.get(f"{ROOT}tokens/").text) == (
        200,
        False,
    )
    admin.post(f"{ROOT}tokens/{lab.project.tokens.last().id}/revoke/")
    assert script.get(f"{lab.root}runs/").status_code == 401


def test_a_new_user_gets_a_password_and_a_taken_name_is_never_reset(lab, admin):
    form = {"username": "kim", "role": "viewer"}
    assert "no user of that name" in admin.post(f"{ROOT}members/", form).text
    password = secret_in(admin.post(f"{ROOT}members/", form | {"create": "on"}))
    assert "already exists" in admin.post(f"{ROOT}members/", form | {"create": "on"}).text
    assert Client().login(username="kim", password=password)
    assert lab.all("members/")[-1] == form


def test_the_last_admin_stays_until_there_is_another(lab, admin):
    own = f"{ROOT}members/{lab.project.memberships.get().id}/"
    assert "is the last admin" in admin.post(own, {"role": "viewer"}, follow=True).text
    assert lab.call("DELETE", "members/admin-0/").status_code == 400
    lab.ok("POST", "members/", {"username": User.objects.create(username="kim").username, "role": "admin"})
    assert admin.post(own, {"role": "admin", "remove": ""}).url == "/"
    assert lab.all("members/") == [{"username": "kim", "role": "admin"}]


def test_a_channel_is_made_edited_and_removed_and_its_address_never_shown(lab, admin, hook):
    assert secret_in(admin.post(f"{ROOT}channels/new/webhook/", CHANNEL | {"url": hook.url}))
    page = f"{ROOT}channels/{lab.project.channels.get().id}/"
    admin.post(page, CHANNEL | {"benchmarks": "launch\ncopy*", "kinds": ["regression"]})
    regress(lab)
    assert (lab.all("channels/")[0]["benchmarks"], len(hook.requests)) == (["launch", "copy*"], 1)
    refused = admin.post(page, {"url": hook.url})
    assert all(
        "SECRET-PATH" not in reply.text for reply in (admin.get(page), admin.get(f"{ROOT}channels/"), refused)
    )
    admin.post(f"{page}delete/")
    assert lab.all("channels/") == []


def test_a_bad_address_is_refused_beside_its_field(lab, admin):
    assert "Expected an http" in admin.post(f"{ROOT}channels/new/slack/", CHANNEL | {"url": "ftp://x"}).text
    assert (
        "valid email"
        in admin.post(f"{ROOT}channels/new/email/", CHANNEL | {"to": "a@example.com\nnobody"}).text
    )
    assert lab.all("channels/") == []


def test_admins_are_shown_a_failing_channel(lab, slack, hook, client):
    hook.refusals.append((410, {}))
    regress(lab)
    assert "is failing" not in member(client, lab, "viewer").get("/projects/lab/").text
    assert "1 notification channel is failing" in member(client, lab, "admin").get("/projects/lab/").text
    assert "HTTP 410" in client.get(f"{ROOT}channels/").text
