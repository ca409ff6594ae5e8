import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.services import listening, wait_for
from tests.support.site import Site


def test_the_first_start_sets_itself_up_and_a_second_keeps_what_it_made(tmp_path):
    with Site(tmp_path, new=True) as site:
        key = tmp_path / "site" / "secret-key"
        made = key.read_text()
        assert key.stat().st_mode & 0o077 == 0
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
