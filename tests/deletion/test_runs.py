"""A deleted run leaves no trace, and what the other runs show keeps its alert."""

import pytest

from benchsite.attachments.models import Content
from benchsite.notifications.models import Culprit
from benchsite.regressions import analysis
from benchsite.regressions.alerts import regroup
from benchsite.regressions.detection import trends
from benchsite.results.models import Text
from tests.attachments.conftest import objects  # noqa: F401
from tests.support.agent import Agent, investigations, with_gap
from tests.support.code import SPILLING, TIGHT, with_code
from tests.support.documents import commit, history, paired_runs, run, sha, step
from tests.support.lab import blames
from tests.support.traces import row_counts, tables_with


def delete(lab, *keys):
    for key in keys:
        assert lab.call("DELETE", f"runs/{key}/").status_code == 204


def secret_run(number, value=50, **changes):
    told = {"unit": "us", "value": value, "log": "secret log", "command": "secret --now", "message": "secret"}
    own = commit(number, subject="secret subject")
    return run(
        number,
        {"launch": told, "secret-case": 1},
        id=f"secret-{number}",
        version="secret",
        commit=own,
        **changes,
    )


def test_nothing_of_a_run_stays_in_any_table(lab, slack, objects, django_capture_on_commit_callbacks):  # noqa: F811
    lab.upload(with_code(one, TIGHT) for one in history(12))
    lab.upload(with_code(secret_run(number, model="secret card"), SPILLING) for number in (12, 13, 14))
    lab.ok("PUT", "runs/secret-12/attachments/secret.txt", b"secret")
    lab.ok("POST", "notes/", {"run": "secret-13", "text": "secret"})
    assert "secret" in lab.only_alert()["reasoning"]
    assert tables_with("STL [R1]") == {"results_listing"}

    with django_capture_on_commit_callbacks(execute=True):
        delete(lab, "secret-13", "secret-12", "secret-14")
    assert tables_with("secret", "STL [R1]", sha(12)) == set()
    assert lab.project.alerts.count() == 0
    assert (objects(), Content.objects.count()) == ([], 0)
    assert tables_with("FMUL R4") == {"results_listing"}
    assert lab.series()["latest"] == lab.points()[-1]["value"]
    lab.settle()
    assert len(slack) == 1
    assert lab.get("status/")["pending"] == 0


@pytest.mark.parametrize(("number", "good", "bad"), [(19, 18, 20), (20, 19, 21), (23, 19, 20)])
def test_an_alert_that_other_runs_show_keeps_its_triage_and_is_not_told_again(lab, slack, number, good, bad):
    lab.upload(history(26, step(20)))
    before = lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "acknowledged", "note": "mine"})
    delete(lab, f"lab-1-{number}")
    for _ in range(2):
        alert = lab.only_alert()
        assert blames(alert, good, bad)
        assert (alert["id"], alert["state"], alert["note"]) == (before["id"], "acknowledged", "mine")
        lab.settle()
    assert len(slack) == 1


def test_a_fixed_alert_stays_fixed_without_the_run_that_first_recovered(lab, slack):
    lab.upload(history(24, step(20)))
    lab.upload(history(30, start=24))
    delete(lab, "lab-1-24")
    lab.settle()
    assert lab.only_alert()["state"] == "fixed"
    assert sha(25)[:10] in lab.only_alert()["fix"]
    assert len(slack) == 2


def test_an_alert_that_is_only_withdrawn_for_lack_of_a_run_keeps_its_note_and_can_return(lab):
    runs = history(22, step(20))
    lab.upload([*runs, run(22, {"launch": 13}), run(23, {"launch": 10}), run(24, {"launch": 10})])
    route = f"alerts/{lab.only_alert()['id']}/"
    lab.ok("PATCH", route, {"note": "mine"})
    delete(lab, "lab-1-21", "lab-1-22")
    assert lab.get(route)["state"] == "withdrawn"
    lab.upload([runs[21], run(22, {"launch": 13})])
    assert lab.only_alert()["note"] == "mine"


def test_a_message_that_waits_is_not_sent_once_its_evidence_is_gone(lab, hook, slack):
    hook.refusals[:] = [(500, {})]
    lab.upload(history(22, step(20)))
    assert lab.get("status/")["pending"] == 1
    delete(lab, "lab-1-21")
    lab.project.channels.get().resume()
    lab.settle()
    assert lab.only_alert()["state"] == "provisional"
    assert slack == []


def test_a_finding_goes_with_a_run_of_its_bisection_and_the_lab_looks_again(lab, slack):
    with_gap(lab, history(46, step(27)), 20, 34)
    lab.project.commits.update(author_email="ann@example.com")
    agent = Agent(lab, step(27))
    agent.work()
    found = lab.only_alert()
    assert blames(found, 26, 27)
    assert Culprit.objects.exists()
    delete(lab, found["first_bad"]["run"])
    assert tables_with(found["finding"], found["first_bad"]["run"]) == set()
    assert investigations(lab, found) == []
    assert not Culprit.objects.exists()
    lab.settle()
    agent.work()
    assert lab.only_alert()["id"] == found["id"]
    assert blames(lab.only_alert(), 26, 27)


def test_a_missing_benchmark_that_only_deleted_runs_had_loses_its_alert(lab):
    lab.upload(history(6, names=("launch", "secret")))
    lab.upload(history(12, start=6))
    assert "secret" in lab.only_alert("silence")["title"]
    delete(lab, *(f"lab-1-{number}" for number in reversed(range(6))))
    assert tables_with("secret") == set()


def test_a_text_stays_while_an_old_run_has_it_in_any_place(lab):
    said = [{"unit": "us", "value": 1, name: "shared"} for name in ("command", "log")]
    lab.store([run(0, {"launch": said[0]}), *history(30, start=1), run(30, {"launch": said[1]})])
    delete(lab, "lab-1-30")
    assert lab.get("runs/lab-1-0/")["results"][0]["command"] == "shared"
    delete(lab, "lab-1-0")
    assert not Text.objects.exists()


def test_a_run_takes_the_device_and_the_machine_that_it_leaves_empty(lab):
    lab.upload(history(3))
    before = row_counts()
    second = run(2, {"launch": 1}, id="second", device={"id": "gpu1"})
    elsewhere = run(7, {"launch": 1}, machine="prototype", commit=commit(7, branch="topic"))
    lab.upload([second, elsewhere, *paired_runs((1, 2), {"launch": 1}, {"launch": 2}, key="ab")])
    delete(lab, "second", "prototype-7", "ab-base", "ab-head")
    lab.settle()
    assert row_counts() == before


def test_a_dry_run_says_what_would_go_and_deletes_nothing(lab):
    lab.upload([*history(12), secret_run(12)])
    before = row_counts()
    losses = lab.ok("DELETE", "runs/secret-12/?dry_run=true")
    assert [loss["text"] for loss in losses["goes"]] == ["1 run", "2 results", "1 series"]
    assert losses["alerts"] == [lab.only_alert()["id"]]
    assert row_counts() == before


@pytest.mark.parametrize(("module", "name"), [(trends, "reconcile"), (regroup, "plan")])
@pytest.mark.parametrize("route", ["runs/lab-1-20/", "machines/?name=lab-1", "?confirm=lab"])
def test_an_analysis_that_is_under_way_saves_nothing_of_what_was_deleted(
    lab, monkeypatch, module, name, route
):
    compute = getattr(module, name)

    def compute_beside_a_deletion(*arguments):
        computed = compute(*arguments)
        monkeypatch.setattr(module, name, compute)
        lab.ok("DELETE", route)
        return computed

    monkeypatch.setattr(module, name, compute_beside_a_deletion)
    lab.upload(history(24, step(20)))
    assert tables_with("lab-1-20") == set()
    assert analysis.waiting_testbeds(lab.project.id) == []
    assert lab.project.alerts.count() == route.startswith("runs/")


def test_a_corrected_commit_moves_the_run_and_its_alert(lab, slack):
    runs = history(26, step(20))
    lab.upload([*runs[:20], runs[20] | {"commit": commit(20, hash=sha("typo"), parent=None)}, *runs[21:]])
    before = lab.only_alert()
    assert before["first_bad"]["commit"] == sha("typo")
    assert lab.ok("PATCH", "runs/lab-1-20/", {"commit": sha(20)[:9]})["commit"] == sha(20)
    lab.settle()
    assert blames(lab.only_alert(), 19, 20)
    assert lab.only_alert()["id"] == before["id"]
    assert tables_with(sha("typo")) == set()
    assert len(slack) == 1


def test_an_old_build_under_the_newest_commit_stops_being_a_regression_once_corrected(lab):
    lab.upload(history(30, step(0, until=10)))
    lab.upload([run(30, {"launch": 13})])
    assert lab.only_alert()["state"] == "provisional"
    lab.ok("PATCH", "runs/lab-1-30/", {"commit": sha(4)})
    assert lab.alerts() == []
    assert [point["run"] for point in lab.points()[4:6]] == ["lab-1-4", "lab-1-30"]


@pytest.mark.parametrize(
    "body",
    [{}, {"commit": ""}, {"commit": "a\0b"}, {"commit": "v9.9"}, {"commit": "abc", "invalid_reason": "fan"}],
)
def test_a_bad_correction_changes_nothing(lab, body):
    lab.store(history(1))
    assert lab.call("PATCH", "runs/lab-1-0/", body).status_code == 400
    assert lab.get("runs/lab-1-0/")["commit"] == sha(0)
