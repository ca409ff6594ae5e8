"""The client, `benchsite-collector compare`, and the docs' examples, against a running site."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from benchsite.client import ApiError, Client
from tests.support import needs
from tests.support.docs import examples
from tests.support.documents import commit, run, sha
from tests.support.services import free_port


@pytest.fixture
def client(busy_site, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Client(busy_site.url, "lab", busy_site.env["BENCHSITE_TOKEN"]) as client:
        yield client


def compare(site, *arguments, status):
    return site.command("benchsite-collector", "compare", *arguments, status=status)


def printed(site, command, folder):
    done = subprocess.run(command, env=site.env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_curl_examples_run(busy_site, tmp_path):
    needs.program("curl", "curl")
    # An experiment leaves the trends that other tests read as they are.
    document = examples("run-document.md", "json")[0].replace('"schema": 1,', '"purpose": "experiment",')
    (tmp_path / "run.json").write_text(document)
    output = printed(busy_site, ["bash", "-euc", "".join(examples("api.md", "sh"))], tmp_path)
    assert all(
        text in output
        for text in ('"id":"nightly-1207"', "| worse |", '"suspects":["driver"', '"dry_run":true')
    )
    assert len((tmp_path / "points.csv").read_text().splitlines()) > 50


def test_the_python_examples_run_and_import_no_django(busy_site, tmp_path):
    script = "".join(examples("scripts.md", "python")) + "import sys; assert 'django' not in sys.modules"
    output = printed(busy_site, [sys.executable, "-c", script], tmp_path)
    assert all(text in output for text in ("/alerts/", "('SubmitKernel queue=in-order', ", "driver_version"))


def test_the_client_follows_pages_and_types_its_replies(client, monkeypatch):
    whole = list(client.points(machine="lab-1", since=datetime(2020, 1, 1, tzinfo=UTC)))
    monkeypatch.setattr("benchsite.client.connection.MOST_PER_PAGE", 2)
    assert (len(whole), list(client.points(machine="lab-1"))) == (6 * 26, whole)
    assert len(client.compare(head="lab-1-20").results) == 6
    testbed = next(client.testbeds(machine="lab-1"))
    assert [column.version for column in client.matrix(testbed=testbed.id).columns] == ["2.0"]
    assert client.timeline(line=[str(whole[0].series)]).lines[0].points[0].time == whole[0].time


def test_the_client_uploads_waits_and_triages(client):
    told = run(3, {"extra": 1}, id="from-a-script", purpose="experiment", machine="scripted")
    assert client.wait_until_analysed(client.upload(told).id).results[0].value == 1
    failure = next(client.alerts(kind="failure"))
    assert client.triage(failure.id, assignee="kim")[0].assignee == client.alert(failure.id).assignee == "kim"


def test_the_client_names_what_went_wrong(client, tmp_path):
    (tmp_path / "kept.csv").write_text("old")
    with pytest.raises(ApiError) as refusal:
        client.download_csv(tmp_path / "kept.csv", param=["size"])
    assert (refusal.value.status, refusal.value.field) == (400, "param")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.csv", "old")]
    with pytest.raises(ValueError, match="empty list"):
        next(client.points(series=[]))
    with pytest.raises(ApiError, match="cannot be reached"):
        Client(f"http://127.0.0.1:{free_port()}", "lab", retry_for=0).run("x")


def test_compare_exits_non_zero_only_for_what_is_new(busy_site):
    table = compare(busy_site, "lab-1-19", "lab-1-20", status=6).stdout
    assert "2 worse" in table
    assert "driver version: 1.0 → 2.0" in table
    assert "Copy" not in table.partition("2 regressions.")[0]
    assert "could have been missed" in table
    assert (
        "| failed | `Sobel` on "
        in compare(busy_site, "--by", "commit", sha(24), "--markdown", status=6).stdout
    )
    assert "1 failed" in compare(busy_site, "lab-1-25", status=0).stdout
    assert "no run none" in compare(busy_site, "none", status=1).stderr
    assert "token" in compare(busy_site, "lab-1-25", "--token", "wrong", status=5).stderr
    assert "no project" in compare(busy_site, "lab-1-25", "--project", "wrong", status=5).stderr


def test_compare_cannot_pass_runs_that_share_no_benchmark(busy_site, client):
    client.upload(run(3, {"alone": 1}, id="unrelated", purpose="experiment", machine="scripted"))
    assert "nothing was compared" in compare(busy_site, "lab-1-3", "unrelated", status=1).stderr


def test_compare_takes_the_commit_that_is_checked_out(busy_site, client):
    assert "git checkout" in compare(busy_site, status=2).stderr
    git = ["git", "-C", busy_site.folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Try", "--allow-empty"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    proposal = {
        "commit": commit(99, hash=head, branch="topic"),
        "pull_request": {"number": 1, "base": sha(10)},
    }
    client.upload(run(99, {"Sobel": 7}, **proposal))
    assert sha(10)[:10] in compare(busy_site, status=0).stdout
    assert "not measured in the head" in compare(busy_site, "--fail-on-missing", status=6).stdout
