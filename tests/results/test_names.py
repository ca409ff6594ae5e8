"""Names with spaces or escapes, wrong units, and machines that are not the same."""

import pytest
from click.testing import CliRunner

from benchsite.cli import main
from benchsite.results import models
from benchsite.results.names.identity import Case, fingerprint
from tests.support.documents import commit, run, sha

DAY = 24 * 60


def values(lab):
    return [point["value"] for point in lab.points()]


def spelt(number, pad):
    case = {"params": {pad("bytes"): pad("64")}, "metric": pad("host"), "unit": pad("us"), "value": number}
    return run(
        number,
        {pad("launch"): case},
        id=f"run-{number}",
        machine=pad("lab-1"),
        device={"id": pad("gpu0"), "model": pad("B580")},
        driver={"name": pad("acme"), "version": pad("1.0")},
        variant=pad("fast"),
        commit=commit(number, hash=pad(sha(number)), branch=pad("main")),
    )


@pytest.mark.parametrize("first", [0, 1])
def test_spaces_around_names_start_no_new_series(lab, first):
    pads = [str, " {}\n".format, "{}\N{NO-BREAK SPACE}".format]
    lab.store(spelt(n, pads[(n + first) % 3]) for n in range(3))
    assert values(lab) == [0, 1, 2]
    assert lab.series()["label"] == "launch bytes=64 (host)"
    assert [point["commit"] for point in lab.points()] == [sha(0), sha(1), sha(2)]


def test_accents_start_no_new_series_however_they_are_encoded(lab):
    for number, name in enumerate(["cafe\u0301", "caf\u00e9"]):
        lab.store(
            [run(number, {name: 1}, id=f"run-{number}", machine=name, driver={"name": name}, variant=name)]
        )
    assert models.Series.objects.get().results.count() == 2


def test_what_is_stored_with_spaces_keeps_its_history(lab):
    lab.store([run(1, {"launch": 1})])
    models.Machine.objects.update(name="lab-1 ")
    models.Testbed.objects.update(driver=" acme")
    models.Series.objects.update(benchmark="launch ", case=fingerprint(Case("launch ", (), "")))
    lab.store([run(2, {"launch ": 2}, id="second", machine="lab-1 ", driver={"name": " acme"})])
    lab.store([run(3, {"launch ": 3})])
    assert models.Series.objects.get().results.count() == 3


def test_results_that_only_spaces_tell_apart_are_both_kept(lab):
    lab.store([run(1, {" launch": 1, "launch": 2})])
    assert len(lab.get("runs/lab-1-1/")["results"]) == 2


WRONG_UNIT = {"launch": {"unit": "GB/s", "value": 70}}


def test_the_unit_of_an_invalid_run_refuses_no_good_run(lab):
    lab.store([run(1, WRONG_UNIT)])
    assert lab.call("POST", "runs/", run(2, {"launch": 2})).status_code == 400
    lab.ok("PATCH", "runs/lab-1-1/", {"invalid": True})
    lab.upload([run(2, {"launch": 2})])
    assert values(lab) == [2]
    assert lab.series()["better"] == "lower"
    assert lab.get("runs/lab-1-1/")["results"][0]["unit"] == "GB/s"


@pytest.mark.parametrize("trial", [{"purpose": "experiment"}, {"pull_request": {"number": 4}}])
def test_the_unit_of_a_trial_refuses_no_run_of_the_trend(lab, trial):
    lab.store([run(1, WRONG_UNIT, **trial), run(2, {"launch": 2})])
    assert values(lab) == [2]
    assert lab.call("POST", "runs/", run(3, WRONG_UNIT, **trial)).status_code == 400


def test_one_valid_number_upholds_the_unit(lab):
    lab.store([run(1, WRONG_UNIT), run(2, WRONG_UNIT)])
    lab.ok("PATCH", "runs/lab-1-1/", {"invalid": True})
    assert lab.call("POST", "runs/", run(3, {"launch": 2})).status_code == 400


def merge(lab, **more):
    return lab.call("POST", "machines/merge/", {"old": "a", "new": "b", **more})


@pytest.mark.parametrize("device", ["gpu0", "gpu7"])
def test_live_machines_with_different_cards_are_merged_only_by_force(lab, device):
    other = run(2, {"launch": 2}, machine="b", device={"id": device, "model": "H100"})
    lab.store([run(1, {"launch": 1}, machine="a"), other])
    assert "a (B580) and b (H100) are both in use" in merge(lab).json()["error"]
    assert merge(lab, dry_run=True).status_code == 400
    assert len(lab.all("machines/")) == 2
    assert merge(lab, force=True).json()["warnings"]
    assert len(lab.all("machines/")) == 1


def test_a_machine_that_stopped_long_before_its_successor_is_merged(lab):
    lab.store(
        [run(1, {"launch": 1}, machine="a", at=-20 * DAY), run(2, {"launch": 2}, machine="b", model="H100")]
    )
    assert merge(lab).status_code == 200


@pytest.mark.parametrize("unit", ["us", "GB/s"])
def test_names_cannot_steer_the_terminal_of_a_merge(lab, monkeypatch, unit):
    monkeypatch.setattr("benchsite.cli.merge.ready_site", lambda: None)
    name = "x\x1b]0;title\x07\x9b2J\nNothing\N{RIGHT-TO-LEFT OVERRIDE}"
    lab.store([run(1, {name: 1}, machine="a"), run(2, {name: {"unit": unit, "value": 2}}, machine="b")])
    shown = CliRunner().invoke(main, ["merge", "machine", "lab", "a", "b", "--dry-run"], color=True).output
    assert r"x\x1b]0;title\x07\x9b2J\nNothing\u202e" in shown
    assert shown.replace("\n", "").isprintable()


def test_no_error_of_a_command_steers_the_terminal(lab, monkeypatch):
    monkeypatch.setattr("benchsite.cli.merge.ready_site", lambda: None)
    shown = CliRunner().invoke(main, ["merge", "machine", "\x1b[2J", "a", "b"], color=True).output
    assert r"there is no project \x1b[2J" in shown
