"""Forms that are sent twice, too late, or while the site is in trouble."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection
from django.test import Client

from benchsite.projects import tokens
from benchsite.projects.models import Submission, User
from benchsite.web import submissions
from tests.support.documents import run
from tests.support.pages import hidden_inputs, member, regress

ROOT = "/projects/lab/settings/"
TOKENS = f"{ROOT}tokens/"


@pytest.fixture
def admin(lab):
    return member(Client(enforce_csrf_checks=True), lab, "admin")


def filled(client, page, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(page).text)[1]
    return {"csrfmiddlewaretoken": token, **fields}


def secret_in(reply):
    return re.search(r'<pre id="secret">(\w+)<', reply.text)[1]


def test_a_reload_shows_the_same_token_and_makes_no_other(lab, admin):
    form = filled(admin, TOKENS, name="ci", scope="read")
    first, second = admin.post(TOKENS, form), admin.post(TOKENS, form)
    assert secret_in(first) == secret_in(second)
    assert "no-store" in second["Cache-Control"]
    assert lab.project.tokens.filter(name="ci").count() == 1
    assert secret_in(first) not in str(list(Submission.objects.values()))


def test_the_same_fields_from_a_new_page_act_again(lab, admin):
    for _ in range(2):
        admin.post(TOKENS, filled(admin, TOKENS, name="ci", scope="read"))
    assert lab.project.tokens.filter(name="ci").count() == 2


def test_a_reload_keeps_a_new_users_password(admin):
    form = filled(admin, f"{ROOT}members/", username="kim", role="viewer", create="on")
    admin.post(f"{ROOT}members/", form)
    assert Client().login(username="kim", password=secret_in(admin.post(f"{ROOT}members/", form)))


def test_a_double_click_is_told_its_outcome_once_and_a_later_repeat_that_nothing_happened(
    lab, admin, monkeypatch
):
    page = f"{ROOT}channels/new/email/"
    form = filled(admin, page, to="a@example.com", least_percent=0, digest_hour=7)
    admin.post(page, form)
    assert admin.post(page, form, follow=True).text.count("Saved") == 1
    monkeypatch.setattr(submissions, "DOUBLE_CLICK_SECONDS", -1)
    late = admin.post(page, form, follow=True).text
    assert "Saved" not in late
    assert "nothing was done a second time" in late
    assert lab.project.channels.count() == 1


def test_an_old_secret_is_not_shown_again(lab, admin, monkeypatch):
    form = filled(admin, TOKENS, name="ci", scope="read")
    secret = secret_in(admin.post(TOKENS, form))
    monkeypatch.setattr(submissions, "RELOAD_SECONDS", -1)
    assert secret not in admin.post(TOKENS, form, follow=True).text
    assert lab.project.tokens.filter(name="ci").count() == 1


def test_going_back_to_an_earlier_choice_acts(lab, admin):
    kim = lab.project.memberships.create(user=User.objects.create(username="kim"), role="viewer")
    form = filled(admin, f"{ROOT}members/")
    for role in ("admin", "maintainer", "admin"):
        admin.post(f"{ROOT}members/{kim.id}/", form | {"role": role})
        assert lab.project.memberships.get(id=kim.id).role == role


def test_a_refused_form_can_be_sent_again(lab, admin):
    form = filled(admin, f"{ROOT}members/", username="kim", role="viewer")
    assert "no user of that name" in admin.post(f"{ROOT}members/", form).text
    User.objects.create(username="kim")
    admin.post(f"{ROOT}members/", form)
    assert lab.project.memberships.filter(user__username="kim").exists()


@pytest.mark.django_db(transaction=True)
def test_clicks_that_arrive_together_act_once(lab, admin):
    def click(_):
        browser = Client(enforce_csrf_checks=True)
        browser.cookies.update(admin.cookies)
        try:
            return secret_in(browser.post(TOKENS, form))
        finally:
            connection.close()

    form = filled(admin, TOKENS, name="ci", scope="read")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(click, range(4)))) == 1
    assert lab.project.tokens.filter(name="ci").count() == 1


def test_a_stale_form_says_that_nothing_was_saved_and_leads_back(admin):
    reply = admin.post(TOKENS, {"csrfmiddlewaretoken": "x" * 64}, HTTP_REFERER=f"http://testserver{TOKENS}")
    assert reply.status_code == 403
    assert "Nothing was saved" in reply.text
    assert f'<a href="{TOKENS}">Back' in reply.text


@pytest.mark.parametrize(
    ("referrer", "expected"), [(f"http://testserver{TOKENS}", TOKENS), ("http://a.test/b/", "/projects/lab/")]
)
def test_after_an_ended_session_the_login_leads_to_the_forms_page(lab, client, referrer, expected):
    reply = client.post(f"{TOKENS}1/revoke/", HTTP_REFERER=referrer, follow=True)
    assert reply.redirect_chain == [(f"/login/?next={expected}", 302)]
    assert "nothing was saved" in reply.text


def test_opening_a_forms_address_gives_a_page(admin):
    reply = admin.get(f"{TOKENS}1/revoke/")
    assert reply.status_code == 405
    assert "Nothing was done" in reply.text


def test_an_outage_is_a_page_and_the_form_can_then_be_sent_again(lab, admin, monkeypatch):
    def locked(*_):
        raise OperationalError("database is locked")

    form = filled(admin, TOKENS, name="ci", scope="read")
    with monkeypatch.context() as broken:
        broken.setattr(tokens, "issue", locked)
        reply = admin.post(TOKENS, form)
    assert reply.status_code == 503
    assert "<h1>Try again</h1>" in reply.text
    assert secret_in(admin.post(TOKENS, form))


def test_an_old_page_keeps_a_colleagues_name_for_a_dashboard(lab, client):
    regress(lab)
    lab.ok("POST", "pins/", {"dashboard": "Old", "lines": [str(lab.series()["id"])]})
    dashboard = lab.project.dashboards.get()
    page = dashboard.get_absolute_url()
    stale = hidden_inputs(member(client, lab, "maintainer").get(page))
    assert "Renamed" in client.post(page, stale | {"name": "Theirs"}, follow=True).text
    assert "Nothing was changed" in client.post(page, stale | {"name": "Old"}, follow=True).text
    assert "changed this to “Theirs”" in client.post(page, stale | {"name": "Mine"}, follow=True).text
    assert lab.project.dashboards.get().name == "Theirs"


def test_a_pattern_replaces_another_only_once_the_user_was_told_of_it(lab, client):
    page, mine = "/projects/lab/benchmarks/suites/", {"benchmark": "la*", "suite": "mine"}
    lab.ok("POST", "suites/patterns/", mine | {"suite": "theirs"})
    told = member(client, lab, "maintainer").post(page, mine)
    assert "already puts its benchmarks in the suite theirs" in told.text
    lab.ok("POST", "suites/patterns/", mine | {"suite": "newer"})
    told = client.post(page, hidden_inputs(told) | mine)
    assert lab.project.suite_patterns.get().suite == "newer"
    client.post(page, hidden_inputs(told) | mine)
    assert lab.project.suite_patterns.get().suite == "mine"


def test_an_old_page_keeps_a_colleagues_reason_for_an_invalid_run(lab, client):
    regress(lab)
    lab.ok("PATCH", "runs/r3/", {"invalid": True, "invalid_reason": "a failed fan"})
    member(client, lab, "maintainer")
    shown = client.post("/projects/lab/runs/r3/", {"invalid": "true", "reason": ""}, follow=True).text
    assert "Nothing was changed" in shown
    assert "a failed fan" in shown


@pytest.mark.parametrize(
    ("action", "leads_back"), [("pins/9/delete/", True), ("notes/9/delete/", True), ("runs/r/delete/", False)]
)
def test_a_form_about_something_deleted_says_that_nothing_was_done(lab, client, action, leads_back):
    page = "http://testserver/projects/lab/runs/r/delete/"
    reply = member(client, lab, "admin").post(f"/projects/lab/{action}", headers={"Referer": page})
    assert reply.status_code == 404
    assert "no longer exists" in reply.text
    assert ("Back to the page" in reply.text) == leads_back


def test_an_old_page_keeps_the_owner_that_a_colleague_chose(lab, client):
    lab.store([run(1, {"copy": {"unit": "us", "value": 1, "suite": "memory"}})])
    page = f"{ROOT}owners/"
    stale = hidden_inputs(member(client, lab, "admin").get(page))
    lab.project.memberships.create(user=User.objects.create(username="kim"), role="viewer")
    client.post(page, stale | {"owner": "kim"})
    client.post(page, stale | {"owner": ""})
    assert "changed this to “kim”" in client.post(page, stale | {"owner": "admin-0"}, follow=True).text
    assert lab.project.suite_owners.get().user.username == "kim"
    client.post(page, hidden_inputs(client.get(page)) | {"owner": ""})
    assert not lab.project.suite_owners.exists()


def test_an_old_page_keeps_the_role_that_a_colleague_gave(lab, client):
    kim = lab.project.memberships.create(user=User.objects.create(username="kim"), role="viewer")
    stale = hidden_inputs(member(client, lab, "admin").get(f"{ROOT}members/"))
    for role in ("maintainer", "viewer", "admin"):
        client.post(f"{ROOT}members/{kim.id}/", stale | {"role": role})
        assert lab.project.memberships.get(id=kim.id).role == "maintainer"


def test_a_rule_replaces_another_only_once_the_user_was_told_of_it(lab, client):
    page, mine = f"{ROOT}thresholds/", {"benchmark": "copy", "least_effect": 9}
    lab.ok("POST", "rules/", {"benchmark": "copy", "muted": True})
    told = member(client, lab, "maintainer").post(page, mine)
    assert "A rule already mutes this." in told.text
    assert lab.project.rules.get().muted
    client.post(page, hidden_inputs(told) | mine)
    assert not lab.project.rules.get().muted


def test_a_subscription_to_a_device_that_never_ran_the_benchmark_is_refused(lab, client):
    lab.store([run(1, {"copy": 1}), run(1, {"launch": 1}, machine="lab-2")])
    page, copy = "/projects/lab/subscriptions/", {"benchmark": "copy"}
    assert "measured none" in member(client, lab, "viewer").post(page, copy | {"device": "lab-2"}).text
    assert client.post(page, copy | {"device": "lab-*"}).status_code == 302


def test_a_superuser_removes_the_only_admin(lab, admin, client):
    client.force_login(User.objects.create(username="root", is_superuser=True))
    client.post(f"{ROOT}members/{lab.project.memberships.get().id}/", {"role": "admin", "remove": ""})
    assert not lab.project.memberships.exists()
