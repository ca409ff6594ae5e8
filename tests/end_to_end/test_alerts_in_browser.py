"""Triage by two people, deleting, and the lab's page, in a browser. They use a project of their own."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.end_to_end.test_browser import page, session  # noqa: F401
from tests.support.documents import history, sha, step
from tests.support.site import settle

# ruff: noqa: F811
LONG_NAME = "api_overhead_benchmark_l0 SubmitKernel in order with measure completion"


@pytest.fixture(scope="module")
def api(busy_site):
    token = busy_site.command("benchsite", "project", "create", "team").stdout.split()[-1]
    with busy_site.client("team", token) as client:
        for document in history(14, step(10), (LONG_NAME, "copy")):
            client.post("runs/", json=document)
        settle(client)
        yield client


def the_alert(api):
    return api.get("alerts/").json()["results"][0]


def save(page, **fields):
    for label, text in fields.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Save").click()


def test_two_people_edit_one_alert_and_neither_loses_work(page, session, busy_site, api):
    password = busy_site.command("benchsite", "user", "create", "vera").stdout.split()[-1]
    api.post("members/", json={"username": "vera", "role": "maintainer"})
    with session.browser.new_context() as other:
        vera = other.new_page()
        vera.goto(the_alert(api)["page"])
        vera.get_by_label("Username").fill("vera")
        vera.get_by_label("Password").fill(password)
        vera.get_by_role("button", name="Log in").click()
        page.goto(the_alert(api)["page"])

        vera.get_by_label("State").select_option("acknowledged")
        save(vera, Note="Seen on\nmy desk")
        expect(vera.get_by_text("Saved.")).to_be_visible()
        save(page, Assignee="kim")
        expect(page.get_by_text("Saved.")).to_be_visible()
        expect(page.get_by_label("Note")).to_have_value("Seen on\nmy desk")
        expect(page.get_by_label("State")).to_have_value("acknowledged")

        save(vera, Assignee="vera")
        expect(vera.get_by_text("Meanwhile somebody changed this to “kim”")).to_be_visible()
        assert the_alert(api)["assignee"] == "kim"
        save(vera)
        expect(vera.get_by_text("Saved.")).to_be_visible()
        assert the_alert(api)["assignee"] == "vera"


def test_enter_on_a_ticked_alert_leaves_its_assignee(page, api):
    api.patch(f"alerts/{the_alert(api)['id']}/", json={"assignee": "kim"})
    page.goto("../team/alerts/")
    page.get_by_label("Select alert").check()
    page.get_by_label("Select alert").press("Enter")
    expect(page.get_by_text("Nothing was changed")).to_be_visible()
    assert the_alert(api)["assignee"] == "kim"


def fits(page):
    """Whether the page has tables, and none has to be scrolled sideways."""
    return page.locator(".scrolls").evaluate_all(
        "all => all.length > 0 && all.every(one => one.scrollWidth <= one.clientWidth)"
    )


def test_a_phone_shows_every_column_of_runs_and_changes(page, api):
    page.set_viewport_size({"width": 360, "height": 700})
    timeline = f"series/{api.get('series/').json()['results'][0]['id']}/"
    for address in ("runs/", "runs/lab-1-3/", timeline, f"alerts/{the_alert(api)['id']}/"):
        page.goto(f"../team/{address}")
        assert fits(page), address
    page.get_by_label("Search these changes").fill("copy")
    expect(page.get_by_role("heading", name="1 of 2 changes")).to_be_visible()


def test_a_phone_shows_why_a_form_at_the_foot_of_a_page_was_refused(page, api):
    page.set_viewport_size({"width": 360, "height": 300})
    page.goto("../team/settings/thresholds/")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist")).to_be_in_viewport()


def test_the_lab_shows_a_new_job_by_itself_and_keeps_what_is_being_typed(page, api):
    agent = {"machine": "lab-1", "host": "one", "branches": ["main"], "resident": False}
    api.post("agents/claim/", json={"agent": agent, "lease": uuid.uuid4().hex})
    page.clock.install()
    page.goto("../team/lab/")
    page.get_by_text("Measure a commit or a pull request").click()
    page.get_by_label("Branch").fill("half typed")
    api.post("jobs/", json={"revision": sha("new")})
    page.clock.fast_forward(6000)
    expect(page.get_by_role("region", name="Queue")).to_contain_text(sha("new")[:10])
    expect(page.get_by_label("Branch")).to_have_value("half typed")
    page.set_viewport_size({"width": 360, "height": 700})
    assert fits(page)


def test_a_run_is_deleted_after_a_page_that_says_what_goes(page, api):
    page.goto("../team/runs/lab-1-0/")
    page.get_by_role("link", name="Delete this run").click()
    expect(page.get_by_role("listitem")).to_have_text(["1 run", "2 results"])
    page.get_by_role("button", name="Delete this run").click()
    expect(page.get_by_text("Deleted the run lab-1-0.")).to_be_visible()
    assert len(api.get("runs/").json()["results"]) == 13
