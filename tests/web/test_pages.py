import gzip
import html
import re

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.support.documents import commit, history, run, sha, step
from tests.support.pages import MARKUP, every_view, furnish, member, regress


def test_users_text_stays_text_on_every_page(lab, client):
    furnish(lab, MARKUP)
    member(client, lab, "admin")
    for page in every_view(lab):
        reply = client.get(f"{page}{'&' if '?' in page else '?'}q={MARKUP}")
        assert (reply.status_code, "<img src=x" in reply.text, "&lt;img src=x" in reply.text) == (
            200,
            False,
            True,
        ), page
        assert "default-src 'self'" in reply["Content-Security-Policy"]


def test_no_page_makes_more_queries_for_more_data(lab, client):
    def queries():
        counts = {}
        for page in addresses:
            with CaptureQueriesContext(connection) as captured:
                assert client.get(page).status_code == 200
            counts[page] = len(captured)
        return counts

    furnish(lab)
    member(client, lab, "admin")
    addresses = every_view(lab)
    few = queries()
    names = [f"b{n}" for n in range(20)]
    # A further driver version would add a column to the matrix, whose queries `MOST_COLUMNS` bounds.
    place = {"machine": "plain", "model": "plain", "variant": "plain", "version": "plain2"}
    lab.upload(history(60, step(40), ["plain", *names], start=24, **place))
    for machine in ("lab-2", "lab-3"):
        lab.upload(history(60, step(50), ["plain", *names], start=30, machine=machine))
    assert [page for page, count in queries().items() if count > few[page]] == []
    assert max(few.values()) <= 40


def test_each_page_of_an_empty_project_says_how_to_install_and_run_the_collector(lab, client):
    menu = re.search(r"<nav.*</nav>", member(client, lab, "viewer").get("/projects/lab/").text, re.S)[0]
    pages = re.findall(r'href="(.*?)"', menu)
    assert len(pages) > 8
    for page in pages:
        assert re.search(r"pip install.*benchsite-collector run", client.get(page).text, re.S), page


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("benchmarks/?order=colour", 400, "order: expected one of"),
        ("runs/?since=yesterday", 400, "since: expected 2026-03-09"),
        ("compare/?head=none", 404, "This project has no run none"),
        ("compare/?by=driver&base=1.0&head=9", 404, "No device has measured both 1.0 and 9"),
        ("drivers/?testbed=99999", 404, "Not found"),
        ("alerts/?page=99&state=", 200, "launch is"),
    ],
)
def test_an_odd_address_is_explained(lab, client, address, status, message):
    regress(lab)
    reply = member(client, lab, "viewer").get(f"/projects/lab/{address}")
    assert (reply.status_code, message in reply.text) == (status, True)


def test_the_benchmarks_are_searched_filtered_and_sorted(lab, client):
    def listed(query):
        return re.findall(r'/series/\d+/">([^<]+)<', client.get(f"/projects/lab/benchmarks/?{query}").text)

    def cases(n):
        sized = {
            f"copy{size}": {"benchmark": "copy", "params": {"size": size}, "unit": "us", "value": 5}
            for size in (1, 10)
        }
        return sized | {"launch": step(8)(n), "wait": 10 + 3 * (n % 2)}

    lab.upload(run(n, cases(n)) for n in range(13))
    member(client, lab, "viewer")
    assert listed("q=COP+b580") == ["copy size=1", "copy size=10"]
    assert listed("param=size%3D1") == ["copy size=1"]
    assert (listed("order=worse")[0], listed("order=noise")[0]) == ("launch", "wait")
    assert listed("machine=other") == []


def test_the_overview_leads_with_what_is_open_and_points_out_a_silent_machine(lab, client):
    regress(lab)
    lab.upload([run(0, {"launch": 1}, machine="lab-2", at=-20_000)])
    text = member(client, lab, "viewer").get("/projects/lab/").text
    assert ("1 alert needs attention" in text, "1.0 → 2.0" in text, text.count("silent for")) == (
        True,
        True,
        1,
    )
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "expected"})
    assert "Nothing needs attention" in client.get("/projects/lab/").text


def test_an_alert_links_its_range_and_gives_commands_that_a_shell_takes_literally(lab, client):
    lab.ok("PATCH", "", {"commit_url": "https://git.example/acme/commit/{commit}"})
    regress(lab, ("$(touch x)",))
    text = html.unescape(
        member(client, lab, "viewer").get(f"/projects/lab/alerts/{lab.only_alert()['id']}/").text
    )
    assert f"https://git.example/acme/compare/{sha(19)}...{sha(20)}" in text
    assert f"--commit {sha(19)} --filter '$(touch x)' --purpose confirm" in text


def test_a_maintainer_triages_in_bulk_writes_a_note_and_corrects_results(lab, client):
    regress(lab)
    member(client, lab, "maintainer")
    ids, series = [lab.only_alert()["id"]], lab.series()["id"]
    client.post("/projects/lab/alerts/", {"ids": ids, "assignee": "kim"})
    client.post("/projects/lab/alerts/", {"ids": ids, "state": "expected"})
    client.post("/projects/lab/runs/r3/", {"invalid": "true", "reason": "fan"})
    client.post("/projects/lab/runs/r4/notes/", {"text": "New paste"})
    client.post(f"/projects/lab/series/{series}/", {"better": "higher"})
    alert = lab.only_alert()
    assert (alert["state"], alert["assignee"], alert["log"][-1]["actor"]) == (
        "expected",
        "kim",
        "maintainer-0",
    )
    assert (lab.get("runs/r3/")["invalid_reason"], lab.all("notes/")[0]["text"]) == ("fan", "New paste")
    assert (lab.series()["better"], lab.series()["archived"]) == ("higher", False)
    assert "Tick at least one" in client.post("/projects/lab/alerts/", {"state": "noise"}, follow=True).text


def test_plotly_is_served_from_the_site_compressed_and_cached(client):
    reply = client.get(reverse("plotly"), headers={"Accept-Encoding": "gzip"})
    assert b"plotly.js" in gzip.decompress(reply.getvalue())[:200]
    assert "immutable" in reply["Cache-Control"]


@pytest.mark.django_db
def test_the_migrations_match_the_models(capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out


def test_search_ignores_case_in_any_script(lab, client):
    lab.upload([run(0, {"Шаг (δ)": 1, "other": 1}, machine="Évry", id="r")])
    assert [one["label"] for one in lab.all("series/?q=ш+(Δ)+éVRY")] == ["Шаг (δ)"]
    text = member(client, lab, "viewer").get("/projects/lab/runs/r/?q=ш").text
    assert ("Шаг" in text, ">other<" in text) == (True, False)


@pytest.mark.parametrize(
    ("candidate", "query", "tone", "told"),
    [
        ({"a": 1, "b": 1, "broken": None}, "", "caution", "not ruled out</strong> (1 failed, 2 same)"),
        ({"a": 1, "b": 1}, "", "success", "No regression</strong>"),
        ({"a": 1, "b": None}, "", "error", "1 regression</strong>"),
        ({"a": 1}, "", "caution", "not ruled out; 1 not measured"),
        ({"a": 1, "b": None}, "?q=a", "", "in the benchmarks that match"),
    ],
)
def test_a_driver_is_cleared_only_by_all_its_benchmarks(lab, client, candidate, query, tone, told):
    trend = [run(n, {"a": 1, "b": 1, "broken": None}) for n in range(8)]
    lab.upload([*trend, run(7, candidate, version="rc", purpose="experiment", at=9)])
    text = member(client, lab, "viewer").get(f"/projects/lab/drivers/{query}").text
    assert (f'class="notice {tone}"' in text, told in text) == (True, True)


def test_the_overview_shows_the_trend_and_not_a_candidate_driver(lab, client):
    lab.upload([*history(2), run(1, {"launch": None}, version="rc", purpose="experiment", at=9)])
    text = member(client, lab, "viewer").get("/projects/lab/").text
    assert ("acme 1.0" in text, "1 failing" in text) == (True, False)


@pytest.mark.parametrize("page", ["benchmarks/?", "runs/?", "compare/?by=driver&base=1.0&head=1.0&"])
def test_a_form_names_and_keeps_the_testbed_that_narrows_it(lab, client, page):
    lab.upload(history(1))
    testbed = lab.series()["testbed"]
    text = member(client, lab, "viewer").get(f"/projects/lab/{page}testbed={testbed}").text
    assert f'<option value="{testbed}" selected>lab-1 · B580 · acme<' in text


def test_each_branch_of_a_timeline_downloads(lab, client):
    lab.upload([*history(2), run(2, {"launch": 1}, commit=commit(2, branch="release/1"))])
    series = lab.series()["id"]
    text = member(client, lab, "viewer").get(f"/projects/lab/series/{series}/?with={series}@release/1").text
    files = [client.get(html.unescape(link)) for link in re.findall(r'href="([^"]+)" download', text)]
    assert [b"".join(file.streaming_content).count(b"\n") - 1 for file in files] == [2, 3]
