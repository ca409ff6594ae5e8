"""Deleting a machine or a project, through the API, the pages and the command line."""

import pytest
from click.testing import CliRunner
from django.db.models.signals import post_init

from benchsite.cli import main
from benchsite.deletion import cascade
from benchsite.projects.models import Project
from benchsite.results.models import Result, Run, Series
from tests.lab.test_silence import an_hour_passes
from tests.support.agent import Agent, with_gap
from tests.support.documents import history, sha, step
from tests.support.lab import Lab, blames
from tests.support.pages import furnish, member
from tests.support.traces import row_counts, tables_with

SECRET = {"machine": "secret-box", "model": "secret card"}
ROOT = "/projects/lab/"


def test_an_alert_that_a_deleted_machine_led_goes_on_with_the_others(lab, slack):
    lab.upload(history(24, step(20)) + history(24, step(20, to=30), ("launch", "secret"), **SECRET))
    before = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"assignee": "kim"})
    assert "3.0× worse" in before["title"]
    lab.ok("DELETE", "machines/?name=secret-box")
    assert tables_with("secret") == set()
    lab.settle()
    alert = lab.only_alert()
    assert (alert["id"], alert["assignee"], alert["reach"]) == (before["id"], "kim", "1 B580")
    assert alert["title"].endswith("% worse")
    assert alert["log"][-1]["action"] == "machine_deleted"
    assert len(slack) == 1


def test_the_list_of_what_goes_says_what_dashboards_lose(lab):
    lab.upload(history(2) + history(2, **SECRET))
    lines = [str(one["id"]) for one in lab.get("series/")["results"]]
    lab.ok("POST", "pins/", {"dashboard": "Weekly", "lines": lines})

    def goes(route):
        return [one["text"] for one in lab.ok("DELETE", f"{route}dry_run=true")["goes"]]

    assert goes("machines/?name=secret-box&")[-1] == "1 line on dashboards"
    assert goes("runs/lab-1-1/?") == ["1 run", "1 result"]
    lab.project.branches.create(name="next")
    assert {"1 dashboard", "1 pin", "2 branches"} <= set(goes("?confirm=lab&"))


def test_no_notice_names_the_benchmark_of_a_deleted_machine(lab):
    lab.store(history(2) + history(2, names=("secret",), **SECRET))
    lab.ok("POST", "suites/patterns/", {"benchmark": "*", "suite": "all"})
    lab.ok("POST", "rules/", {"suite": "all", "muted": True})
    lab.ok("POST", "suites/patterns/", {"benchmark": "s*", "suite": "other"})
    assert "notifications_suitenotice" in tables_with("secret")
    lab.ok("DELETE", "machines/?name=secret-box")
    assert tables_with("secret") == set()


def test_an_alert_stops_citing_a_deleted_control_device(lab):
    lab.upload(history(24, step(20)) + history(24, **SECRET))
    assert "no secret card" in lab.only_alert()["reach"]
    lab.ok("DELETE", "machines/?name=secret-box")
    assert tables_with("secret") == set()
    assert blames(lab.only_alert(), 19, 20)


def test_what_a_deleted_machine_bisected_is_no_longer_claimed(lab):
    for place in ({}, SECRET):
        with_gap(lab, history(46, step(27), **place), 20, 34)
    agent = Agent(lab, step(27), machine="secret-box")
    agent.setup = {"model": "secret card"}
    agent.work()
    finding = lab.only_alert()["finding"]
    assert finding
    lab.ok("DELETE", "machines/?name=secret-box")
    assert tables_with("secret", finding) == set()
    assert blames(lab.only_alert(), 20, 34)


@pytest.mark.parametrize("others", [[], ["z-1"], ["z-1", "z-2"]])
def test_a_silence_stays_with_the_machines_that_are_left(lab, others):
    for name in ("secret-box", *others):
        Agent(lab, machine=name).beat()
    an_hour_passes(lab)
    assert lab.only_alert("silence")["machine"] == "secret-box"
    lab.ok("DELETE", "machines/?name=secret-box")
    assert tables_with("secret") == set()
    assert [alert["reach"] for alert in lab.alerts("silence")] == [", ".join(others)] * bool(others)


def test_a_project_takes_its_rows_in_every_table_and_none_of_another(
    db, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(cascade, "_BATCH", 7)
    other = Lab("other")
    other.upload(history(24, step(20)))
    before, lab, loaded = row_counts(), Lab(), []
    furnish(lab, "secret")

    def note(sender, **_):
        loaded.append(sender)

    assert lab.call("DELETE", "?confirm=other").status_code == 400
    post_init.connect(note)
    with django_capture_on_commit_callbacks(execute=True):
        lab.ok("DELETE", "?confirm=lab")
    post_init.disconnect(note)
    assert {name for name, count in row_counts().items() if count != before[name]} == {"projects_user"}
    assert not {Run, Series, Result} & set(loaded)
    assert lab.call("GET", "runs/").status_code == 401
    lab.settle()


def test_an_admin_is_told_what_goes_before_each_deletion(lab, client):
    furnish(lab)
    member(client, lab, "admin")
    machine = f"{ROOT}machines/{lab.project.machines.get().id}/delete/"
    assert "<li>1 attachment</li>" in client.get(f"{ROOT}runs/r20/delete/").text
    assert "Deleted the run r20." in client.post(f"{ROOT}runs/r20/delete/", follow=True).text
    assert "<li>25 runs</li>" in client.get(machine).text
    assert "Deleted the machine plain." in client.post(machine, follow=True).text
    assert "<li>1 channel</li>" in client.get(f"{ROOT}settings/delete/").text
    assert "give its slug, lab" in client.post(f"{ROOT}settings/delete/", {"confirm": "Lab"}).text
    assert (
        "Deleted the project" in client.post(f"{ROOT}settings/delete/", {"confirm": "lab"}, follow=True).text
    )
    assert not Project.objects.exists()


def test_a_maintainer_corrects_a_commit_but_deletes_nothing(lab, client):
    lab.upload(history(2))
    lab.ok("PATCH", "runs/lab-1-1/", {"invalid": True})
    member(client, lab, "maintainer")
    for page in ("runs/lab-1-1/", f"machines/{lab.project.machines.get().id}/", "settings/"):
        assert client.get(f"{ROOT}{page}delete/").status_code == 403
        assert client.post(f"{ROOT}{page}delete/", {"confirm": "lab"}).status_code == 403
    assert (
        "no date for that commit"
        in client.post(f"{ROOT}runs/lab-1-1/", {"commit": sha(77)}, follow=True).text
    )
    corrected = lab.get("runs/lab-1-1/")
    assert (corrected["commit"], corrected["invalid"]) == (sha(77), True)


def test_the_commands_say_what_goes_and_then_ask(lab, monkeypatch):
    def command(line, typed=""):
        return CliRunner().invoke(main, ["delete", *line.split()], input=typed)

    monkeypatch.setattr("benchsite.cli.delete.ready_site", lambda: None)
    lab.upload(history(3))
    assert "  3 runs\n" in command("machine lab lab-1 --dry-run").output
    assert command("run lab lab-1-0", "n\n").exit_code == 1
    assert command("project lab", "wrong\n").exit_code == 1
    assert "there is no run none in lab" in command("run lab none").output
    assert Run.objects.count() == 3
    assert "Deleted the run lab-1-0." in command("run lab lab-1-0", "y\n").output
    assert "Deleted the machine lab-1." in command("machine lab lab-1 --yes").output
    assert not Run.objects.exists()
    assert command("project lab --confirm lab").exit_code == 0
    assert not Project.objects.exists()
