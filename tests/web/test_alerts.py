"""Finding, reading and triaging alerts."""

import html
import re
from datetime import timedelta

import pytest
from django.db.models import F

from benchsite.results.models import Device, Run
from tests.support.agent import Agent, investigations, push, with_gap
from tests.support.documents import commit, history, run, sha, step
from tests.support.pages import member, regress

ROOT = "/projects/lab/"


@pytest.fixture
def client(client, lab):
    return member(client, lab, "maintainer")


def opened(client, page):
    """The fields that a browser would send from the triage form as it is now."""
    form = client.get(page).context["form"]
    return {key: field.value() for field in form for key in (field.html_name, field.html_initial_name)}


def titles(lab, query):
    return [alert["title"] for alert in lab.all(f"alerts/?limit=1&{query}")]


def two_alerts(lab):
    """Copy slows by 100% on a B580 and 10% on an H100. Later, launch slows by 30% on the H100."""

    def results(copy, launch):
        named = {"copy": (copy, "memory"), "launch": (launch, "overhead")}
        return {
            name: {"unit": "us", "value": value, "suite": suite} for name, (value, suite) in named.items()
        }

    push(lab, 29)
    measured = [n for n in range(30) if n != 20]
    lab.upload(
        [run(n, results(step(10, 20)(n), 10)) for n in measured]
        + [run(n, results(step(10, 11)(n), step(20)(n)), machine="lab-2", model="H100") for n in measured]
    )


def test_saving_triage_keeps_what_a_colleague_saved_since_the_page_was_opened(lab, client):
    regress(lab)
    route = f"alerts/{lab.only_alert()['id']}/"
    lab.ok("PATCH", route, {"note": "two\nlines"})
    stale = {name: text.replace("\n", "\r\n") for name, text in opened(client, ROOT + route).items()}
    lab.ok("PATCH", route, {"note": "theirs", "state": "acknowledged"})
    assert "Saved." in client.post(ROOT + route, stale | {"assignee": "kim"}, follow=True).text
    alert = lab.only_alert()
    assert (alert["state"], alert["note"], alert["assignee"]) == ("acknowledged", "theirs", "kim")

    refused = client.post(ROOT + route, stale | {"note": "mine"})
    assert "changed this to “theirs”" in refused.text
    assert 'name="initial-note" value="theirs"' in refused.text
    assert lab.only_alert()["note"] == "theirs"
    assert "Nothing was changed" in client.post(ROOT + route, stale, follow=True).text


def test_bulk_triage_unassigns_only_when_asked_and_says_what_stays_fixed(lab, client):
    lab.upload(history(24, step(20)))
    lab.upload(history(30, start=24))
    alert = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": "kim"})
    ticked = {"ids": [alert["id"]], "assignee": ""}
    assert "Nothing was changed" in client.post(f"{ROOT}alerts/", ticked, follow=True).text
    told = client.post(f"{ROOT}alerts/", ticked | {"state": "open"}, follow=True).text
    assert f"Alert {alert['id']} is fixed, not open" in told
    assert "Set state" not in told
    assert lab.only_alert()["assignee"] == "kim"
    client.post(f"{ROOT}alerts/", ticked | {"unassign": "true"})
    assert lab.only_alert()["assignee"] == ""


def test_a_bug_link_may_name_a_host_without_a_dot(lab):
    regress(lab)
    links = [
        "http://jira/browse/GPU-12",
        "https://jira:8080",
        "javascript://jira/%0aalert(1)",
        "http:///x",
        "jira",
    ]
    route = f"alerts/{lab.only_alert()['id']}/"
    assert [lab.call("PATCH", route, {"bug_url": link}).status_code for link in links] == [
        200,
        200,
        400,
        400,
        400,
    ]


def test_alerts_are_found_by_number_commit_subject_and_suite(lab):
    two_alerts(lab)
    copy, launch = lab.alerts()
    lab.store(
        [
            run(
                15,
                {"copy": 1},
                id="topic",
                commit=commit(20, hash=sha("topic"), branch="topic", subject="Aside"),
            )
        ]
    )
    expected = {
        f"q=%23{launch['id']}": [launch],
        f"q={sha(10)[:8]}": [copy],
        f"q={sha(20)}": [launch],
        "q=change+21": [launch],
        "q=aside": [],
        f"q={sha(20)}+b580": [],
        "suite=overhead": [launch],
        "suite=memory&machine=lab-2": [copy],
        "suite=overhead&device=B580": [],
    }
    for query, alerts in expected.items():
        assert [one["id"] for one in lab.all(f"alerts/?{query}")] == [one["id"] for one in alerts], query


def test_a_filter_titles_and_ranks_alerts_by_the_changes_that_match(lab, client):
    two_alerts(lab)
    assert titles(lab, "") == ["copy is 2.0× worse", "launch is 30.0% worse"]
    assert (
        titles(lab, "device=H100")
        == titles(lab, "q=h100")
        == ["launch is 30.0% worse", "copy is 10.0% worse"]
    )
    assert [one["rank"] for one in lab.all("alerts/?q=lab")] == [one["rank"] for one in lab.all("alerts/")]
    link = re.search(r'href="([^"]+)">copy is 10.0%', client.get(f"{ROOT}alerts/?device=H100").text)[1]
    shown = client.get(link)
    assert "1 of 2 changes" in shown.text
    assert "<h1>copy is 10.0% worse</h1>" in shown.text
    assert "On lab-2, with its own config" in shown.text
    assert "Triage applies to all 2" in shown.text
    assert titles(lab, "")[0] == "copy is 2.0× worse"
    assert [str(change.series.testbed.device) for change in shown.context["page"]] == ["H100"]


@pytest.mark.parametrize("how", ["retired", "stopped"])
def test_an_alert_that_is_no_longer_measured_says_so_and_comes_last(lab, client, how):
    lab.upload(history(24, step(10, 50), ("copy",)) + history(24, step(20), machine="lab-2"))
    assert [alert["unmeasured"] for alert in lab.alerts()] == [False, False]
    if how == "retired":
        lab.ok("PATCH", "machines/", {"name": "lab-1", "retired": True})
    else:
        Device.objects.filter(machine__name="lab-1").update(last_run_at=F("last_run_at") - timedelta(days=9))
    assert [(one["title"][:4], one["unmeasured"]) for one in lab.alerts()] == [
        ("laun", False),
        ("copy", True),
    ]
    assert "no longer measured" in client.get(ROOT).text


def test_each_count_on_the_overview_and_a_machine_opens_a_list_of_its_size(lab, client):
    levels = {"old": step(8), "new": step(14), "better": step(18, 7), "seen": step(22), "last": step(29)}
    lab.upload(run(n, {name: level(n) for name, level in levels.items()}) for n in range(30))
    lab.ok("PATCH", f"alerts/{lab.all('alerts/?q=seen')[0]['id']}/", {"state": "acknowledged"})
    Run.objects.filter(key="lab-1-8").update(started_at=F("started_at") - timedelta(days=30))
    pages = client.get(ROOT).text + client.get(f"{ROOT}machines/{lab.project.machines.get().id}/").text
    links = re.findall(r'href="([^"]+/alerts/\?[^"]+)">(\d+) ', pages)
    assert [int(count) for _, count in links] == [1, 1, 1, 2]
    for link, count in links:
        assert client.get(html.unescape(link)).context["page"].paginator.count == int(count)
    link, count = re.search(r'href="([^"]+)"[^>]*><span class="count">(\d+)', pages).groups()
    assert client.get(html.unescape(link)).context["page"].paginator.count == int(count) == 2
    assert "seen is 30.0% worse" in pages


def test_a_title_counts_benchmarks_and_not_their_cases_or_devices(lab, slack):
    def results(n):
        case = {"unit": "us", "value": step(20)(n)}
        return {
            "launch": case,
            **{size: case | {"benchmark": "copy", "params": {"size": size}} for size in "12"},
        }

    lab.upload(run(n, results(n), machine=machine) for n in range(24) for machine in ("lab-1", "lab-2"))
    assert lab.only_alert()["change_count"] == 6
    assert lab.only_alert()["title"].endswith(", with 1 more")
    assert ", with 1 more" in slack[0]["text"]


def test_a_failure_gives_its_message(lab, client):
    lab.upload(history(24, step(20, None)))
    alert = lab.only_alert("failure")
    assert alert["failure"] == "wrong sum"
    assert "wrong sum" in client.get(alert["page"]).text


def test_the_commands_of_a_driver_alert_name_both_drivers_even_on_one_commit(lab):
    lab.upload(
        history(24, step(20), setup=lambda n: {"commit": commit(0), "version": "1.0" if n < 20 else "$(2)"})
    )
    assert [command.splitlines()[0] for command in lab.only_alert()["reproduce"]] == [
        "# Last good: first install the driver acme 1.0",
        "# First bad: first install the driver acme '$(2)'",
    ]


def test_cancelling_a_job_that_has_just_ended_cancels_its_bisection(lab, client):
    with_gap(lab, history(46, step(27)), 10, 42)
    agent = Agent(lab, step(27))
    agent.do(job := agent.claim())
    assert "Cancelled bisection" in client.post(f"{ROOT}jobs/{job['id']}/", follow=True).text
    assert [one["state"] for one in investigations(lab, lab.only_alert())] == ["cancelled"]
    assert agent.claim() is None
    assert "Nothing was cancelled" in client.post(f"{ROOT}jobs/{job['id']}/", follow=True).text


@pytest.mark.parametrize("culprit", [27, 34])
def test_after_a_bisection_with_reruns_the_mark_is_on_the_first_bad_point(lab, culprit):
    with_gap(lab, history(46, step(culprit)), 20, 34)
    measured = Agent(lab, step(culprit)).work()
    assert len(measured) > len(set(measured))
    (line,) = lab.get(f"timeline/?line={lab.series()['id']}")["lines"]
    first_bad = next(index for index, point in enumerate(line["points"]) if point["value"] > 11)
    assert [mark["index"] for mark in line["marks"]] == [first_bad]


def test_a_job_takes_a_tag_unless_it_is_for_a_pull_request(lab):
    lab.ok("POST", "commits/", {"branch": "main", "commits": [commit(1)], "tags": {"v1": sha(1)}})
    Agent(lab, pull_requests=True).claim()
    assert lab.call("POST", "jobs/", {"revision": "v1", "pull_request": 7}).status_code == 400
    lab.ok("POST", "jobs/", {"revision": "v1"})
    assert [job["revision"] for job in lab.all("jobs/?revision=v1")] == [sha(1)]


def test_a_long_driver_history_says_that_it_is_cut_short(lab, client):
    lab.upload(history(14, setup=lambda n: {"version": f"25.{n}.0"}))
    page = f"{ROOT}machines/{lab.project.machines.get().id}/"
    assert "Show all 14" in client.get(page).text
    assert len(client.get(f"{page}?drivers=all").context["testbeds"][0][1]) == 14
    assert "the newest 8 of 14 versions" in client.get(f"{ROOT}drivers/").text


def test_an_alerts_log_and_a_timelines_changes_say_when_they_are_cut_short(lab, client, monkeypatch):
    lab.upload(history(30, lambda n: 10 * 2 ** (n // 10)))
    alert = lab.alerts()[0]
    for name in ("kim", "lee"):
        lab.ok("PATCH", f"alerts/{alert['id']}/", {"assignee": name})
    notes = {alert["page"]: "Older entries", f"{ROOT}series/{lab.series()['id']}/": "These are the newest"}
    assert not any(note in client.get(page).text for page, note in notes.items())
    monkeypatch.setattr("benchsite.web.views.alerts.MOST_EVENTS", 1)
    monkeypatch.setattr("benchsite.web.views.series.MOST_CHANGES", 1)
    for page, note in notes.items():
        assert note in client.get(page).text


def test_an_alert_is_found_by_the_name_of_a_card_that_has_no_model(lab):
    regress(lab, device={"id": "BMG", "properties": {"name": "Intel(R) Arc(TM) B580 Graphics"}})
    assert titles(lab, "q=b580") == titles(lab, "") != []
