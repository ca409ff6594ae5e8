import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.documents import history, step
from tests.support.site import Site, settle

NAME = "<b>launch</b> <img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    # Plotly takes seconds to load while other tests keep both cores busy.
    expect.set_options(timeout=60_000)
    chromium = needs.program("chromium", "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        problems = []
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        yield page
        assert problems == []


def test_from_the_first_login_to_a_timeline_and_a_triaged_alert(tmp_path, page):
    with Site(tmp_path) as site:
        api = site.project()
        versions = ["1.0"] * 20 + ["<i>2.0</i>"] * 6
        for document in history(26, step(20), [NAME], setup=lambda n: {"version": versions[n]}):
            api.post("runs/", json=document)
        settle(api)

        page.goto(f"{site.url}/projects/lab/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(re.search(r"password (\w+)", site.log.read_text())[1])
        page.get_by_role("button", name="Log in").click()
        page.get_by_label("Search series").fill("launch b580")
        page.get_by_role("button", name="Search").click()
        page.get_by_role("link", name=NAME, exact=True).click()

        chart = page.locator("#timeline")
        expect(chart.locator(".scatterlayer .point")).to_have_count(26)
        expect(chart.locator(".ytitle")).to_have_text("us (lower is better)")
        marks = chart.locator(".annotation-text")
        expect(marks).to_have_text(["driver 1.0", "driver <i>2.0</i>", re.compile(r"\+\d\d\.\d%")])

        marks.last.click(force=True)
        expect(page.get_by_role("heading", level=1)).to_contain_text(NAME)
        page.get_by_label("State").select_option("acknowledged")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".log")).to_contain_text("admin set state to “acknowledged”")
