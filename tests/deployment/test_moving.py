"""`benchsite backup` and `restore` as an operator runs them."""

import io
import subprocess
import sys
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
