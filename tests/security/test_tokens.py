from datetime import timedelta

from click.testing import CliRunner
from django.test import Client
from django.utils import timezone

from benchsite.cli import main
from benchsite.projects import tokens
from benchsite.projects.models import Token
from tests.support.documents import run
from tests.support.lab import Lab


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_private_project_looks_like_a_missing_one(lab):
    for client in (Client(), Lab("other").client):
        statuses = {client.get(f"/api/v1/projects/{slug}/runs/").status_code for slug in ("lab", "none")}
        assert len(statuses) == 1


def test_an_id_of_another_project_is_not_found(lab):
    other = Lab("other")
    other.upload([run(1, {"launch": 1})])
    series, token = other.series()["id"], other.all("tokens/")[0]["id"]
    calls = [("GET", f"series/{series}/points/"), ("GET", "runs/lab-1-1/"), ("DELETE", f"tokens/{token}/")]
    assert {lab.call(*call).status_code for call in calls} == {404}


def test_a_token_is_stored_hashed_and_shown_once(lab):
    secret = lab.ok("POST", "tokens/", {"scope": "read"})["token"]
    assert secret not in str(list(Token.objects.values())) + str(lab.all("tokens/"))


def test_a_revoked_or_expired_token_opens_nothing(lab):
    revoked = lab.ok("POST", "tokens/", {"scope": "read"})
    lab.ok("DELETE", f"tokens/{revoked['id']}/")
    token, expired = tokens.issue(lab.project, "read", expires_at=tokens.expiry(1))
    Token.objects.filter(id=token.id).update(expires_at=timezone.now() - timedelta(seconds=1))
    assert {bearer(one).get(f"{lab.root}runs/").status_code for one in (revoked["token"], expired)} == {401}


def test_a_token_is_given_an_end_and_revoked_from_the_command_line(lab):
    def benchsite(*arguments):
        return CliRunner().invoke(main, ["token", *arguments]).output

    secret = benchsite("create", "lab", "--days", "30", "--name", "lab-7").split()[-1]
    assert f"{secret[:9]}  upload  {(timezone.now() + timedelta(30)).date()}  'lab-7'" in benchsite(
        "list", "lab"
    )
    assert "0 tokens of lab begin so" in benchsite("revoke", "lab", "bs_")
    assert bearer(secret).get(f"{lab.root}runs/").status_code == 200
    benchsite("revoke", "lab", secret[:9])
    assert bearer(secret).get(f"{lab.root}runs/").status_code == 401
