"""`benchsite backup` and `restore` as an operator runs them."""

import io
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, takewhile

import httpx

from benchsite.operations import archive
from tests.support.docs import ROOT
from tests.support.documents import run
from tests.support.services import wait_for
from tests.support.site import BIN, Site


def test_a_backup_taken_amid_uploads_holds_whole_runs_and_restores_onto_the_running_site(
    deployment, team, tmp_path
):
    team.upload(team.runs[:15])
    file, done, accepted = tmp_path / "site.zip", [], []

    def keep_uploading(api):
        for number in takewhile(lambda _: not done, count()):
            with suppress(httpx.HTTPStatusError):
                accepted.append(api.post("runs/", json=run(number, {"a": 1, "b": 2}, purpose="experiment")))

    with deployment.project("busy") as busy, ThreadPoolExecutor() as pool:
        uploader = pool.submit(keep_uploading, busy)
        try:
            wait_for(lambda: accepted, "an upload")
            deployment.command("benchsite", "backup", file)
            team.upload([run(99, {"regretted": 1})])
            assert "--replace" in deployment.command("benchsite", "restore", file, status=1).stderr
            deployment.command("benchsite", "restore", "--replace", file)
        finally:
            done.append(True)
        uploader.result()
    with deployment.postgresql.connect() as database:
        stored = "SELECT count(*) FROM results_result WHERE run_id = id"
        halved = f"SELECT key FROM results_run WHERE result_count <> ({stored})"
        assert database.execute(halved).fetchall() == []
    assert file.stat().st_mode & 0o077 == 0
    assert team.upload() == [200] * 15 + [201] * 9
    team.ends_well()


def test_a_site_of_an_older_release_is_backed_up_unmigrated_and_moves_to_postgresql_through_a_pipe(
    deployment, tmp_path
):
    old, new = Site(tmp_path), Site(tmp_path, BENCHSITE_DATABASE_URL=deployment.postgresql.database("moved"))
    old.project("kept")
    subprocess.run(
        [sys.executable, ROOT / "manage.py", "migrate", "projects", "0002", "-v0"], env=old.env, check=True
    )
    written = subprocess.check_output([BIN / "benchsite", "backup", "-"], env=old.env)
    assert ("projects", "0003_operations") not in archive.Reader(io.BytesIO(written)).manifest.migrations
    subprocess.run([BIN / "benchsite", "restore", "-"], env=new.env, input=written, check=True)
    with deployment.postgresql.connect("moved") as database:
        assert database.execute("SELECT slug FROM projects_project").fetchall() == [("kept",)]


def test_a_backup_waits_for_a_restore_and_one_that_is_stopped_leaves_nothing(deployment, team, tmp_path):
    def start(*arguments):
        return subprocess.Popen([BIN / "benchsite", *arguments], env=deployment.env, cwd=tmp_path)

    team.upload()
    team.ends_well()
    assert start("backup", "first.zip").wait() == 0
    with deployment.postgresql.connect() as database, deployment.postgresql.connect() as watcher:

        def waiting():
            query = "SELECT count(*) FROM pg_stat_activity "
            # A backup waits by trying for its lock and rolling back.
            query += "WHERE (wait_event_type = 'Lock' OR query = 'ROLLBACK') AND application_name = ''"
            return watcher.execute(query).fetchone()[0]

        with database.transaction():
            database.execute("LOCK results_result IN ACCESS SHARE MODE")
            restoring = start("restore", "--replace", "first.zip")
            wait_for(lambda: waiting() == 1, "the restore")
            patient, stopped = start("backup", "second.zip"), start("backup", "third.zip")
            wait_for(lambda: waiting() == 3, "the backups")
            stopped.terminate()
            stopped.wait()
    assert (restoring.wait(), patient.wait()) == (0, 0)
    files = sorted(tmp_path.iterdir())
    first, second = (
        archive.Reader(io.BytesIO(one.read_bytes())).manifest.tables["results_result"].rows for one in files
    )
    assert first == second >= 72


def test_a_backup_replaces_no_file_but_an_earlier_backup(tmp_path):
    site = Site(tmp_path)
    with zipfile.ZipFile(tmp_path / "report.docx", "w") as document:
        document.writestr("manifest.json", "{}")
    assert "left alone" in site.command("benchsite", "backup", "report.docx", status=1).stderr
    shutil.copy(ROOT / "tests/releases/0.1.0/backup.zip", tmp_path)
    assert "projects: 0" in site.command("benchsite", "backup", "backup.zip").stderr
