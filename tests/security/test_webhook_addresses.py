"""Only loopback servers of the tests' own are called, and no name is really looked up."""

import socket

import pytest

from tests.support.pages import regress


def the_channel(lab):
    return lab.all("channels/")[0]


@pytest.mark.parametrize(
    ("address", "status"),
    [
        *(
            (one, 400)
            for one in ("10.0.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1", "fec0::1")
        ),
        *((one, 400) for one in ("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::")),
        *((one, 201) for one in ("11.0.0.1", "64:ff9b::b00:1", "2a00::1")),
    ],
)
def test_a_private_address_is_refused_however_it_is_written(lab, monkeypatch, address, status):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (address, 0))])
    assert (
        lab.call("POST", "channels/", {"kind": "slack", "url": "https://hooks.test/"}).status_code == status
    )


def test_a_loopback_address_is_refused_unless_allowed(lab, hook, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    reply = lab.call("POST", "channels/", {"kind": "slack", "url": hook.url})
    assert (reply.status_code, reply.json()["field"]) == (400, "url")


def test_a_name_that_later_resolves_to_loopback_is_not_called(lab, hook, settings, monkeypatch):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    answers = []

    def resolve(*_, **__):
        if not answers:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, hook.port)) for address in answers]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    lab.ok("POST", "channels/", {"kind": "slack", "url": f"http://hooks.test:{hook.port}/"})
    answers.append("127.0.0.1")
    regress(lab)
    assert (hook.requests, "private network" in the_channel(lab)["last_error"]) == ([], True)


def test_the_checked_address_is_the_one_that_is_called(lab, hook, settings, monkeypatch):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    monkeypatch.setattr("benchsite.notifications.channels.http.public_addresses", lambda _: ["127.0.0.1"])
    monkeypatch.setenv("no_proxy", "*")
    lab.ok("POST", "channels/", {"kind": "slack", "url": f"http://hooks.test:{hook.port}/"})
    regress(lab)
    assert [request.headers["Host"] for request in hook.requests] == [f"hooks.test:{hook.port}"]
