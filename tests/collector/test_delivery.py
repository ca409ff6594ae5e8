"""The spool and the client, against a real HTTP server."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from benchsite.runs import BranchDocument, Device, Driver, Machine, Result, RunDocument, encode
from benchsite_collector.config import Config
from benchsite_collector.delivery.sender import Sender
from benchsite_collector.errors import Exit, SettingsError
from benchsite_collector.terminal import Terminal


def run(name):
    return RunDocument(
        id=name,
        started_at=datetime(2026, 5, 1, tzinfo=UTC),
        machine=Machine("lab-1"),
        device=Device("cpu"),
        driver=Driver("acme"),
        results=[Result("Blur", unit="ms", value=1.5)],
    )


@pytest.fixture
def spooled(down_site, tmp_path):
    """Makes a sender whose spool holds runs of these names."""
    config = Config(url=down_site.url, project="lab", token="the-secret", spool=str(tmp_path), retry_for=0)

    def make(*names, **changes):
        sender = Sender(replace(config, **changes), Terminal())
        for name in names:
            sender.spool.add(run(name))
        return sender

    return make


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def test_documents_arrive_whole_and_in_order_with_branches_first(site, spooled, capsys):
    sender = spooled("b", "a")
    sender.spool.add(BranchDocument("main", "abc"))
    assert sender.flush() == Exit.OK
    assert [request.path for request in site.requests] == [
        f"/api/v1/projects/lab/{route}/" for route in ("commits", "runs", "runs")
    ]
    assert site.run_ids == ["b", "a"]
    assert site.requests[1].document == json.loads(encode(run("b")))
    assert {request.authorization for request in site.requests} == {"Bearer the-secret"}
    assert sender.spool.queued() == []
    assert f"{site.url}/runs/a/" in capsys.readouterr().err


def test_a_site_that_is_down_loses_nothing(down_site, spooled, tmp_path, capsys):
    assert spooled("first", "second").flush() == Exit.STILL_QUEUED
    assert "Kept 2 documents" in capsys.readouterr().err
    assert not any(b"the-secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    down_site.come_up()
    assert spooled("third").flush() == Exit.OK
    assert down_site.run_ids == ["first", "second", "third"]


def test_retries_back_off(site, spooled, pauses):
    site.replies = [(503, "busy"), "hang up", (502, "<html>"), (500, {"error": "oops"})]
    assert spooled("a", retry_for=600).flush() == Exit.OK
    assert site.run_ids == ["a"] * 5
    assert pauses == sorted(pauses)
    assert pauses[-1] > 4 * pauses[0]


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [(lambda: "120", 120, 120), (lambda: formatdate(time.time() + 300), 200, 300), (lambda: "soon", 0.5, 1)],
)
def test_retry_after_is_honoured(site, spooled, pauses, header, least, most):
    site.replies = [(429, "", ("Retry-After", header()))]
    assert spooled("a", retry_for=600).flush() == Exit.OK
    assert least <= pauses[0] <= most


def test_a_wait_longer_than_our_patience_is_left_to_the_next_run(site, spooled, pauses):
    site.replies = [(503, "", ("Retry-After", "3600"))]
    assert spooled("a", "b", retry_for=30).flush() == Exit.STILL_QUEUED
    assert (site.run_ids, pauses) == (["a"], [])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (
            (400, {"error": "Cannot convert.", "field": "results[3].unit"}),
            "Cannot convert. (at results[3].unit)",
        ),
        ((409, {"error": "Another run has this id.", "field": None}), "Another run has this id."),
        ((413, "<html>too large</html>"), "answered 413"),
    ],
)
def test_a_refused_run_is_kept_aside_and_blocks_nothing(site, spooled, tmp_path, reply, reason):
    site.replies = [reply]
    sender = spooled("bad", "good")
    assert sender.flush() == Exit.SITE_REFUSED
    assert sender.flush() == Exit.OK
    assert site.run_ids == ["bad", "good"]
    [kept] = tmp_path.glob("*/refused/*.json")
    assert reason in kept.with_suffix(".txt").read_text()

    kept.rename(sender.spool.queue / kept.name)
    assert sender.flush() == Exit.OK
    assert site.requests[-1].document == site.requests[0].document


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ((401, {"error": "Unknown token."}), "Unknown token. Check the token"),
        ((429, {"error": "Unknown token."}, ("WWW-Authenticate", "Bearer")), "Check the token"),
        ((403, {"error": "Read only."}), "allowed to upload"),
        ((404, "<html>"), "Check the URL and the project"),
        ((302, "", ("Location", "/login")), "redirects to /login"),
        ((200, "<html>Please sign in</html>"), "not how a benchsite answers"),
        ((200, {"id": "some-other-run"}), "not how a benchsite answers"),
        ((200, ["a"]), "not how a benchsite answers"),
        ((400, "<html>plain HTTP sent to an HTTPS port</html>"), "not how a benchsite answers"),
    ],
)
def test_wrong_settings_leave_every_run_queued(site, spooled, capsys, reply, advice):
    site.replies = [reply]
    sender = spooled("a", "b", retry_for=30)
    assert sender.flush() == Exit.SITE_REFUSED
    assert (len(site.requests), len(sender.spool.queued())) == (1, 2)
    said = capsys.readouterr().err
    assert advice in said
    assert "the-secret" not in said


def test_a_run_that_breaks_the_site_does_not_hold_up_the_rest(site, spooled):
    site.replies = [(500, "oops")]
    sender = spooled("poison", "good")
    assert sender.flush() == Exit.STILL_QUEUED
    assert site.run_ids == ["poison", "good"]
    assert [sender.spool.read(path).name for path in sender.spool.queued()] == ["poison"]


def test_a_run_goes_only_to_the_site_and_project_it_was_made_for(site, spooled):
    spooled("other-project", project="other")
    spooled("other-site", url=f"{site.url}/staging")
    spooled("ours", url=f"{site.url}/", token="since-replaced")
    sender = spooled()
    assert sender.flush() == Exit.OK
    assert site.run_ids == ["ours"]
    assert len(sender.spool.queued_elsewhere()) == 2


def test_collectors_that_share_a_spool_send_each_run_once(site, spooled):
    names = [f"run-{number:02}" for number in range(16)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = set(pool.map(lambda name: spooled(name).flush(), names))
    assert outcomes == {Exit.OK}
    assert sorted(site.run_ids) == names


def test_damaged_and_newer_files_are_kept_and_block_nothing(site, spooled, tmp_path):
    sender = spooled("cut", "newer", "good")
    cut, newer, _ = sender.spool.queued()
    cut.write_bytes(cut.read_bytes()[:40])
    newer.write_text('{"format": 2, "something": "else"}')
    assert sender.flush() == Exit.SITE_REFUSED
    assert site.run_ids == ["good"]
    assert sender.spool.queued() == [newer]
    assert [path.name for path in tmp_path.glob("*/refused/*.json")] == [cut.name]


def test_a_spool_of_the_first_format_stays_readable(site, spooled, tmp_path):
    sender = spooled()
    entry = {
        "format": 1,
        "url": site.url,
        "project": "lab",
        "route": "runs",
        "name": "a",
        "document": {"id": "a"},
    }
    (sender.spool.queue / "runs-00000000000000000001-00000000.json").write_text(json.dumps(entry))
    assert sender.flush() == Exit.OK
    assert site.run_ids == ["a"]


def test_a_write_that_fails_leaves_no_part_of_a_run(spooled, monkeypatch):
    def disk_full(_descriptor):
        raise OSError("No space left on device")

    sender = spooled()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        sender.spool.add(run("a"))
    assert list(sender.spool.queue.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"url": "", "token": ""}, "set BENCHSITE_URL, BENCHSITE_TOKEN"),
        ({"url": "127.0.0.1:8000"}, "must look like"),
        ({"url": "http://127.0.0.1:port"}, "must look like"),
        ({"url": "http://me:hunter2@127.0.0.1"}, "user name or password"),
        ({"project": "../other"}, "not a slug"),
        ({"token": "hunter2\nhunter2"}, "the token holds"),
    ],
)
def test_unusable_settings_are_named_without_repeating_secrets(spooled, change, complaint):
    with pytest.raises(SettingsError, match=complaint) as caught:
        spooled(**change)
    assert "hunter2" not in str(caught.value)
