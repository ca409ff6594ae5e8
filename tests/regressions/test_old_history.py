"""Old history tells nobody while it stays old, and one message once its series is current."""

from datetime import timedelta

import pytest
from django.db.models import F

from benchsite.notifications.outbox import queueing
from tests.support.documents import history, run, sha, step

DAY = 24 * 60


def two_steps(start, count):
    """A history that begins at that minute, and ends at a level of 16."""
    return history(start + count, lambda n: 10 + 3 * min((n - start) // 15, 2), start=start)


@pytest.fixture
def told(lab, hook):
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url})
    return hook.messages


@pytest.mark.parametrize("count", [45, 330])
def test_open_alerts_of_old_history_go_out_together_when_the_lab_resumes(lab, told, count):
    lab.upload(two_steps(-30 * DAY, count))
    assert [alert["state"] for alert in lab.alerts()] == ["open", "open"]
    assert told == []
    lab.upload_live(history(3, lambda n: 16))
    assert [len(message["alerts"]) for message in told] == [2]


def test_a_backlog_is_one_message_with_its_recent_steps(lab, told):
    lab.upload(two_steps(-8 * DAY, 45) + history(20, lambda n: 16 if n < 10 else 20))
    assert [len(message["alerts"]) for message in told] == [3]


def test_what_was_dismissed_or_fixed_meanwhile_is_left_out(lab, told):
    start = -30 * DAY
    lab.upload(
        two_steps(start, 45) + history(start + 75, lambda n: 20 if n < start + 55 else 16, start=start + 45)
    )
    dismissed, standing = (alert["id"] for alert in lab.all("alerts/?state=open&kind=regression"))
    lab.ok("PATCH", f"alerts/{dismissed}/", {"state": "expected"})
    lab.upload(history(2, lambda n: 16))
    assert [[alert["id"] for alert in message["alerts"]] for message in told] == [[standing]]


def test_a_current_run_of_another_series_releases_nothing(lab, told):
    lab.upload(two_steps(-30 * DAY, 45))
    lab.upload(history(3, names=["copy"]))
    assert told == []


def test_a_recent_commit_shows_a_slow_clock_for_what_it_is(lab, told):
    lab.upload(history(24, step(20), setup=lambda n: {"at": n - 9 * DAY}))
    assert len(told) == 1


def test_without_commits_runs_that_arrive_at_their_own_pace_show_a_slow_clock(lab, told):
    runs = history(26, step(20), setup=lambda n: {"at": 60 * n - 20 * DAY}, commit=None)
    lab.upload(runs[:23])
    assert told == []
    for document in runs[23:]:
        lab.project.runs.update(received_at=F("received_at") - timedelta(hours=1))
        lab.upload([document])
    assert len(told) == 1


def test_a_pull_request_from_a_machine_with_a_slow_clock_is_due_an_answer(lab):
    channel = lab.project.channels.create(kind="github", repository="acme/driver")
    lab.store([run(1, {"launch": 10}, at=-9 * DAY, pull_request={"number": 7, "base": sha(0)})])
    queueing.fill(lab.project)
    assert [delivery.pull_request for delivery in channel.deliveries.all()] == [7]


def test_a_step_far_back_in_a_current_upload_is_announced(lab, told):
    lab.upload(history(125, step(20)))
    assert len(told) == 1


def test_the_many_steps_of_one_bulk_upload_are_one_message(lab, told):
    lab.upload(history(175, lambda n: 10 * 1.5 ** (n // 25)))
    assert [len(message["alerts"]) for message in told] == [6]
