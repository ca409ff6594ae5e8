"""Channels' credentials in the database and in backups, with the site's key and without it."""

import gzip
import io
import sqlite3
import zipfile
from contextlib import closing

import pytest
from django.db import connection

from benchsite.notifications import credentials
from benchsite.operations import archive, backup
from tests.releases.record import TOKEN
from tests.support.docs import ROOT
from tests.support.documents import history, step
from tests.support.pages import member
from tests.support.site import Site

RELEASE = ROOT / "tests/releases/0.1.0"
OTHER_KEY = "another key, of the fifty or more characters that one needs"


@pytest.fixture
def webhook(lab, hook):
    fields = {"kind": "webhook", "name": "CI", "url": hook.url, "secret": "SECRET-SIGNATURE"}
    return f"channels/{lab.ok('POST', 'channels/', fields)['id']}/"


@pytest.fixture
def own_key(settings):
    """A key from the environment, so that the one in the data folder opens nothing."""
    settings.SECRET_KEY = "the first key, of the fifty or more characters that one needs"
    return settings.SECRET_KEY


@pytest.mark.usefixtures("transactional_db")
def test_no_credential_is_in_the_database_or_a_backup(lab, hook, webhook, settings):
    github = {"kind": "github", "repository": "acme/driver", "secret": "SECRET-TOKEN", "url": hook.url}
    lab.ok("POST", "channels/", github)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM notifications_channel")
        assert "SECRET-" not in str(cursor.fetchall())
    backup.write(file := io.BytesIO())
    with zipfile.ZipFile(file) as members:
        content = b"".join(map(members.read, members.namelist()))
    assert b"acme/driver" in content
    assert b"SECRET-" not in content
    assert settings.SECRET_KEY.encode() not in content


@pytest.mark.usefixtures("transactional_db", "own_key")
def test_a_restore_without_the_key_keeps_the_rest_and_names_the_channels(lab, hook, webhook, settings):
    lab.ok("POST", "channels/", {"kind": "email", "to": ["team@example.com"]})
    documents = history(22, step(20, to=20))
    lab.upload(documents[:20])
    backup.write(file := io.BytesIO())
    settings.SECRET_KEY = OTHER_KEY

    (note,) = backup.replace_all(archive.Reader(file))
    assert "('CI') of lab" in note
    assert "set them again" in lab.get(webhook)["last_error"]
    lab.upload(documents[20:])
    assert len(lab.points()) == 22
    assert hook.requests == []

    assert lab.call("PATCH", webhook, {"name": "renamed"}).json()["field"] == "url"
    mended = lab.ok("PATCH", webhook, {"url": hook.url})
    assert mended["secret"] != "SECRET-SIGNATURE"
    assert mended["last_error"] == ""
    lab.ok("POST", f"{webhook}resend/")
    lab.settle()
    assert [message["event"] for message in hook.messages] == ["alert"]


def test_a_start_without_the_key_destroys_nothing(lab, hook, own_key, webhook, settings, client):
    settings.SECRET_KEY = OTHER_KEY
    assert len(credentials.review()) == 1
    assert "another secret key" in member(client, lab, "admin").get(f"/projects/lab/settings/{webhook}").text
    settings.SECRET_KEY = own_key
    assert credentials.review() == []
    assert lab.get(webhook)["last_error"] == ""
    lab.upload(history(22, step(20, to=20)))
    assert len(hook.messages) == 1


def test_a_new_github_token_is_not_sent_to_github_com_in_place_of_a_lost_address(
    lab, hook, own_key, settings
):
    github = {"kind": "github", "repository": "acme/driver", "secret": "first", "url": hook.url}
    made = lab.ok("POST", "channels/", github)
    settings.SECRET_KEY = OTHER_KEY
    assert lab.call("PATCH", f"channels/{made['id']}/", {"secret": "second"}).json()["field"] == "url"


def test_one_start_with_the_old_key_moves_credentials_to_the_new(lab, own_key, webhook, settings):
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = OTHER_KEY, [own_key]
    credentials.review()
    settings.SECRET_KEY_FALLBACKS = []
    assert credentials.review() == []


def test_setting_a_key_on_a_site_that_made_its_own_loses_no_channel(lab, webhook, settings):
    settings.SECRET_KEY = OTHER_KEY
    assert credentials.review() == []


def files_with(text, folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def destinations(site):
    with site, site.client("lab", TOKEN) as api:
        return [channel["destination"] for channel in api.get("channels/").json()["results"]]


def test_an_upgrade_leaves_no_clear_credential_in_the_files_not_even_a_removed_one(tmp_path):
    (folder := tmp_path / "site").mkdir()
    path = folder / "benchsite.sqlite3"
    path.write_bytes(gzip.decompress((RELEASE / "benchsite.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE removed AS SELECT * FROM notifications_channel;"
            "UPDATE removed SET secret = hex(zeroblob(200000)) || 'SECRET-PATH'; DROP TABLE removed"
        )
        # While this connection is open, nobody removes the write-ahead log.
        site = Site(tmp_path, command="web", new=True)
        site.command("benchsite", "migrate")
        assert files_with(b"SECRET-PATH", folder) == []
    assert destinations(site) == ["127.0.0.1"]


def test_a_backup_of_the_first_release_is_encrypted_as_it_is_restored(tmp_path):
    site = Site(tmp_path, command="web")
    assert "set them again" not in site.command("benchsite", "restore", RELEASE / "backup.zip").stdout
    assert files_with(b"SECRET-PATH", tmp_path / "site") == []
    assert destinations(site) == ["127.0.0.1"]
