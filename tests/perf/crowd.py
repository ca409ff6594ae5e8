"""Fifty collector processes, each importing 10 runs of 500 results at once, on SQLite and on PostgreSQL.

    python -m tests.perf.crowd

The answers are counted in the site's own log, so that the collectors' retries hide none.
"""

import json
import subprocess
import time
from collections import Counter
from contextlib import ExitStack

from tests.perf import large_lab
from tests.support import services
from tests.support.site import BIN, Site, settle

COLLECTORS, RUNS = 50, 10


def crowd(site):
    api = site.project()
    files = [site.folder / f"{testbed}.json" for testbed in range(COLLECTORS)]
    for testbed, file in enumerate(files):
        file.write_text(json.dumps([large_lab.run(testbed, number) for number in range(RUNS)]))
    started, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [BIN / "benchsite-collector", "import"]
    exits = Counter(
        one.wait() for one in [subprocess.Popen([*command, file], env=site.env, **quiet) for file in files]
    )
    uploaded = time.perf_counter() - started
    settle(api, 600)
    lines = [json.loads(line) for line in site.log.read_text().splitlines() if line.startswith("{")]
    uploads = [line for line in lines if line.get("method") == "POST"]
    print(
        f"exit codes {dict(exits)}, answers {dict(Counter(line['status'] for line in uploads))}, "
        f"{len(api.get('runs/?limit=1000').json()['results'])} runs stored in {uploaded:.0f} s, "
        f"slowest {max(line['seconds'] for line in uploads):.1f} s, "
        f"{sum(line['level'] == 'ERROR' for line in lines)} errors logged"
    )


if __name__ == "__main__":
    for database in ("SQLite", "PostgreSQL"):
        with ExitStack() as running:
            folder, settings = (
                running.enter_context(services.scratch_folder()),
                {"BENCHSITE_LOG_FORMAT": "json"},
            )
            if database == "PostgreSQL":
                server = running.enter_context(services.PostgreSQL(folder / "postgresql", durable=True))
                settings["BENCHSITE_DATABASE_URL"] = server.url
                settings["BENCHSITE_REDIS_URL"] = running.enter_context(services.Redis()).url
            print(database, end=": ")
            crowd(running.enter_context(Site(folder, **settings)))
