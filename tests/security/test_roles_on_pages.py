import pytest

from benchsite.projects.models import User
from tests.support.pages import every_address, every_view, furnish, member


@pytest.fixture(autouse=True)
def _furnished(lab):
    furnish(lab)


def test_a_private_project_needs_a_login_and_a_membership(lab, client):
    assert {client.get(page).url.split("?")[0] for page in every_address(lab)} == {"/login/"}
    client.force_login(User.objects.create(username="outsider"))
    assert {call(page).status_code for page in every_address(lab) for call in (client.get, client.post)} == {
        404
    }
    assert "/projects/lab/" not in client.get("/").text


def test_anyone_reads_a_public_project_but_not_its_settings(lab, client):
    lab.ok("PATCH", "", {"public": True})
    closed = [page for page in every_view(lab) if client.get(page).status_code != 200]
    assert closed == [
        page
        for page in every_view(lab)
        if "/settings/" in page or page.endswith(("/issue/", "/subscriptions/"))
    ]
    assert "1 open" in client.get("/").text


def test_a_viewer_can_change_nothing(lab, client):
    member(client, lab, "viewer")
    pages = [page for page in every_address(lab) if not page.endswith("/subscriptions/")]
    assert {client.post(page, {"state": "noise"}).status_code for page in pages} == {403}


def test_a_maintainer_reaches_no_setting_but_the_thresholds(lab, client):
    member(client, lab, "maintainer")
    settings = [page for page in every_address(lab) if "/settings/" in page]
    for call in (client.get, client.post):
        reached = [page for page in settings if call(page).status_code != 403]
        assert reached == [
            page for page in settings if page.split("/")[4] in ("thresholds", "owners", "notices")
        ]


def test_no_get_changes_anything(lab, client):
    member(client, lab, "admin")
    before = every_address(lab)
    assert {client.get(page).status_code for page in before} == {200, 405}
    assert every_address(lab) == before


def test_only_a_superuser_creates_a_project(lab, client):
    form = {"name": "Two", "slug": "two", "default_branch": "main"}
    assert member(client, lab, "admin").post("/new-project/", form).status_code == 403
    client.force_login(User.objects.create(username="root", is_superuser=True))
    assert "Nothing is measured yet" in client.post("/new-project/", form, follow=True).text
