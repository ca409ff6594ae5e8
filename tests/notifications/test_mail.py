"""Mail servers that refuse some recipients or answer slowly, and names in a mail's subject."""

import smtplib
from datetime import timedelta

import pytest
from django.utils import timezone

from benchsite.notifications.models import Channel, Delivery
from benchsite.notifications.outbox import queueing, sending
from benchsite.regressions import analysis
from benchsite.scheduling import senders, tasks
from benchsite.storage import leases
from benchsite.storage.models import Lease
from tests.support.documents import history, step
from tests.support.services import wait_for

ANA, BO = "ana@example.com", "bo@example.com"


@pytest.fixture
def channel(lab, smtp):
    """The route of a channel with two recipients."""
    return f"channels/{lab.ok('POST', 'channels/', {'kind': 'email', 'to': [ANA, BO]})['id']}/"


def regress(lab):
    lab.upload(history(22, step(20, to=20)))


def retry(lab):
    Channel.objects.update(paused_until=timezone.now())
    Delivery.objects.update(retry_at=timezone.now())
    lab.settle()


def test_a_recipient_that_is_refused_for_now_gets_the_mail_later_and_nobody_gets_two(lab, smtp, channel):
    smtp.recipient_refusals[BO] = "452 mailbox full"
    regress(lab)
    retry(lab)
    assert f"{BO} (452 mailbox full)" in lab.get(channel)["last_error"]
    smtp.recipient_refusals.clear()
    retry(lab)
    assert smtp.recipients == [[ANA], [BO]]
    assert lab.get(channel)["last_error"] == ""
    assert lab.get("status/")["pending"] == 0


def test_a_full_mailbox_keeps_no_later_message_from_the_others(lab, smtp, channel):
    smtp.recipient_refusals[BO] = "452 mailbox full"
    regress(lab)
    lab.upload(history(30, lambda n: 20 if 20 <= n < 22 else 10)[22:])
    assert [mail["Subject"].split()[1] for mail in smtp.messages] == ["Regression:", "Fixed:"]


def test_a_recipient_that_is_refused_for_good_is_shown_on_the_channel(lab, smtp, channel):
    smtp.recipient_refusals[BO] = "550 no such user"
    regress(lab)
    shown = lab.get(channel)
    assert shown["last_error"] == f"the mail server refused {BO} (550 no such user)"
    assert shown["deliveries"][0]["state"] == "sent"
    assert smtp.recipients == [[ANA]]


def test_a_final_refusal_is_still_shown_after_the_other_recipients_retry(lab, smtp, channel):
    smtp.recipient_refusals |= {ANA: "550 no such user", BO: "450 greylisted"}
    regress(lab)
    smtp.recipient_refusals.clear()
    retry(lab)
    assert smtp.recipients == [[BO]]
    assert lab.get(channel)["last_error"] == f"the mail server refused {ANA} (550 no such user)"


def test_a_server_that_hangs_up_among_the_recipients_has_taken_the_mail_for_nobody(lab, smtp, channel):
    smtp.recipient_refusals[BO] = "421 shutting down"
    regress(lab)
    smtp.recipient_refusals.clear()
    retry(lab)
    assert smtp.recipients == [[ANA, BO]]


def test_a_corrected_address_alone_is_sent_what_it_missed(lab, smtp, channel):
    smtp.recipient_refusals[BO] = "550 no such user"
    regress(lab)
    assert lab.ok("PATCH", channel, {"to": [ANA]})["missed"] == 0
    assert lab.ok("PATCH", channel, {"to": [ANA, "bob@example.com"]})["missed"] == 1
    lab.ok("POST", f"{channel}resend/")
    lab.settle()
    assert smtp.recipients == [[ANA], ["bob@example.com"]]


def test_a_rude_answer_to_quit_repeats_no_mail(lab, smtp, channel):
    smtp.farewell = "500 what"
    regress(lab)
    retry(lab)
    assert len(smtp.messages) == 1


def test_the_server_has_ten_minutes_to_accept_a_message(lab, smtp, channel, monkeypatch):
    timeouts, getreply = [], smtplib.SMTP.getreply

    def watched(server):
        timeouts.append((server.sock.gettimeout(), (reply := getreply(server))[1]))
        return reply

    monkeypatch.setattr(smtplib.SMTP, "getreply", watched)
    regress(lab)
    assert (600, b"queued") in timeouts


@pytest.mark.usefixtures("transactional_db")
def test_a_slow_mail_server_holds_up_neither_the_worker_nor_slack(lab, smtp, hook):
    count = senders.THREADS + 1
    for number in range(count):
        lab.ok("POST", "channels/", {"kind": "email", "to": [f"team-{number}@example.com"]})
    lab.ok("POST", "channels/", {"kind": "slack", "url": hook.url})
    lab.store(history(22, step(20, to=20)))
    smtp.accepting.clear()
    try:
        tasks.advance(lab.project.id)
        wait_for(lambda: hook.messages and len(smtp.messages) == senders.THREADS, "Slack's message")
        tasks.advance(lab.project.id)
    finally:
        smtp.accepting.set()
        wait_for(lambda: not senders._started, "the senders")
    assert len(smtp.messages) == count
    assert lab.get("status/")["pending"] == 0


@pytest.mark.usefixtures("transactional_db")
def test_a_lease_that_expires_while_the_server_is_slow_makes_no_second_copy(lab, smtp, channel, monkeypatch):
    lab.store(history(22, step(20, to=20)))
    analysis.analyse(lab.project.id)
    queueing.fill(lab.project)
    smtp.accepting.clear()
    senders.start(only := Channel.objects.get())
    try:
        wait_for(lambda: smtp.messages, "the mail")
        lease = Lease.objects.get(name=f"channel:{only.id}")
        Lease.objects.update(until=timezone.now() - timedelta(seconds=1))
        # The holder's next renewal falls into the other worker's wait.
        with monkeypatch.context() as patch:
            patch.setattr(sending.time, "sleep", lambda _: leases.Claim(lease.name, lease.holder).renew())
            sending.send_pending(only.id)
    finally:
        smtp.accepting.set()
        wait_for(lambda: not senders._started, "the sender")
    assert len(smtp.messages) == 1
    assert Delivery.objects.get().state == "sent"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("=?utf-8?q?all_is_well=0ABcc:_x?=", "=?utf-8?q?all_is_well=0ABcc:_x?="),
        ("µ =?utf-8?b?b2s=?=", "µ =?utf-8?b?b2s=?="),
        ("copy\x1b[2J\x07\x9b", r"copy\x1b[2J\x07\x9b"),
        ("copy\u202eesrow", r"copy\u202eesrow"),
        ("copy\u2028\x85two", "copy two"),
    ],
)
def test_a_name_stays_text_in_the_subject_and_the_body(lab, smtp, channel, name, shown):
    lab.upload(history(22, step(20, to=20), names=(name,)))
    (mail,) = smtp.messages
    assert shown in mail["Subject"]
    assert shown in mail.get_body(("plain",)).get_content()
    assert mail["Subject"].isprintable()
