"""Retries, failing channels, and where a webhook may point."""

from datetime import timedelta

import pytest
from django.utils import timezone

from benchsite.notifications.models import Channel, Delivery
from tests.support.documents import history, step
from tests.support.services import free_port


def regress(lab):
    lab.upload(history(22, step(20, to=20)))


def retry(lab):
    Channel.objects.update(paused_until=timezone.now())
    lab.settle()


def the_channel(lab):
    (listed,) = lab.all("channels/")
    return lab.get(f"channels/{listed['id']}/")


def test_retry_after_is_honoured_and_the_message_counts_as_pending_meanwhile(lab, slack, hook):
    hook.refusals.append((429, {"Retry-After": "120"}))
    regress(lab)
    lab.settle()
    assert (len(hook.requests), lab.get("status/")["pending"]) == (1, 1)
    assert Channel.objects.get().paused_until > timezone.now() + timedelta(seconds=100)
    retry(lab)
    assert (len(slack), lab.get("status/")["pending"], the_channel(lab)["last_error"]) == (1, 0, "")


def test_slack_gets_at_most_one_message_a_second(lab, hook):
    lab.ok("POST", "channels/", {"kind": "slack", "url": hook.url})
    lab.upload(history(45, lambda n: 10 + 3 * (n // 15)))
    first, second = Delivery.objects.order_by("id").values_list("finished_at", flat=True)
    assert second - first >= timedelta(seconds=1)


@pytest.mark.parametrize("status", [400, 403, 404, 410, 302])
def test_a_final_refusal_is_not_retried_and_is_shown_without_the_address(lab, slack, hook, status, caplog):
    hook.refusals.append((status, {"Location": hook.url}))
    regress(lab)
    retry(lab)
    shown = the_channel(lab)
    assert (len(hook.requests), shown["deliveries"][0]["state"]) == (1, "failed")
    assert f"HTTP {status}" in shown["last_error"]
    assert "SECRET-PATH" not in f"{shown} {caplog.text}"


def test_a_message_is_given_up_after_three_days(lab, slack, hook):
    hook.refusals += [(500, {})] * 2
    regress(lab)
    Delivery.objects.update(created_at=timezone.now() - timedelta(days=4))
    retry(lab)
    assert (Delivery.objects.get().state, lab.get("status/")["pending"]) == ("failed", 0)


def test_a_waiting_message_is_dropped_if_its_alert_is_dismissed(lab, slack, hook):
    hook.refusals.append((503, {}))
    regress(lab)
    lab.ok("PATCH", f"alerts/{lab.only_alert()['id']}/", {"state": "noise"})
    retry(lab)
    assert (slack, lab.get("status/")["pending"]) == ([], 0)


def test_mail_waits_out_a_server_that_is_down_or_busy_while_slack_goes_ahead(lab, slack, smtp, settings):
    lab.ok("POST", "channels/", {"kind": "email", "to": ["team@example.com"]})
    settings.EMAIL_PORT = free_port()
    smtp.refusals.append("451 try later")
    regress(lab)
    assert (len(slack), smtp.messages) == (1, [])
    settings.EMAIL_PORT = smtp.port
    for _ in range(3):
        retry(lab)
    assert (len(slack), len(smtp.messages)) == (1, 1)


def test_mail_without_a_mail_server_says_what_to_set(lab):
    created = lab.ok("POST", "channels/", {"kind": "email", "to": ["team@example.com"]})
    regress(lab)
    assert "BENCHSITE_EMAIL_URL" in created["last_error"]
    assert (the_channel(lab)["deliveries"][0]["state"], lab.get("status/")["pending"]) == ("failed", 0)
