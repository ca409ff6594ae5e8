import pytest
from django.db.models import F

from benchsite.projects import attempts
from benchsite.projects.models import FailedAttempt, User


@pytest.fixture
def log_in(db, client):
    User.objects.create_user("kim", password="right")

    def attempt(password, address="192.0.2.1", username="kim"):
        return client.post("/login/", {"username": username, "password": password}, REMOTE_ADDR=address)

    return attempt


def test_after_five_wrong_passwords_even_the_right_one_waits_but_not_elsewhere(log_in):
    assert [log_in("wrong").status_code for _ in range(6)] == [200] * 5 + [429]
    refused = log_in("right")
    assert (refused.status_code, "Try again in 10 min" in refused.text) == (429, True)
    assert 0 < int(refused["Retry-After"]) <= 600
    assert log_in("right", "192.0.2.2").status_code == 302
    FailedAttempt.objects.update(at=F("at") - attempts.WINDOW)
    assert log_in("right").status_code == 302


def test_the_page_that_changes_a_password_is_no_way_round(log_in, client):
    def change(old):
        return client.post(
            "/password/",
            {"old_password": old, "new_password1": "a long new one", "new_password2": "a long new one"},
        ).status_code

    log_in("right")
    assert [change(old) for old in ["wrong"] * 5 + ["right"]] == [200] * 5 + [429]
    FailedAttempt.objects.all().delete()
    assert change("right") == 302


def test_a_guess_that_another_overtakes_is_refused(log_in, monkeypatch):
    for _ in range(4):
        log_in("wrong")

    def overtaken(attempt, save=FailedAttempt.save):
        save(FailedAttempt(address=attempt.address, username=attempt.username))
        save(attempt)

    monkeypatch.setattr(FailedAttempt, "save", overtaken)
    assert (log_in("right").status_code, FailedAttempt.objects.count()) == (429, 5)


def test_logging_in_often_is_not_guessing(log_in):
    assert [log_in(password).status_code for password in ["wrong", "right"] * 6] == [200, 302] * 6


def test_neither_many_names_nor_many_addresses_get_round_the_limit(log_in, monkeypatch):
    monkeypatch.setattr(attempts, "LOGINS_PER_ADDRESS", 3)
    monkeypatch.setattr(attempts, "LOGINS_PER_USER", 3)
    assert [log_in("wrong", username=f"user-{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert [log_in("wrong", f"198.51.100.{n}").status_code for n in range(4)] == [200, 200, 200, 429]


@pytest.mark.parametrize("route", ["/api/v1/projects/lab/runs/", "/metrics"])
def test_bad_tokens_are_told_to_wait_while_a_good_one_from_the_same_address_works(lab, client, route):
    replies = [client.get(route, headers={"Authorization": f"Bearer guess-{n}"}) for n in range(22)]
    assert [reply.status_code for reply in replies] == [401] * 20 + [429] * 2
    assert 0 < int(replies[-1]["Retry-After"]) <= 600
    assert replies[-1]["WWW-Authenticate"] == "Bearer"
    assert (lab.call("GET", "runs/").status_code, FailedAttempt.objects.count()) == (200, 20)


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "198.51.100.7", "192.0.2.1"),
        (1, "10.0.0.1", "203.0.113.9, 198.51.100.7", "198.51.100.7"),
        (2, "10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
        (1, "10.0.0.1", "", "10.0.0.1"),
        (1, "10.0.0.1", "nonsense", "10.0.0.1"),
        (0, "2001:db8::5:6", "", "2001:db8::/64"),
        (0, "::ffff:192.0.2.1", "", "192.0.2.1"),
    ],
)
def test_a_client_cannot_choose_its_own_address(settings, proxies, peer, forwarded, expected):
    settings.PROXIES = proxies
    assert attempts.address_of({"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded}) == expected
