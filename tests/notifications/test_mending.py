"""What a failing channel says is wrong, and what it is sent once it is mended."""

import ssl
from datetime import timedelta

import pytest
import trustme
from django.utils import timezone

from benchsite.notifications.models import Channel
from benchsite.notifications.outbox import queueing
from tests.support import receivers
from tests.support.documents import history, run, step
from tests.support.github import github_server
from tests.support.pages import member


def route(lab):
    return f"channels/{lab.all('channels/')[0]['id']}/"


def send_test(lab):
    """Gives the channel's error."""
    lab.ok("POST", f"{route(lab)}test/")
    lab.settle()
    return lab.get(route(lab))["last_error"]


@pytest.fixture
def refused_three(lab, slack, hook):
    """Three alerts whose messages Slack refused."""
    hook.refusals += [(404, {})] * 3
    lab.upload(history(15, lambda n: 10))
    for end in (30, 45, 60):
        lab.upload(history(end, lambda n: 10 + 3 * (n // 15))[end - 15 :])
    return lab.alerts()


def test_a_mended_channel_is_sent_what_is_still_open_once_and_as_one_message(lab, slack, refused_three):
    dismissed, *still_open = refused_three
    lab.ok("PATCH", f"alerts/{dismissed['id']}/", {"state": "noise"})
    assert lab.get(route(lab))["missed"] == 2
    assert lab.ok("POST", f"{route(lab)}resend/") == {"queued": 2}
    assert lab.ok("POST", f"{route(lab)}resend/") == {"queued": 0}
    lab.settle()
    (message,) = slack
    assert "2 open alerts" in message["text"]
    assert all(f"Alert {alert['id']} " in str(message) for alert in still_open)
    assert f"Alert {dismissed['id']} " not in str(message)
    assert lab.get(route(lab))["missed"] == 0


def test_what_a_channel_no_longer_wants_is_offered_once_and_not_sent(lab, slack, hook):
    hook.refusals.append((410, {}))
    lab.upload(history(22, step(20)))
    assert lab.ok("PATCH", route(lab), {"benchmarks": ["another"]})["missed"] == 1
    assert lab.ok("POST", route(lab) + "resend/") == {"queued": 0}
    assert lab.get(route(lab))["missed"] == 0


def test_the_page_offers_what_was_missed_and_the_fix_is_then_told_too(lab, slack, hook, client):
    documents = history(30, lambda n: 20 if 20 <= n < 22 else 10)
    hook.refusals.append((410, {}))
    lab.upload(documents[:22])
    page = "/projects/lab/settings/channels/"
    assert "It missed 1 message" in member(client, lab, "admin").get(page).text
    assert "It missed" not in client.post(f"/projects/lab/settings/{route(lab)}resend/", follow=True).text
    lab.settle()
    lab.upload(documents[22:])
    assert [message["text"].split()[1] for message in slack] == ["Regression:", "Fixed:"]


def test_an_alert_that_was_fixed_meanwhile_is_not_offered(lab, slack, hook):
    documents = history(30, lambda n: 20 if 20 <= n < 22 else 10)
    hook.refusals.append((410, {}))
    lab.upload(documents[:22])
    lab.upload(documents[22:])
    assert lab.get(route(lab))["missed"] == 0


def test_a_message_that_was_given_up_has_three_more_days_when_it_is_resent(lab, slack, hook):
    hook.refusals += [(410, {}), (503, {})]
    lab.upload(history(22, step(20, to=20)))
    Channel.objects.get().deliveries.update(created_at=timezone.now() - timedelta(days=5))
    lab.ok("POST", f"{route(lab)}resend/")
    lab.settle()
    assert lab.get(route(lab))["deliveries"][0]["state"] == "pending"


def test_a_refused_digest_with_an_open_alert_can_be_resent(lab, hook):
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, "digest": True})
    hook.refusals.append((403, {}))
    lab.upload(history(22, step(20, to=20)))
    Channel.objects.update(digested_until=timezone.now() - timedelta(days=1))
    queueing.queue_digests()
    lab.settle()
    lab.ok("POST", f"{route(lab)}resend/")
    lab.settle()
    assert [message["event"] for message in hook.messages] == ["digest"]


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (410, "channel_is_archived", "HTTP 410 Gone: channel_is_archived"),
        (400, '{"message": "No webhook SECRET-PATH."}', "HTTP 400 Bad Request: No webhook [secret]."),
        (404, "<html>nginx</html>", "HTTP 404 Not Found"),
    ],
)
def test_the_reason_that_slack_or_mattermost_gives_is_shown(lab, slack, hook, status, body, expected):
    hook.refusals.append((status, {}, body))
    assert send_test(lab) == expected


def test_mattermost_which_shows_only_the_text_gets_the_link_and_no_live_mention(lab, slack):
    lab.upload(history(22, step(20, to=20), names=("` @channel [x](y)",)))
    subject, link = slack[0]["text"].splitlines()
    assert link == lab.only_alert()["page"]
    assert subject.startswith("[lab] Regression: ' `@channel` `[x](y)` is ")


@pytest.fixture
def github(lab, settings, monkeypatch):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    monkeypatch.setattr("benchsite.notifications.channels.slack.Slack.spacing", 0)
    with github_server() as server:
        yield server


def propose(lab):
    lab.upload([*history(10, lambda n: 10), run(50, {"launch": 10}, pull_request={"number": 7})])


def test_a_renamed_repository_gets_its_answer_and_the_channel_its_new_name(lab, github):
    lab.ok("POST", "channels/", github.channel | {"repository": "acme/former"})
    propose(lab)
    assert len(github.comments) == 1
    assert lab.get(route(lab))["repository"] == "acme/driver"
    assert lab.get(route(lab))["last_error"] == ""


def test_a_redirect_to_another_server_is_not_given_the_token(lab, github):
    lab.ok("POST", "channels/", github.channel)
    with github_server() as other:
        github.faults["GET"] = [(301, {}, {"Location": f"{other.url}/repositories/1"})] * 2
        assert "renamed or moved" in send_test(lab)
    assert other.calls == []


def test_a_pull_request_is_answered_once_the_token_is_mended(lab, github):
    lab.ok("POST", "channels/", github.channel | {"secret": "expired"})
    propose(lab)
    assert lab.ok("PATCH", route(lab), {"secret": github.channel["secret"]})["missed"] == 1
    lab.ok("POST", f"{route(lab)}resend/")
    lab.settle()
    assert len(github.comments) == 1


@pytest.mark.parametrize("kind", ["slack", "email"])
def test_a_private_authority_is_named_as_the_problem_until_it_is_trusted(
    lab, settings, monkeypatch, tmp_path, kind
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    serve = receivers.mail_server if kind == "email" else receivers.webhook_server
    with serve(tls=context) as server:
        settings.ALLOW_PRIVATE_WEBHOOKS = settings.EMAIL_CONFIGURED = settings.EMAIL_USE_TLS = True
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        destination = {"to": ["team@example.com"]} if kind == "email" else {"url": server.url}
        lab.ok("POST", "channels/", {"kind": kind} | destination)
        assert "certificate is not trusted (unable to get local issuer certificate)" in send_test(lab)
        authority.cert_pem.write_to_path(tmp_path / "store.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store.pem"))
        assert send_test(lab) == ""
    assert len(server.messages) == 1
