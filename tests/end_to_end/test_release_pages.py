import pytest
from playwright.sync_api import expect

from benchsite.client import ApiError, Client
from tests.end_to_end.test_browser import page, session  # noqa: F401
from tests.support import github
from tests.support.documents import history, sha, step
from tests.support.json_server import served
from tests.support.pages import MARKUP
from tests.support.site import settle

PHONE = {"width": 375, "height": 700}


def tag(site):
    site.api.post("commits/", json={"branch": "main", "tags": {"v1": sha(10), "v2": sha(25)}})


def is_on_screen(locator):
    box = locator.bounding_box()
    return 0 <= box["x"] <= PHONE["width"] - box["width"]


def test_from_a_tag_to_its_report_and_onto_paper(page, busy_site):  # noqa: F811
    tag(busy_site)
    page.goto("releases/")
    page.get_by_role("link", name="Against the tag before").click()
    expect(page.get_by_role("status")).to_contain_text("v2 is slower than v1")
    expect(page.locator(".compared").first).to_contain_text(MARKUP)
    page.get_by_role("button", name="Copy as Markdown").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("# `v2` against `v1`")

    page.set_viewport_size(PHONE)
    assert is_on_screen(page.locator(".speedups td").last)
    page.emulate_media(media="print")
    expect(page.get_by_role("button")).to_have_count(0)
    expect(page.get_by_label("Head")).to_be_hidden()
    expect(page.locator(".on-paper")).to_contain_text("releases/?base=v1&head=v2")


def test_compare_is_searched_and_read_on_a_phone(page):  # noqa: F811
    page.set_viewport_size(PHONE)
    page.goto("compare/?base=lab-1-19&head=lab-1-20")
    page.get_by_label("Search benchmarks").fill("copy 64")
    expect(page.locator("#rows .wide")).to_have_text(["Copy size=64KB"])
    assert is_on_screen(page.locator("#rows .change"))
    assert "head=lab-1-20" in page.url


def test_the_client_groups_corrects_and_deletes(busy_site):
    token = busy_site.command("benchsite", "project", "create", "scratch").stdout.split()[-1]
    with Client(busy_site.url, "scratch", token) as client:
        for document in (*history(2), *history(1, machine="prototype")):
            client.upload(document)
        client.set_suite("laun*", "overhead")
        assert [one.name for one in client.suites()] == ["overhead"]
        assert client.correct_commit("lab-1-0", sha(7)).commit == sha(7)
        assert client.delete_run("lab-1-1", dry_run=True).goes
        assert len(list(client.runs())) == 3
        client.delete_run("lab-1-1")
        client.delete_machine("prototype")
        assert [one.id for one in client.runs()] == ["lab-1-0"]
        client.delete_project("scratch")
        with pytest.raises(ApiError):
            list(client.runs())


def test_the_client_names_an_owner_and_files_an_issue(busy_site):
    token = busy_site.command("benchsite", "project", "create", "owned").stdout.split()[-1]
    busy_site.command("benchsite", "member", "add", "owned", "admin", "--role", "viewer")
    with Client(busy_site.url, "owned", token) as client, served(github.GitHub(), "/api/v3") as host:
        channel = {"kind": "github", "repository": "acme/driver", "secret": github.TOKEN, "url": host.url}
        busy_site.client("owned", token).post("channels/", json=channel)
        client.set_suite("launch", "overhead")
        *earlier, last = history(14, step(10))
        client.upload(earlier[0])
        client.set_owner("overhead", "admin")
        for document in (*earlier[1:], last):
            client.upload(document)
        settle(busy_site.client("owned", token))
        (alert,) = client.alerts()
        assert alert.assignee == "admin"
        assert client.file_issue(alert.id, title="Slow launch") == client.alert(alert.id).bug_url
        assert [issue["title"] for issue in host.issues] == ["Slow launch"]
        client.delete_project("owned")


def test_the_client_gives_tags_and_the_report(busy_site):
    tag(busy_site)
    token = busy_site.api.headers["Authorization"].removeprefix("Bearer ")
    with Client(busy_site.url, "lab", token) as client:
        assert [one.name for one in client.tags()] == ["v2", "v1"]
        assert client.release(head="v2").overall.verdict == "slower"
        assert "## Largest losses" in client.release_markdown(head="v2")
