"""Which addresses leave a shared channel with a member, and who may bring a deactivated user back."""

import re

import pytest
from click.testing import CliRunner
from django.test import Client

from benchsite.cli import main
from benchsite.projects.models import User
from tests.support.lab import Lab

TEAM = "team@example.com"


def benchsite(*arguments):
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output


def joined(lab, name, email="", **fields):
    user = User.objects.create(username=name, email=email, **fields)
    lab.project.memberships.create(user=user, role="admin" if name == "boss" else "viewer")
    client = Client()
    client.force_login(user)
    return client


def link_in(smtp):
    return re.search(r"http://127.0.0.1:8000(/\S+)", smtp.messages[-1].get_content())[1]


def waiting_for(lab, *addresses):
    channel = lab.ok("POST", "channels/", {"kind": "email", "to": [*addresses, TEAM]})
    lab.ok("POST", f"channels/{channel['id']}/test/")


def sent_to(lab, smtp):
    lab.settle()
    return smtp.recipients[-1]


def changed(lab, smtp):
    joined(lab, "ada", "ada@example.com")
    benchsite("user", "email", "ada", "second@example.com")
    benchsite("user", "email", "ada", "third@example.com")


def cleared(lab, smtp):
    joined(lab, "ada", "ada@example.com").post("/email/", {"email": ""})
    benchsite("user", "email", "ada", "")


def only_a_username(lab, smtp):
    joined(lab, "ada@example.com")


def tagged(lab, smtp):
    joined(lab, "ada", "ada+benchsite@example.com")


def invited_there(lab, smtp):
    ada = joined(lab, "ada", "home@example.com")
    lab.ok("POST", "invitations/", {"email": "ada@example.com", "role": "viewer"})
    ada.post(link_in(smtp))


@pytest.mark.parametrize("becomes", [changed, cleared, only_a_username, tagged, invited_there])
@pytest.mark.parametrize(("method", "body"), [("DELETE", None), ("PATCH", {"deactivated": True})])
def test_every_address_of_a_former_member_leaves_the_channels(lab, smtp, becomes, method, body):
    becomes(lab, smtp)
    waiting_for(lab, "Ada@Example.com", "ada+gpu@example.com")
    lab.ok(method, f"members/{User.objects.get().username}/", body)
    assert sent_to(lab, smtp) == [TEAM]


def test_a_mailbox_that_another_member_shares_stays(lab, smtp):
    joined(lab, "ada", "team+ada@example.com")
    joined(lab, "bo", "team+bo@example.com")
    waiting_for(lab, "team+ada@example.com")
    lab.ok("DELETE", "members/ada/")
    assert sent_to(lab, smtp) == [TEAM]


def test_an_address_that_has_passed_to_another_member_stays(lab, smtp):
    joined(lab, "ada", "lead@example.com")
    benchsite("user", "email", "ada", "ada@example.com")
    joined(lab, "bo", "lead@example.com")
    waiting_for(lab, "lead@example.com")
    lab.ok("DELETE", "members/ada/")
    assert sent_to(lab, smtp) == ["lead@example.com", TEAM]


def test_only_the_site_takes_a_user_off_the_channels_of_other_projects(lab, smtp):
    joined(lab, "ada", "ada@example.com")
    waiting_for(other := Lab("other"), "ada@example.com")
    lab.ok("PATCH", "members/ada/", {"deactivated": True})
    assert other.all("channels/")[0]["to"] == ["ada@example.com", TEAM]
    benchsite("user", "deactivate", "ada")
    assert sent_to(other, smtp) == [TEAM]


def test_a_member_can_take_a_former_address_off_a_channel(lab, smtp):
    ada = joined(lab, "ada", "old@example.com")
    benchsite("user", "email", "ada", "new@example.com")
    waiting_for(lab, "old@example.com")
    ada.post("/projects/lab/subscriptions/", {"leave": lab.all("channels/")[0]["id"]})
    assert sent_to(lab, smtp) == [TEAM]


def is_active():
    return User.objects.get(username="ada").is_active


@pytest.mark.parametrize("by", ["superuser", "command line"])
@pytest.mark.parametrize("admin_was_first", [False, True])
def test_an_admin_cannot_undo_what_the_site_deactivated(lab, by, admin_was_first):
    joined(lab, "ada")
    boss, root = joined(lab, "boss"), joined(lab, "root", is_superuser=True)
    if admin_was_first:
        lab.ok("PATCH", "members/ada/", {"deactivated": True})
    if by == "superuser":
        root.post("/users/", {"username": "ada", "action": "deactivate"})
    else:
        benchsite("user", "deactivate", "ada")
    lab.ok("PATCH", "members/ada/", {"deactivated": True})
    assert "only a superuser" in lab.call("PATCH", "members/ada/", {"deactivated": False}).text
    page = f"/projects/lab/settings/members/{lab.project.memberships.get(user__username='ada').id}/"
    assert ">Activate<" not in boss.post(page, {"role": "viewer", "active": "yes"}, follow=True).text
    assert not is_active()
    root.post(page, {"role": "viewer", "active": "yes"})
    assert is_active()


def test_an_admin_can_undo_what_an_admin_deactivated(lab):
    joined(lab, "ada")
    benchsite("user", "deactivate", "ada")
    benchsite("user", "activate", "ada")
    lab.ok("PATCH", "members/ada/", {"deactivated": True})
    assert ">Activate<" in joined(lab, "boss").get("/projects/lab/settings/members/").text
    assert "deactivated" not in lab.ok("PATCH", "members/ada/", {"deactivated": False})
    assert is_active()
