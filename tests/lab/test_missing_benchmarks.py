"""Benchmarks that vanish or are skipped are told of once, and ordinary gaps not at all."""

import importlib
import random
from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F
from django.utils import timezone

from benchsite.lab.models import Review
from benchsite.lab.stoppages.rules import is_overdue
from benchsite.results.models import Device, Run
from tests.support.documents import commit, history, minute, run, sha

BOTH, ONE = ("launch", "copy"), ("launch",)
SKIPPED = {"status": "skipped", "message": "the device has no fp64"}
DAY = 24 * 60


def texts(slack):
    return [message["text"] for message in slack]


def test_a_benchmark_that_vanishes_is_told_once_and_so_is_its_return(lab, slack):
    lab.upload(history(10, names=BOTH) + history(14, names=ONE, start=10))
    assert slack == []
    lab.upload_live(history(17, names=ONE, start=14))
    alert = lab.only_alert("silence")
    assert alert["title"] == "copy is no longer measured on lab-1"
    assert f"Last measured at {sha(9)[:10]}" in alert["reasoning"]
    assert len(slack) == 1
    lab.upload_live(history(19, names=BOTH, start=17))
    assert lab.only_alert("silence")["state"] == "fixed"
    assert "copy is measured again on lab-1" in texts(slack)[1]
    assert len(slack) == 2


def test_a_second_and_longer_absence_is_told_too(lab, slack):
    for start, stop, names in [(0, 10, BOTH), (10, 15, ONE), (15, 18, BOTH), (18, 25, ONE)]:
        lab.upload(history(stop, names=names, start=start))
    assert sorted(alert["state"] for alert in lab.alerts("silence")) == ["fixed", "open"]
    assert len(slack) == 3


def test_a_skipped_benchmark_is_told_with_the_reason_for_the_skip(lab, slack):
    lab.upload(history(6, names=BOTH) + [run(n, {"launch": 10, "copy": SKIPPED}) for n in range(6, 9)])
    assert "Skipped since then: the device has no fp64." in lab.only_alert("silence")["reasoning"]
    assert len(slack) == 1


def test_a_tool_that_fails_under_its_own_name_is_given_as_the_reason(lab):
    lab.upload(history(8, names=BOTH) + [run(n, {"./suite": None}) for n in range(8, 13)])
    assert "./suite fails: wrong sum" in lab.only_alert("silence")["reasoning"]


def test_a_tool_that_now_crashes_after_its_last_row_is_told_once_and_so_is_its_mending(lab, slack):
    crash = {"status": "failed", "message": "the command died of signal 11", "flags": ["worked before"]}
    lab.upload([*history(3), run(3, {"launch": 10, "./suite": crash})])
    assert slack == []
    lab.upload_live(run(n, {"launch": 10, "./suite": crash}) for n in (4, 5))
    assert "./suite used to finish, and now the command died" in lab.only_alert("silence")["reasoning"]
    lab.upload(history(16, start=6))
    assert "finishes again" in texts(slack)[1]
    assert len(slack) == 2


def test_a_device_that_drops_out_is_named(lab):
    second = {"device": {"id": "gpu1", "model": "A770"}}
    other = history(8, setup=lambda n: {"id": f"second-{n}", **second})
    lab.upload(history(8) + other + history(13, start=8))
    assert "none from lab-1 · A770 · acme" in lab.only_alert("silence")["reasoning"]


def test_a_benchmark_that_vanishes_on_several_machines_is_one_message(lab, slack):
    machines = "lab-1", "lab-2", "lab-3"
    for machine in machines:
        lab.upload(history(8, names=BOTH, machine=machine))
    for machine in machines:
        lab.upload(history(13, names=ONE, start=8, machine=machine))
    assert lab.only_alert("silence")["reach"] == "lab-1, lab-2, lab-3"
    assert len(slack) == 1


def test_a_dismissed_absence_does_not_hide_that_of_another_benchmark(lab, slack):
    lab.upload(history(8, names=(*BOTH, "gemm")) + history(13, names=BOTH, start=8))
    lab.ok("PATCH", f"alerts/{lab.only_alert('silence')['id']}/", {"state": "expected"})
    lab.upload(history(18, names=ONE, start=13))
    assert "copy is no longer measured" in texts(slack)[-1]
    assert len(slack) == 2


def test_a_channel_for_some_benchmarks_hears_only_of_those(lab, hook):
    for pattern in ("co*", "gemm"):
        lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, "benchmarks": [pattern]})
    lab.upload(history(8, names=BOTH) + history(13, names=ONE, start=8))
    assert len(hook.messages) == 1


def test_a_suite_with_a_job_of_its_own_may_lag_but_not_stop(lab):
    def slow_job(n):
        return run(n, {"copy": 5}, at=n + 7)

    for start in range(0, 18, 6):
        lab.upload(
            [one for n in range(start, start + 6) for one in (run(n + 7, {"launch": 10}), slow_job(n))]
        )
    assert lab.alerts("silence") == []
    lab.upload(history(31, start=25))
    assert lab.only_alert("silence")["title"] == "copy is no longer measured on lab-1"


@pytest.mark.parametrize("otherwise", [{}, {"copy": SKIPPED}], ids=["absent", "skipped"])
def test_a_weekly_benchmark_is_missed_only_after_weeks(lab, otherwise):
    def night(n, weekly=True):
        return run(n, {"launch": 10} | ({"copy": 5} if weekly and n % 7 == 0 else otherwise))

    for week in range(6):
        lab.upload(map(night, range(7 * week, 7 * week + 7)))
    assert lab.alerts("silence") == []
    lab.upload(night(n, weekly=False) for n in range(42, 55))
    assert lab.only_alert("silence")["state"] == "open"


@pytest.mark.parametrize(
    "partial",
    [
        lambda n: run(n, {"launch": 10}, telemetry={"selection": "--filter launch"}),
        lambda n: run(9, {"launch": 10}, at=9.5 + n / 1000),
        lambda n: run(n, {"launch": 10}, purpose="confirm"),
        lambda n: run(n, {"launch": 10}, purpose="experiment"),
        lambda n: run(n, {"launch": 10}, pull_request={"number": 7}),
        lambda n: run(n, {"launch": 10}, commit=commit(n, branch="topic")),
        lambda n: run(n - 30, {"launch": 10}, at=n),
    ],
    ids=["filtered", "one commit", "reruns", "experiments", "a pull request", "a topic branch", "a backfill"],
)
def test_partial_runs_raise_nothing(lab, partial):
    lab.upload(history(10, names=BOTH) + [partial(n) for n in range(10, 18)])
    assert lab.alerts("silence") == []


EXCUSES = {
    "muted": lambda lab: lab.ok("POST", "rules/", {"benchmark": "copy", "muted": True}),
    "archived": lambda lab: lab.ok("PATCH", f"series/{lab.series('copy')['id']}/", {"archived": True}),
    "merged": lambda lab: lab.ok("POST", "benchmarks/merge/", {"old": "copy", "new": "memcpy"}),
    "retired": lambda lab: lab.ok("PATCH", "machines/", {"name": "lab-1", "retired": True}),
}


@pytest.mark.parametrize("excuse", EXCUSES)
def test_a_benchmark_with_an_excuse_raises_nothing(lab, excuse):
    lab.upload(history(8, names=BOTH) + history(9, names=("launch", "memcpy"), start=8))
    EXCUSES[excuse](lab)
    lab.upload(history(16, names=("launch", "memcpy"), start=9))
    assert lab.alerts("silence") == []


@pytest.mark.parametrize("excuse", EXCUSES)
def test_an_excuse_withdraws_the_alert_without_a_message(lab, slack, excuse):
    lab.upload(history(8, names=BOTH) + history(13, names=("launch", "memcpy"), start=8))
    assert "if that is a rename, merge" in lab.only_alert("silence")["reasoning"]
    EXCUSES[excuse](lab)
    lab.settle()
    assert lab.alerts("silence") == []
    assert len(slack) == 1


def test_imported_history_raises_nothing_even_once_the_machine_goes_on(lab):
    def long_ago(n):
        return {"at": n - 30 * DAY, "commit": commit(n, time=minute(n - 30 * DAY))}

    lab.upload(
        history(8, names=(*BOTH, "gemm"), setup=long_ago) + history(16, names=BOTH, start=8, setup=long_ago)
    )
    lab.upload(history(24, names=ONE, start=16))
    assert lab.alerts("silence") == []


def test_what_was_gone_before_an_upgrade_is_not_announced_and_what_goes_after_it_is(lab):
    lab.store(history(8, names=(*BOTH, "gemm")) + history(14, names=BOTH, start=8))
    Review.objects.all().delete()
    migration = importlib.import_module("benchsite.lab.migrations.0003_review_from_now")
    migration.start_after_the_stored_runs(apps, None)
    lab.upload(history(19, names=ONE, start=14))
    assert lab.only_alert("silence")["title"] == "copy is no longer measured on lab-1"


def test_a_machine_that_sends_nothing_while_another_goes_on_is_told(lab, slack):
    def nights(machines, numbers):
        for n in numbers:
            day = timedelta(days=1)
            Run.objects.update(started_at=F("started_at") - day, received_at=F("received_at") - day)
            Device.objects.update(last_run_at=F("last_run_at") - day)
            now = timezone.now().isoformat()
            lab.upload(run(n, {"launch": 10}, machine=name, started_at=now) for name in machines)

    nights(["lab-1", "lab-2"], range(5))
    nights(["lab-1"], range(5, 9))
    assert slack == []
    nights(["lab-1"], range(9, 11))
    assert "no runs of main come from lab-2" in texts(slack)[0]
    nights(["lab-1", "lab-2"], [11])
    assert "Measuring has resumed on lab-2" in texts(slack)[1]
    assert len(slack) == 2


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_benchmarks_that_each_run_picks_at_random_hardly_ever_look_gone(share):
    chance, false_alarms = random.Random(share), 0
    for _ in range(100):
        turns = [turn for turn in range(150) if chance.random() < share]
        sightings = [(turn, 60.0 * turn) for turn in turns]
        false_alarms += any(
            is_overdue(sightings[:n], missed := turns[n] - turns[n - 1] - 1, 60.0 * missed, skipped=False)
            for n in range(1, len(turns))
        )
    assert false_alarms <= 2
