"""One cause stays one alert, and an alert that is over closes."""

from tests.support.documents import commit, history, minute, noisy, run, sha, step
from tests.support.lab import blames


def by_version(version, count):
    return history(
        count, lambda n: 10 if version(n) == "1.0" else 13, setup=lambda n: {"version": version(n)}
    )


def test_a_nightly_driver_that_takes_turns_with_a_stable_one_is_one_alert(lab, slack):
    runs = by_version(lambda n: f"nightly-{n}" if n >= 12 and n % 2 else "1.0", 32)
    lab.upload(runs[:12])
    lab.upload_live(runs[12:])
    assert ("variant" in lab.only_alert()["reasoning"], len(slack)) == (True, 1)


def test_after_the_turns_the_trend_goes_on_from_the_version_that_was_kept(lab, slack):
    runs = by_version(lambda n: "1.0" if n < 20 or (n < 30 and n % 2) else "2.0" if n < 60 else "2.1", 70)
    for part in (runs[:30], runs[30:55], runs[55:]):
        lab.upload(part)
    assert blames(lab.only_alert(), 19, 20)
    assert (len(slack), lab.series()["advice"], lab.alerts("improvement")) == (1, None, [])


def test_machines_at_different_paces_with_frequent_drivers_share_an_alert(lab):
    common = {"level": step(30), "setup": lambda n: {"version": f"{n // 3}"}}
    lab.upload(history(45, **common) + history(45, machine="lab-2", **common)[::3])
    assert lab.only_alert()["change_count"] == 2


def test_machines_share_an_alert_when_commit_times_are_equal(lab):
    common = {"level": step(22), "setup": lambda n: {"commit": commit(n, parent=None, time=minute(n // 5))}}
    lab.upload(history(30, **common) + history(30, machine="lab-2", **common))
    assert lab.only_alert()["change_count"] == 2


def test_a_rebase_whose_runs_come_before_its_head_is_neither_a_fix_nor_announced(lab, slack):
    lab.upload(history(26, step(20)))
    before = lab.only_alert()["id"]
    rebased = history(126, step(120), start=112)
    rebased[0]["commit"]["parent"] = sha(11)
    lab.upload_live(rebased)
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(125)})
    lab.settle()
    assert (lab.only_alert()["id"], len(slack)) == (before, 1)


def test_the_same_head_again_drops_late_runs_of_commits_that_it_replaced(lab):
    head = {"branch": "main", "head": sha(9), "commits": [commit(n) for n in range(10)]}
    lab.ok("POST", "commits/", head)
    replaced = run(7, {"launch": 7}, commit=commit(7, hash=sha("replaced")))
    lab.store([run(6, {"launch": 6}), replaced, run(12, {"launch": 12})])
    lab.ok("POST", "commits/", head)
    assert [point["value"] for point in lab.points()] == [6, 12]


def test_a_benchmark_that_was_removed_does_not_keep_its_alert_open(lab):
    lab.upload(history(26, step(20), ["kept", "removed"]))
    lab.upload(history(35, step(20, until=30), ["kept"], start=26))
    assert lab.only_alert()["state"] == "open"
    lab.upload(history(50, names=["kept"], start=35))
    assert lab.only_alert()["state"] == "fixed"


def test_only_tracked_branches_raise_alerts(lab):
    lab.ok("PATCH", "", {"tracked_branches": ["release/*"]})
    for machine, branch in enumerate(["main", "release/1", "topic"]):
        runs = history(20 + machine, step(15 + machine), machine=f"lab-{machine}")
        lab.upload(document | {"commit": document["commit"] | {"branch": branch}} for document in runs)
    assert {alert["branch"] for alert in lab.alerts()} == {"main", "release/1"}


def test_machines_at_distant_commits_that_get_drivers_at_one_time_share_an_alert(lab):
    def stays_at(commit, machine, old, new):
        return [
            run(
                commit,
                {"launch": noisy(step(60)(at), machine, at)},
                machine=machine,
                version=new if at >= 60 else old,
                at=at,
            )
            for at in range(40, 64)
        ]

    ahead = history(40) + stays_at(39, "lab-1", "1.0", "2.0")
    lab.upload(ahead[:58])
    lab.upload(stays_at(10, "lab-2", "1.1", "2.1"))
    lab.upload_live(ahead[58:])
    assert (lab.only_alert()["change_count"], lab.only_alert()["suspects"]) == (2, ["driver"])
