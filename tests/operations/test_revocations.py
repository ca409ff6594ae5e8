"""A backup restored over a live site gives back no access that was taken away since."""

import io

import pytest
from django.contrib.auth import authenticate
from django.utils import timezone

from benchsite.notifications.models import Channel
from benchsite.operations import archive, backup, tables
from benchsite.projects import accounts, addresses, tokens
from benchsite.projects.models import Project, User
from benchsite.results.models import Run
from tests.support.documents import history, run, step

pytestmark = pytest.mark.usefixtures("transactional_db")


def backed_up():
    backup.write(file := io.BytesIO())
    return file


def restored(file):
    return backup.replace_all(archive.Reader(file))


def test_a_revoked_token_stays_revoked_and_the_others_work(lab):
    token, secret = tokens.issue(lab.project, "upload")
    file = backed_up()
    lab.ok("DELETE", f"tokens/{token.id}/")
    assert restored(file) == [f"The token {token.prefix} stays revoked."]
    assert tokens.find(secret) is None
    assert tokens.find(lab.token)


def test_a_token_stays_revoked_when_too_old_a_backup_was_restored_first(lab):
    older = backed_up()
    token, secret = tokens.issue(lab.project, "upload")
    newer = backed_up()
    tokens.revoke(token)
    restored(older)
    restored(newer)
    assert tokens.find(secret) is None


def test_a_replaced_password_stays_replaced(lab):
    leaked = accounts.create("vera")
    file = backed_up()
    current = accounts.reset_password(User.objects.get(username="vera"))
    restored(file)
    assert authenticate(username="vera", password=leaked) is None
    assert authenticate(username="vera", password=current)


def test_a_disabled_user_stays_disabled_and_a_former_superuser_ordinary(lab):
    accounts.create("vera", superuser=True)
    file = backed_up()
    User.objects.update(is_active=False, is_superuser=False)
    restored(file)
    assert not User.objects.get().is_active
    assert not User.objects.get().is_superuser


def test_members_keep_the_lesser_of_their_two_roles(lab):
    for name, role in {"left": "admin", "demoted": "admin", "promoted": "viewer"}.items():
        lab.project.memberships.create(user=User.objects.create(username=name), role=role)
    file = backed_up()
    lab.project.memberships.filter(user__username="left").delete()
    lab.project.memberships.update(role="maintainer")
    restored(file)
    roles = dict(lab.project.memberships.values_list("user__username", "role"))
    assert roles == {"demoted": "maintainer", "promoted": "viewer"}


def test_a_project_and_its_logs_stay_private(lab):
    lab.ok("PATCH", "", {"public": True, "public_logs": True})
    file = backed_up()
    lab.ok("PATCH", "", {"public": False, "public_logs": False})
    restored(file)
    assert not Project.objects.get().public
    assert not Project.objects.get().public_logs


def test_a_replaced_webhook_address_stays_replaced(lab, slack, hook):
    file = backed_up()
    lab.ok("PATCH", f"channels/{Channel.objects.get().id}/", {"url": f"{hook.url}-NEW"})
    restored(file)
    lab.upload(history(22, step(20, to=20)))
    assert [request.path for request in hook.requests] == ["/services/SECRET-PATH-NEW"]


def test_a_removed_channel_comes_back_but_sends_nothing_until_an_admin_says_so(lab, slack):
    route, file = f"channels/{Channel.objects.get().id}/", backed_up()
    lab.ok("DELETE", route)
    assert "had been removed" in restored(file)[0]
    lab.upload(history(22, step(20, to=20)))
    assert slack == []
    lab.ok("POST", f"{route}resend/")
    lab.settle()
    assert len(slack) == 1


def test_a_message_that_went_out_after_the_backup_is_not_repeated(lab, slack, hook):
    hook.refusals.append((503, {}))
    lab.upload(history(22, step(20, to=20)))
    Channel.objects.update(paused_until=timezone.now())
    file = backed_up()
    lab.settle()
    restored(file)
    lab.settle()
    assert len(slack) == 1


def test_the_admin_of_a_fresh_site_does_not_lend_its_password_to_the_backups(lab):
    original = accounts.create("admin", superuser=True)
    file = backed_up()
    User.objects.update(date_joined=timezone.now(), password="that of the fresh site")
    assert restored(file) == []
    assert authenticate(username="admin", password=original)


def test_a_standby_that_is_given_a_newer_backup_takes_its_newer_passwords(lab):
    accounts.create("vera")
    on_standby = User.objects.get().password
    current = accounts.reset_password(User.objects.get())
    lab.upload([run(1, {"launch": 1}), run(2, {"launch": 1})])
    file = backed_up()
    User.objects.update(password=on_standby)
    tables.set_last_id(Run, 1)
    Run.objects.filter(id__gt=1).delete()
    restored(file)
    assert authenticate(username="vera", password=current)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [("admin", "", 200), ("", "admin", 200), ("site", "", 400), ("", "site", 400), ("admin", "site", 400)],
)
def test_a_restore_keeps_who_may_activate_a_user(lab, before, after, status):
    def deactivate(by):
        if by == "admin":
            lab.ok("PATCH", "members/vera/", {"deactivated": True})
        elif by:
            accounts.set_active(User.objects.get(), False)

    lab.project.memberships.create(user=User.objects.create(username="vera"), role="viewer")
    deactivate(before)
    file = backed_up()
    deactivate(after)
    restored(file)
    assert lab.call("PATCH", "members/vera/", {"deactivated": False}).status_code == status


def test_a_restore_forgets_no_address_of_a_member(lab):
    vera = User.objects.create(username="vera", email="old@example.com")
    lab.project.memberships.create(user=vera, role="viewer")
    lab.ok("POST", "channels/", {"kind": "email", "to": ["old@example.com", "team@example.com"]})
    file = backed_up()
    addresses.set_confirmed(vera, "new@example.com")
    restored(file)
    lab.ok("DELETE", "members/vera/")
    assert Channel.objects.get().to == ["team@example.com"]
