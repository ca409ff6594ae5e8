"""`benchsite serve` and the other commands as real processes, in a scratch folder."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx

from tests.support.docs import ROOT
from tests.support.services import free_port, scratch_folder, wait_for

BIN = Path(sys.executable).parent


def clean_environment():
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("BENCHSITE_", "DJANGO_"))
    }


@cache
def _migrated_database():
    with scratch_folder() as folder:
        command = [sys.executable, ROOT / "manage.py", "migrate", "--verbosity", "0"]
        subprocess.run(command, env=clean_environment() | {"BENCHSITE_DATA_DIR": str(folder)}, check=True)
        return (folder / "benchsite.sqlite3").read_bytes()


class Site:
    """`command` may be `web`, which starts sooner. Unless it is `new`, its database is migrated already."""

    def __init__(self, folder, command="serve", new=False, **settings):
        self.folder, self.port, self._command = folder, free_port(), command
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "serve.log"
        self.env = clean_environment() | {
            "BENCHSITE_DATA_DIR": str(folder / "site"),
            "BENCHSITE_LOCK_DIR": str(folder / "locks"),
            "BENCHSITE_SPOOL_DIR": str(folder / "spool"),
            "BENCHSITE_ALLOW_PRIVATE_WEBHOOKS": "true",
            "BENCHSITE_URL": self.url,
            "no_proxy": "127.0.0.1",
            **settings,
        }
        if not new and "BENCHSITE_DATABASE_URL" not in settings:
            (folder / "site").mkdir(exist_ok=True)
            (folder / "site" / "benchsite.sqlite3").write_bytes(_migrated_database())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            command = [BIN / "benchsite", self._command, "--port", str(self.port)]
            self.process = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )
        wait_for(lambda: self.process.poll() is not None or self.healthy(), "the site")
        assert self.process.poll() is None, self.log.read_text()

    def healthy(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        return False

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def command(self, program, *arguments, status=0):
        done = subprocess.run(
            [BIN / program, *arguments], env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def project(self, slug="lab", *flags):
        """Creates it, points the collector at it, and gives a client of its API."""
        token = self.command("benchsite", "project", "create", slug, *flags).stdout.split()[-1]
        self.env |= {"BENCHSITE_PROJECT": slug, "BENCHSITE_TOKEN": token}
        return self.client(slug, token)

    def client(self, slug, token):
        return httpx.Client(
            base_url=f"{self.url}/api/v1/projects/{slug}/",
            headers={"Authorization": f"Bearer {token}"},
            event_hooks={"response": [httpx.Response.raise_for_status]},
            trust_env=False,
            timeout=60,
        )


def settle(api, seconds=90):
    wait_for(lambda: api.get("status/").json()["pending"] == 0, "the worker", seconds, pause=0.15)
