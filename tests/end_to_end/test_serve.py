import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.documents import run
from tests.support.services import listening, wait_for
from tests.support.site import Site, settle


def test_the_first_start_sets_itself_up_and_a_second_keeps_what_it_made(tmp_path):
    with Site(tmp_path, new=True) as site:
        key = tmp_path / "site" / "secret-key"
        made = key.read_text()
        assert key.stat().st_mode & 0o077 == 0
        assert key.with_name("benchsite.sqlite3").stat().st_mode & 0o077 == 0
        taken = site.command("benchsite", "serve", "--port", str(site.port), status=1)
        assert "cannot listen on" in taken.stderr
        os.killpg(site.process.pid, signal.SIGINT)
        assert (site.process.wait(20), listening(site.port)) == (0, False)
        site.start()
        assert key.read_text() == made
        assert len(re.findall(r"Log in as admin with the password \w+", site.log.read_text())) == 1
        site.process.terminate()
        assert (site.process.wait(20), "ERROR" in site.log.read_text()) == (0, False)
        site.start()
        site.process.kill()
        wait_for(lambda: not listening(site.port), "the web server to follow its parent")


def test_the_embedded_broker_sheds_old_messages_and_keeps_no_new_one(tmp_path):
    site, file = Site(tmp_path), tmp_path / "site" / "broker.sqlite3"
    site.command("benchsite", "migrate")
    with closing(sqlite3.connect(file, isolation_level=None)) as broker:
        # kombu's own transport leaves a message like this one for each that it has delivered.
        delivered = "INSERT INTO kombu_message (visible, payload, version, queue_id) VALUES (0, ?, 2, 1)"
        broker.execute(delivered, ["x" * 3_000_000])
    with site, site.project() as api, closing(sqlite3.connect(file)) as broker:
        assert file.stat().st_size < 100_000
        api.post("runs/", json=run(1, {"launch": 4}))
        settle(api)
        assert broker.execute("SELECT seq FROM sqlite_sequence WHERE name = 'kombu_message'").fetchall() > [
            (1,)
        ]
        wait_for(lambda: not broker.execute("SELECT id FROM kombu_message").fetchall(), "an empty broker", 20)


def test_accounts_are_managed_from_the_command_line(tmp_path):
    site = Site(tmp_path)
    site.project()
    site.command("benchsite", "user", "create", "kim")
    site.command("benchsite", "member", "add", "lab", "kim", "--role", "maintainer")
    password = site.command("benchsite", "user", "reset", "kim").stdout.split()[-1]
    script = f"m = Membership.objects.get(); print(m.role, m.user.check_password({password!r}))"
    manage = [sys.executable, Path(__file__).parents[2] / "manage.py", "shell", "-v0", "-c", script]
    assert subprocess.check_output(manage, env=site.env, text=True) == "maintainer True\n"


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["project", "create", "two words"], {}, "slug: Enter a valid"),
        (["token", "create", "none"], {}, "there is no project none"),
        (["serve"], {"BENCHSITE_DATABASE_URL": "mysql://db"}, "BENCHSITE_DATABASE_URL must start with"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(tmp_path, arguments, settings, cause):
    (line,) = Site(tmp_path, **settings).command("benchsite", *arguments, status=1).stderr.splitlines()
    assert cause in line
