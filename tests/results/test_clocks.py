"""No wrong clock drops history or stops an alert."""

from datetime import datetime, timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from benchsite.results.models import Commit, Device, Run
from tests.support.documents import commit, history, minute, run, sha, step
from tests.support.lab import blames
from tests.support.migrations import run_again

DAY = 24 * 60
NEXT_YEAR, YESTERDAY, UNSET = minute(365 * DAY), minute(DAY), "1970-01-01T00:03:00Z"
UPGRADE = "benchsite.results.migrations.0008_correct_clocks_and_heads"


def values(lab):
    return [point["value"] for point in lab.points()]


@pytest.mark.parametrize("date", [NEXT_YEAR, YESTERDAY, UNSET], ids=["next year", "passed since", "unset"])
@pytest.mark.parametrize("misdated", [6, 9])
def test_a_misdated_commit_before_an_unmeasured_one_hides_no_regression(lab, date, misdated):
    documents = history(28, step(21))
    documents[misdated]["commit"]["time"] = date
    del documents[10]
    lab.upload(documents)
    assert [point["run"] for point in lab.points()] == [one["id"] for one in documents]
    assert lab.only_alert()["state"] == "open"
    assert blames(lab.only_alert(), 20, 21)


@pytest.mark.parametrize("date", [NEXT_YEAR, UNSET], ids=["next year", "unset"])
@pytest.mark.parametrize("commits", [False, True])
def test_a_clock_that_is_put_right_leaves_its_runs_in_order(lab, date, commits):
    documents = history(28, step(21), setup=lambda n: {"commit": {"hash": sha(n)} if commits else None})
    for document in documents[8:13]:
        document["started_at"] = date
    lab.upload(documents)
    assert [point["run"] for point in lab.points()] == [one["id"] for one in documents]
    assert lab.only_alert()["state"] == "open"


def test_a_run_from_the_future_is_dated_by_its_receipt_and_can_be_sent_again(lab):
    document = run(1, {"launch": 1}, started_at=NEXT_YEAR)
    stored = lab.ok("POST", "runs/", document)
    assert datetime.fromisoformat(stored["started_at"]) <= datetime.fromisoformat(stored["received_at"])
    assert Device.objects.get().last_run_at <= timezone.now()
    assert lab.call("POST", "runs/", document).status_code == 200


def test_a_backfill_does_not_pull_misdated_runs_into_the_past(lab):
    lab.store([run(5, {"launch": 5}, commit=None), run(6, {"launch": 6}, commit=None, started_at=NEXT_YEAR)])
    lab.store([run(1, {"launch": 1}, commit=None)])
    assert values(lab) == [1, 5, 6]


@pytest.mark.parametrize("date", [NEXT_YEAR, UNSET], ids=["next year", "unset"])
def test_a_branch_document_cannot_misdate_a_commit(lab, date):
    lab.store(run(n, {"launch": n}) for n in (1, 2, 5))
    lab.ok("POST", "commits/", {"branch": "main", "commits": [commit(2, time=date)]})
    assert values(lab) == [1, 2, 5]


def test_a_false_date_is_not_believed_once_it_has_passed(lab):
    lab.store([run(1, {"launch": 1}, commit=commit(1, time=NEXT_YEAR)), run(5, {"launch": 5})])
    lab.ok("POST", "commits/", {"branch": "main", "commits": [commit(1, time=YESTERDAY)]})
    assert values(lab) == [1, 5]


def test_a_slow_machine_does_not_redate_commits(lab):
    lab.store([run(1, {"launch": 1})])
    lab.store(run(n, {"launch": n}, at=n - 9 * DAY) for n in (4, 7))
    assert values(lab) == [1, 4, 7]


def test_a_run_is_corrected_by_how_far_its_senders_clock_is_behind(lab):
    lab.store([run(1, {"launch": 1}, commit=None)])
    clock = timezone.now() - timedelta(days=400)
    late = run(2, {"launch": 2}, commit=None, started_at=(clock - timedelta(hours=1)).isoformat())
    reply = lab.call("POST", "runs/", late, **{"Benchsite-Clock": str(clock.timestamp())})
    age = timezone.now() - datetime.fromisoformat(reply.json()["started_at"])
    assert timedelta(minutes=59) < age < timedelta(minutes=70)
    assert values(lab) == [1, 2]


@pytest.mark.parametrize("header", ["noon", "nan", "1e99"])
def test_a_clock_header_that_is_no_time_is_refused(lab, header):
    reply = lab.call("POST", "runs/", run(1, {"launch": 1}), **{"Benchsite-Clock": header})
    assert reply.status_code == 400
    assert "Benchsite-Clock" in reply.json()["error"]


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.django_db(transaction=True)
def test_an_upgrade_corrects_the_future_dates_that_are_stored(lab, commits):
    lab.upload(run(n, {"launch": n}, commit=commit(n) if commits else None) for n in (1, 3, 5))
    future = {"position": 2**52}
    ahead = datetime.fromisoformat(NEXT_YEAR)
    Run.objects.update(received_at=F("started_at"))
    Run.objects.filter(key="lab-1-3").update(started_at=ahead, **future)
    Commit.objects.filter(hash=sha(3)).update(time=ahead, first_run_at=ahead, **future)
    Device.objects.update(last_run_at=ahead)
    assert values(lab) == [1, 5, 3]
    run_again(UPGRADE, "cap_times")
    assert values(lab) == [1, 3, 5]
    assert Device.objects.get().last_run_at == datetime.fromisoformat(minute(5.5))
    assert lab.get("runs/lab-1-3/")["analysed"] is False


@pytest.mark.django_db(transaction=True)
def test_after_an_upgrade_the_true_head_restores_what_a_stale_clone_dropped(lab):
    lab.store(run(n, {"launch": n}) for n in range(5))
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(9), "commits": [commit(9, parent=sha(1))]})
    run_again(UPGRADE, "doubt_drops")
    assert values(lab) == [0, 1]
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(4), "may_lag": True})
    assert values(lab) == [0, 1, 2, 3, 4]
