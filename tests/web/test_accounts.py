"""Invitations, addresses, password resets, deactivation and names."""

import logging
import re
from html import unescape

import pytest
from click.testing import CliRunner
from django.test import Client
from django.utils import timezone

from benchsite.cli import main
from benchsite.projects import accounts
from benchsite.projects.models import Invitation, Project, User
from tests.support.documents import run
from tests.support.lab import Lab
from tests.support.pages import member

ROOT = "/projects/lab/settings/"
MEMBERS = f"{ROOT}members/"
NEW = "a long new one"
JOIN = {"username": "kim", "password1": NEW, "password2": NEW}
CHANNEL = {"least_percent": 0, "digest_hour": 7}


@pytest.fixture
def admin(lab):
    return member(Client(), lab, "admin")


@pytest.fixture
def vera(lab):
    user = User.objects.create_user("Vera", "vera@example.com", "right")
    lab.project.memberships.create(user=user, role="maintainer")
    return user


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def root(db):
    return browser_of(User.objects.create(username="root", is_superuser=True))


def link_in(smtp):
    return re.search(r"http://127.0.0.1:8000(/\S+)", smtp.messages[-1].get_content())[1]


def log_in(name, password):
    return Client().post("/login/", {"username": name, "password": password}).status_code


def benchsite(*arguments):
    return CliRunner().invoke(main, arguments).output


def hidden_in(page):
    found = re.findall(r'<input type="hidden" name="([\w-]+)"(?: value="([^"]*)")?', page.text)
    return {name: unescape(value) for name, value in found if name != "csrfmiddlewaretoken"}


def test_an_invitation_makes_one_member_with_a_confirmed_address(lab, admin, smtp, client, caplog):
    caplog.set_level(logging.INFO, "benchsite.requests")
    admin.post(MEMBERS, {"email": "kim@example.com", "role": "maintainer"})
    link = link_in(smtp)
    assert "invited as maintainer" in client.get(link).text
    assert "You are a member" in client.post(link, JOIN, follow=True).text
    assert lab.all("members/")[-1] == {"username": "kim", "role": "maintainer"}
    assert User.objects.get(username="kim").email == "kim@example.com"
    assert Client().post(link, JOIN | {"username": "eve"}).status_code == 404
    assert "/invitation/TOKEN/" in caplog.text
    assert link not in caplog.text


@pytest.mark.parametrize("end", ["withdrawn", "expired", "its maker left"])
def test_an_invitation_ends(lab, admin, root, smtp, client, end):
    admin.post(MEMBERS, {"email": "kim@example.com", "role": "admin"})
    if end == "withdrawn":
        admin.post(MEMBERS, {"withdraw": Invitation.objects.get().id})
    elif end == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    else:
        root.post(f"{MEMBERS}{lab.project.memberships.get().id}/", {"role": "admin", "remove": ""})
        assert lab.all("members/") == []
    assert client.post(link_in(smtp), JOIN).status_code == 404


def test_the_token_of_an_admin_who_left_sends_no_dead_invitation(lab, admin, smtp):
    maker = lab.project.memberships.get()
    lab.project.tokens.update(created_by=maker.user)
    lab.ok("POST", "invitations/", {"email": "kim@example.com", "role": "viewer"})
    maker.delete()
    reply = lab.call("POST", "invitations/", {"email": "bo@example.com", "role": "viewer"})
    assert reply.status_code == 400
    assert "no longer an admin" in reply.text
    assert smtp.recipients == [["kim@example.com"]]


def test_an_invitation_demotes_nobody(lab, vera, smtp):
    assert (
        "a member already" in lab.call("POST", "invitations/", {"email": vera.email, "role": "viewer"}).text
    )
    lab.ok("POST", "invitations/", {"email": "other@example.com", "role": "viewer"})
    browser_of(vera).post(link_in(smtp))
    assert lab.all("members/") == [{"username": "Vera", "role": "maintainer"}]


def test_an_invitation_that_was_not_sent_says_so_and_is_not_listed(admin, smtp):
    smtp.refusals.append("550 no")
    reply = admin.post(MEMBERS, {"email": "kim@example.com", "role": "viewer"})
    assert "The mail server did not take the email" in reply.text
    assert not Invitation.objects.exists()


def test_an_address_counts_only_once_its_own_account_confirms_it(vera, admin, smtp):
    own = browser_of(vera)
    own.post("/email/", {"email": "new@example.com", "password": "wrong"})
    assert smtp.messages == []
    own.post("/email/", {"email": "new@example.com", "password": "right"})
    own.get(link_in(smtp))
    assert admin.post(link_in(smtp)).status_code == 404
    assert User.objects.get(id=vera.id).email == "vera@example.com"
    own.post(link_in(smtp))
    assert User.objects.get(id=vera.id).email == "new@example.com"


@pytest.mark.parametrize(("verified", "expected"), [(True, "kim@example.com"), (False, ""), ("false", "")])
def test_single_sign_on_gives_only_a_verified_address(db, verified, expected):
    user = User.objects.create(username="kim")
    accounts.take_address(user, {"email": "kim@example.com", "email_verified": verified})
    assert User.objects.get().email == expected


def test_a_reset_by_email_works_once_and_lifts_the_lockout(vera, smtp, client):
    assert [log_in(name, "wrong") for name in ["vera", "VERA"] * 3][-1] == 429
    client.post("/password/reset/", {"email": "VERA@example.com"}, HTTP_HOST="localhost")
    form = client.get(link_in(smtp)).url
    done = client.post(form, {"new_password1": NEW, "new_password2": NEW}, follow=True)
    assert "Your password is changed" in done.text
    assert log_in("vera", NEW) == 302
    assert "no longer works" in Client().get(link_in(smtp), follow=True).text


def test_a_reset_mails_no_stranger_and_floods_nobody(vera, smtp, client):
    assert client.post("/password/reset/", {"email": "eve@example.com"}).status_code == 302
    assert smtp.messages == []
    statuses = [client.post("/password/reset/", {"email": vera.email}).status_code for _ in range(4)]
    assert statuses == [302, 302, 302, 429]


def test_without_mail_a_superuser_resets_a_password_and_its_lockout(vera, admin, root, client):
    assert "cannot send email" in client.post("/password/reset/", {"email": vera.email}).text
    for _ in range(5):
        log_in("Vera", "wrong")
    form = {"username": "Vera", "action": "reset"}
    assert admin.post("/users/", form).status_code == 403
    assert log_in("Vera", root.post("/users/", form).context["secret"]) == 302


def test_changing_a_password_says_so(vera):
    form = {"old_password": "right", "new_password1": NEW, "new_password2": NEW}
    assert "Your password is changed" in browser_of(vera).post("/password/", form, follow=True).text


def test_a_deactivated_user_is_logged_out_until_activated(lab, vera, admin):
    own = browser_of(vera)
    admin.post(f"{MEMBERS}{vera.memberships.get().id}/", {"role": "viewer", "active": "no"})
    assert own.get("/projects/lab/").url.startswith("/login/")
    assert log_in("Vera", "right") == 200
    assert lab.all("members/")[0] == {"username": "Vera", "role": "maintainer", "deactivated": True}
    benchsite("user", "activate", "vera")
    assert log_in("Vera", "right") == 302


def test_one_projects_admin_cannot_lock_a_user_out_of_another(lab, vera, root):
    Lab("other").project.memberships.create(user=vera, role="viewer")
    assert "only a superuser" in lab.call("PATCH", "members/Vera/", {"deactivated": True}).text
    assert "yourself" in root.post("/users/", {"username": "root", "action": "deactivate"}, follow=True).text
    benchsite("user", "deactivate", "Vera")
    assert list(User.objects.filter(is_active=False)) == [vera]


def test_adding_a_member_again_keeps_their_role(lab, vera, admin):
    assert "a member already" in admin.post(MEMBERS, {"username": "vera", "role": "viewer"}).text
    benchsite("member", "add", "lab", "Vera")
    assert vera.memberships.get().role == "maintainer"


def test_names_that_differ_only_in_case_are_refused(vera, admin, root):
    assert (
        "differs only in case"
        in admin.post(MEMBERS, {"username": "vera", "role": "viewer", "create": "on"}).text
    )
    assert "differs only in case" in benchsite("project", "create", "LAB")
    form = {"name": "Lab", "slug": "Lab", "default_branch": "main"}
    assert "differs only in case" in root.post("/new-project/", form).text
    assert Project.objects.count() == 1


def test_the_first_start_makes_an_admin_beside_an_earlier_user(vera):
    assert log_in("admin", accounts.create_first_admin()) == 302
    assert accounts.create_first_admin() is None


def test_after_a_new_slug_old_links_and_collectors_still_work(lab, admin, client):
    Lab("other")
    assert lab.call("PATCH", "", {"slug": "Other"}).json()["field"] == "slug"
    assert admin.post(f"{ROOT}slug/", {"slug": "gpu"}).url == "/projects/gpu/settings/"
    assert admin.get("/projects/lab/runs/?q=x").url == "/projects/gpu/runs/?q=x"
    assert "gpu" not in client.get("/projects/lab/").url
    lab.ok("POST", "runs/", run(1, {"launch": 1}))
    assert lab.ok("PATCH", "", {"slug": "GPU"})["slug"] == "GPU"
    benchsite("project", "rename", "other", "lab")
    assert lab.call("GET", "runs/").status_code == 404


def test_an_old_settings_page_keeps_a_colleagues_edit(lab, admin):
    shown = hidden_in(admin.get(ROOT))
    typed = {name.removeprefix("initial-"): value for name, value in shown.items()}
    lab.ok("PATCH", "", {"least_effect": 5})
    admin.post(ROOT, shown | typed | {"name": "New"})
    assert lab.get("")["name"] == "New"
    assert lab.get("")["least_effect"] == 5


def test_a_new_address_survives_another_fields_error_without_being_shown(lab, admin, hook):
    page = f"{ROOT}channels/{lab.ok('POST', 'channels/', {'kind': 'slack', 'url': hook.url})['id']}/"
    refused = admin.post(page, CHANNEL | {"url": f"{hook.url}-NEW", "digest_hour": 99})
    assert "SECRET-PATH" not in refused.text
    assert "What you typed is kept" in refused.text
    admin.post(page, hidden_in(refused) | CHANNEL)
    assert lab.project.channels.get().url == f"{hook.url}-NEW"


def test_a_channel_is_ok_only_once_it_has_sent(lab, admin, slack):
    assert ">untested<" in admin.get(f"{ROOT}channels/").text
    lab.ok("POST", f"channels/{lab.project.channels.get().id}/test/")
    lab.settle()
    assert ">ok<" in admin.get(f"{ROOT}channels/").text


def test_the_references_example_run_is_accepted(lab, client):
    upload = client.get("/api/v1/openapi.json").json()["paths"]["/api/v1/projects/{slug}/runs/"]["post"]
    assert lab.ok("POST", "runs/", upload["requestBody"]["content"]["application/json"]["example"])


def test_a_removed_member_cannot_come_back_by_an_unused_invitation(lab, admin, smtp):
    kim = User.objects.create_user("kim", "kim@example.com")
    admin.post(MEMBERS, {"email": "Kim@example.com", "role": "admin"})
    accounts.add(lab.project, "kim", "viewer")
    accounts.remove(lab.project, "kim")
    assert browser_of(kim).post(link_in(smtp)).status_code == 404
