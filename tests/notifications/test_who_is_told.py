import json
from datetime import timedelta

import pytest
from django.db.models import F

from benchsite.notifications.models import Channel
from benchsite.notifications.outbox import queueing
from tests.support.documents import history, noisy, run, step


def channel(lab, hook, **fields):
    return lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, **fields})


def told_of(hook):
    return [
        sorted(change["benchmark"] for change in message["alerts"][0]["changes"]) for message in hook.messages
    ]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [["copy", "launch"]]),
        ({"benchmarks": ["laun*"]}, [["launch"]]),
        ({"least_percent": 20}, [["copy"]]),
        ({"kinds": ["improvement"]}, [["sobel"]]),
        ({"devices": ["B5*"], "kinds": ["regression"]}, [["copy", "launch"]]),
        ({"devices": ["H200"]}, []),
    ],
)
def test_a_channel_hears_only_what_passes_its_filters(lab, hook, filters, expected):
    channel(lab, hook, **filters)
    after = {"launch": 11, "copy": 15, "sobel": 8}
    lab.upload(run(n, {b: noisy(v if n >= 20 else 10, n, b) for b, v in after.items()}) for n in range(25))
    assert told_of(hook) == expected


def test_a_filtered_channel_is_told_when_its_device_joins_the_alert(lab, hook):
    channel(lab, hook, devices=["lab-2"])
    lab.upload(history(25, step(20)))
    assert hook.messages == []
    lab.upload(history(25, step(20), machine="lab-2"))
    assert told_of(hook) == [["launch"]]


def test_a_new_channel_is_not_told_of_earlier_alerts(lab, hook):
    lab.upload(history(25, step(20)))
    channel(lab, hook)
    lab.upload(history(25, step(20), machine="lab-2"))
    assert hook.messages == []


def test_an_alert_that_is_already_fixed_when_found_tells_nobody(lab, slack):
    lab.upload(history(40, step(20, until=30)))
    assert (lab.only_alert()["state"], slack) == ("fixed", [])


def test_a_digest_is_one_message_a_day_and_none_on_a_quiet_day(lab, hook):
    def a_day_passes():
        Channel.objects.update(digested_until=F("digested_until") - timedelta(days=1))
        lab.project.alerts.update(notifiable_at=F("notifiable_at") - timedelta(days=1))
        for _ in range(2):
            queueing.queue_digests()
            lab.settle()

    channel(lab, hook, digest=True)
    lab.upload(history(45, lambda n: 10 + 3 * (n // 15)))
    queueing.queue_digests()
    lab.settle()
    assert hook.messages == []
    a_day_passes()
    a_day_passes()
    assert [(m["subject"], len(m["alerts"])) for m in hook.messages] == [
        ("[lab] Daily digest: 2 new, 0 fixed", 2)
    ]


def test_a_test_message_goes_out_on_request(lab, slack):
    lab.ok("POST", f"channels/{lab.all('channels/')[0]['id']}/test/")
    lab.settle()
    assert "Test message" in json.dumps(slack)
