"""The site's connections to a real PostgreSQL, direct and through a real PgBouncer."""

import json
import subprocess
import sys
from contextlib import ExitStack

import psycopg
import pytest

from tests.support.docs import ROOT
from tests.support.services import PgBouncer, PostgreSQL, scratch_folder
from tests.support.site import Site

OBSERVE = """
import json
from django.db import connection, transaction
from benchsite.storage import schema

def one(query):
    return connection.cursor().execute(query).fetchone()[0]

def settings():
    return [one("SHOW idle_in_transaction_session_timeout"), one("SHOW jit")]

LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
seen = {"outside": settings(), "inside": []}
for _ in range(3):
    with transaction.atomic():
        seen["inside"].append(settings())
with schema.locked():
    seen["held"] = one(LOCKS)
print(json.dumps(seen | {"left": one(LOCKS)}))
"""


@pytest.fixture(scope="module")
def server():
    with scratch_folder() as folder, PostgreSQL(folder / "postgresql") as running:
        yield running


def observed(tmp_path, url):
    command = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", OBSERVE]
    return json.loads(subprocess.check_output(command, env=Site(tmp_path, BENCHSITE_DATABASE_URL=url).env))


def fill_pool(url, size):
    with ExitStack() as clients:
        for _ in range(size):
            clients.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_behind_pgbouncer_transactions_have_the_sites_settings_and_locks_are_released(server, tmp_path, mode):
    with PgBouncer(server, mode) as pooler:
        fill_pool(pooler.url("postgres"), 4)
        seen = observed(tmp_path, pooler.url("postgres"))
    assert seen["inside"] == [["30s", "off"]] * 3
    assert seen["held"] == 1
    assert seen["left"] == 0


def test_a_setting_in_the_urls_options_wins_and_the_other_stays(server, tmp_path):
    seen = observed(tmp_path, f"{server.url}&options=-c%20idle_in_transaction_session_timeout%3D7s")
    assert seen["outside"] == ["7s", "off"]
    assert seen["inside"][0] == ["7s", "off"]
