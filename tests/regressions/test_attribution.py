"""What an alert is put down to, and which changes share it."""

import pytest

from tests.support.documents import commit, history, noisy, run, sha, step
from tests.support.lab import blames


def upgrade(at):
    return lambda n: {"version": "2.0" if n >= at else "1.0"}


def test_with_nothing_else_changed_the_commit_is_the_only_suspect(lab):
    lab.upload(history(30, step(20)))
    alert = lab.only_alert()
    assert (alert["suspects"], alert["reach"]) == (["commit"], "1 B580")
    assert alert["reasoning"] == "The commit changed, and nothing else that is recorded did."


@pytest.mark.parametrize(
    ("suspect", "fact", "words"),
    [
        ("driver", lambda v: {"version": v}, "driver version changed from old to new"),
        ("machine", lambda v: {"model": v}, "card model changed from old to new"),
        ("machine", lambda v: {"device": {"id": "gpu0", "serial": v}}, "card serial changed from old to new"),
        ("machine", lambda v: {"environment": {"kernel": v}}, "kernel changed from old to new"),
        ("component:igc", lambda v: {"components": {"igc": v}}, "component igc changed from old to new"),
    ],
)
def test_what_rarely_changes_outranks_the_commit(lab, suspect, fact, words):
    lab.upload(history(30, step(20), setup=lambda n: fact("new" if n >= 20 else "old")))
    alert = lab.only_alert()
    assert alert["suspects"] == [suspect, "commit"]
    assert words in alert["reasoning"]


def test_a_rare_commit_outranks_a_nightly_driver(lab):
    lab.upload(history(30, step(20), setup=lambda n: {"version": f"nightly-{n}", "commit": commit(n // 20)}))
    assert lab.only_alert()["suspects"] == ["commit", "driver"]


def test_a_changed_benchmark_is_its_own_suspect(lab):
    runs = history(30, step(20))
    for number, document in enumerate(runs):
        document["results"][0]["version"] = "2" if number >= 20 else "1"
    lab.upload(runs)
    assert lab.only_alert()["suspects"] == ["benchmark", "commit"]


def test_telemetry_and_newly_recorded_facts_are_no_suspects(lab):
    def setup(n):
        return {"telemetry": {"job": n}} | (
            {"environment": {"kernel": "6.8"}} if n >= 20 else {"version": ""}
        )

    lab.upload(history(30, step(20), setup=setup))
    assert lab.only_alert()["suspects"] == ["commit"]


def test_a_lab_with_no_commits_gets_the_driver_named(lab):
    lab.upload(history(30, step(20), setup=lambda n: {"version": f"nightly-{n}"}, commit=None))
    alert = lab.only_alert()
    assert alert["suspects"] == ["driver"]
    assert alert["first_bad"] == {"run": "lab-1-20", "commit": None, "driver_version": "nightly-20"}


def test_when_nothing_recorded_differs_it_says_so(lab):
    lab.upload(history(30, step(20), commit=commit(0)))
    assert (lab.only_alert()["suspects"], lab.only_alert()["reasoning"][:16]) == ([], "Nothing recorded")


def test_a_driver_built_from_the_repository_counts_as_the_commit(lab):
    def built(n):
        return {"driver": {"name": "acme", "version": f"dev-{n // 10}", "from_commit": True}}

    lab.upload(history(30, step(20), setup=built))
    assert lab.only_alert()["suspects"] == ["commit"]


@pytest.mark.parametrize("old_commit", [5, 19])
@pytest.mark.parametrize("purpose", ["trend", "confirm"])
@pytest.mark.parametrize(("rerun_level", "suspects"), [(13, ["driver"]), (10, ["commit"])])
def test_an_old_commit_on_the_new_driver_settles_it(lab, slack, old_commit, purpose, rerun_level, suspects):
    lab.upload(history(30, step(20), setup=upgrade(20)))
    before = lab.only_alert()
    lab.upload([run(old_commit, {"launch": rerun_level}, version="2.0", at=40, purpose=purpose)])
    after = lab.only_alert()
    assert (before["suspects"], after["suspects"]) == (["driver", "commit"], suspects)
    assert (after["id"], len(slack), lab.alerts("improvement")) == (before["id"], 1, [])


def test_old_commits_on_todays_driver_make_no_step_in_the_past(lab):
    lab.upload(history(40, step(30), setup=upgrade(30)))
    lab.upload(run(n, {"launch": noisy(13, n)}, version="2.0", at=100 + n) for n in range(8, 16))
    assert (lab.only_alert()["suspects"], lab.alerts("improvement"), len(lab.points())) == (
        ["driver"],
        [],
        40,
    )


def test_a_new_commit_on_the_old_driver_settles_it_too(lab):
    lab.upload(history(30, step(20), setup=upgrade(20)))
    lab.upload([run(25, {"launch": 13}, version="1.0", at=40, purpose="confirm")])
    assert lab.only_alert()["suspects"] == ["commit"]


def test_a_rollback_that_cures_it_clears_the_commit(lab):
    lab.upload(history(40, step(20, until=30), setup=lambda n: {"version": "2.0" if 20 <= n < 30 else "1.0"}))
    assert (lab.only_alert()["suspects"], lab.only_alert()["state"]) == (["driver"], "fixed")


def test_like_devices_upgraded_on_different_days_are_one_alert_about_the_driver(lab, slack):
    early = history(36, step(15), setup=upgrade(15))
    late = history(36, step(28), setup=upgrade(28), machine="lab-2")
    lab.upload(early[:22] + late[:22])
    assert (lab.only_alert()["suspects"], lab.only_alert()["reach"]) == (["driver"], "1 of 2 B580s")
    lab.upload_live(document for pair in zip(early[22:], late[22:], strict=True) for document in pair)
    alert = lab.only_alert()
    assert (alert["suspects"], alert["reach"], alert["change_count"]) == (["driver"], "both B580s", 2)
    assert len(slack) == 1


def test_a_control_device_that_moved_without_the_upgrade_clears_the_driver(lab):
    lab.upload(history(30, step(20), setup=upgrade(20)) + history(30, step(20), machine="lab-2"))
    assert (lab.only_alert()["suspects"], lab.only_alert()["change_count"]) == (["commit"], 2)


def test_a_machine_that_reports_later_joins_without_a_second_announcement(lab, slack):
    names = ("launch", "copy")
    lab.upload(history(25, step(20), names) + history(25, machine="pvc", model="Max 1100", names=names))
    for machine in ("lab-2", "lab-3"):
        lab.upload(history(30, step(20), names, machine=machine)[::2])
    alert = lab.only_alert()
    assert (alert["change_count"], alert["reach"], len(slack)) == (6, "all 3 B580s, no Max 1100", 1)
    assert blames(alert, 19, 20)


def test_a_weekly_machine_does_not_tie_two_causes_together(lab):
    def values(n, machine):
        return {
            "a": noisy(13 if n >= 41 else 10, n, machine),
            "b": noisy(13 if n >= 44 else 10, n, machine, 1),
        }

    lab.upload(run(n, values(n, "daily")) for n in range(25, 55))
    lab.upload(run(n, values(n, "weekly"), machine="weekly") for n in range(0, 71, 5))
    assert sorted(alert["first_bad"]["commit"] for alert in lab.alerts()) == sorted([sha(41), sha(44)])


def test_a_release_branch_is_judged_against_the_history_it_inherits(lab):
    release = history(103, step(101), start=100, setup=lambda n: {"commit": commit(n, branch="release")})
    release[0]["commit"]["parent"] = sha(19)
    lab.upload(release)
    lab.upload(history(40, lambda n: 8 if n < 8 else 10 if n < 30 else 20))
    found = {(alert["branch"], alert["first_bad"]["commit"]) for alert in lab.alerts()}
    assert found == {("main", sha(8)), ("main", sha(30)), ("release", sha(101))}


@pytest.mark.parametrize("turn", [1, 4])
@pytest.mark.sampled
def test_two_drivers_that_take_turns_do_not_flood_and_a_variant_is_suggested(lab, slack, turn):
    def on_new(n):
        return n >= 12 and (n - 12) // turn % 2 == 0

    runs = history(
        50, lambda n: 13 if on_new(n) else 10, setup=lambda n: {"version": "2.0" if on_new(n) else "1.0"}
    )
    lab.upload_live(runs)
    alert = lab.only_alert()
    assert (alert["suspects"][0], alert["change_count"], lab.alerts("improvement")) == ("driver", 1, [])
    assert "give each a variant" in alert["reasoning"]
    assert "1.0 and 2.0" in lab.series()["advice"]
    assert len(slack) <= 3


def test_a_bad_commit_is_still_found_while_drivers_take_turns(lab):
    runs = history(
        50, lambda n: (10, 20)[n % 2] * (1.1 if n >= 30 else 1), setup=lambda n: {"version": f"{n % 2}"}
    )
    lab.upload(runs)
    alert = lab.only_alert()
    assert (alert["suspects"], alert["change_count"]) == (["commit"], 1)


def test_alerts_are_ranked_by_size_and_reach(lab):
    def values(n):
        wide = {f"wide{i}": noisy(11 if n >= 20 else 10, n, i) for i in range(8)}
        return wide | {
            "small": noisy(11 if n >= 30 else 10, n, "s"),
            "huge": noisy(90 if n >= 10 else 10, n, "h"),
        }

    lab.upload(run(n, values(n)) for n in range(40))
    assert lab.alerts()[-1]["changes"][0]["benchmark"] == "small"


def test_old_commits_under_a_rewritten_benchmark_are_evidence_and_no_step_in_the_past(lab):
    def measured(n, version, **changes):
        result = {"unit": "us", "value": noisy(13 if version == "2" else 10, n), "version": version}
        return run(n, {"launch": result}, **changes)

    lab.upload(measured(n, "2" if n >= 30 else "1") for n in range(40) if not 8 <= n < 16)
    lab.upload(measured(n, "2", at=100 + n) for n in range(8, 16))
    assert (lab.only_alert()["suspects"], lab.alerts("improvement")) == (["benchmark"], [])


def test_the_hosts_of_a_pool_are_no_card_swap(lab):
    runs = history(30, step(20), setup=lambda n: {"device": {"id": "gpu0", "serial": f"card-{n % 3}"}})
    for number, document in enumerate(runs):
        document["machine"]["host"] = f"node-{number % 3}"
    lab.upload(runs)
    assert lab.only_alert()["suspects"] == ["commit"]
