"""A site with 10 million results beside three with 1 million, on PostgreSQL and Redis.

    python -m tests.perf.scale FOLDER [--exports]

The large lab has 40 testbeds of 500 benchmarks and 500 commits. The small ones have fewer testbeds, less
history, or some of each. Filling FOLDER takes about 20 minutes and 3 GB. Later runs reuse it, with
15 more commits each time. The sites take turns, and each time is the median of 15. `--exports` adds a CSV of
everything, a backup and its restore, before the peak memory of each process is read.
"""

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median

from tests.perf import large_lab
from tests.support import services
from tests.support.docs import ROOT
from tests.support.site import BIN, Site, settle

LABS = {"large": (40, 500), "few": (4, 500), "between": (10, 200), "young": (40, 50)}
ROUNDS = 15


class Lab:
    def __init__(self, name, postgresql, running):
        (folder := postgresql.folder.with_name(name)).mkdir(exist_ok=True)
        redis = running.enter_context(services.Redis())
        self.site = Site(
            folder, BENCHSITE_DATABASE_URL=postgresql.database(name), BENCHSITE_REDIS_URL=redis.url
        )
        if (
            self.site.command("benchsite", "project", "create", "lab", "--public", status=None).returncode
            == 0
        ):
            fill = [sys.executable, "-m", large_lab.__name__, *map(str, LABS[name])]
            subprocess.run(fill, env=self.site.env, cwd=ROOT, check=True)
        token = self.site.command("benchsite", "token", "create", "lab").stdout.split()[-1]
        self.api = running.enter_context(running.enter_context(self.site).client("lab", token))
        settle(self.api, 3600)
        self.newest = int(self.api.get("runs/?limit=1").json()["results"][0]["id"].rpartition("-")[2])
        self.series = self.api.get("series/?limit=1").json()["results"][0]["id"]

    def timed_round(self):
        self.newest += 1
        document, pages = large_lab.run(0, self.newest), f"{self.site.url}/projects/lab/"
        base, head = large_lab.run_id(0, self.newest - 1), document["id"]
        steps = {
            "upload": lambda: self.api.post("runs/", json=document),
            "analysis": lambda: services.wait_for(
                lambda: not self.api.get("status/").json()["pending"], "analysis", pause=0.01
            ),
            "timeline": lambda: self.api.get(f"timeline/?line={self.series}"),
            "its newest 50 points": lambda: self.api.get(f"series/{self.series}/points/?limit=50"),
            "overview": lambda: self.api.get(pages),
            "search": lambda: self.api.get(f"{pages}benchmarks/?q=matmul+double"),
            "compare": lambda: self.api.get(f"compare/?base={base}&head={head}&limit=1000"),
        }
        return {name: seconds(step) for name, step in steps.items()}


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def compare_times(labs):
    times = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for name, lab in labs.items():
            for step, taken in lab.timed_round().items():
                times[step][name].append(1000 * taken)
    first, *others = (f"{testbeds} × {commits}" for testbeds, commits in LABS.values())
    print(f"{'testbeds × commits':22}{first:>9}" + "".join(f"{one:>24}" for one in others))
    for step, by_lab in times.items():
        large, *small = map(median, by_lab.values())
        print(f"{step:22}{large:6.0f} ms" + "".join(f"{one:13.0f} ms {large / one:6.2f}×" for one in small))


def show_size(postgresql):
    with postgresql.connect("large") as database:
        count, table, whole = database.execute(
            "SELECT count(*), pg_total_relation_size('results_result'), pg_database_size('large') "
            "FROM results_result"
        ).fetchone()
    print(
        f"{count:,} results: {table / count:.1f} bytes each with indexes, {whole / count:.1f} with all else"
    )


def export(site, api, postgresql):
    started = time.perf_counter()
    with api.stream("GET", "points/csv/") as reply:
        size = sum(map(len, reply.iter_raw()))
    print(f"CSV: {size / 1e6:,.0f} MB in {time.perf_counter() - started:.0f} s")
    file, copy = site.folder / "backup.zip", {"BENCHSITE_DATABASE_URL": postgresql.database("copy")}
    for arguments, settings in ((["backup"], {}), (["restore", "--replace"], copy)):
        started = time.perf_counter()
        process = subprocess.Popen([BIN / "benchsite", *arguments, file], env=site.env | settings)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        taken, peak = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6
        print(f"{arguments[0]}: {file.stat().st_size / 1e6:.0f} MB in {taken:.0f} s, peak {peak:.0f} MB")


def peaks(pid):
    """The most memory that a process and each of its descendants has held, in MB."""
    with suppress(FileNotFoundError):
        yield int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 // 10**6
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from peaks(child)


def main(folder, *flags):
    (folder := Path(folder).resolve()).mkdir(exist_ok=True)
    with ExitStack() as running:
        postgresql = running.enter_context(services.PostgreSQL(folder / "postgresql", durable=True))
        labs = {name: Lab(name, postgresql, running) for name in LABS}
        for name in LABS:
            with postgresql.connect(name) as database:
                # As autovacuum would have by the next morning.
                database.execute("VACUUM ANALYZE")
        show_size(postgresql)
        compare_times(labs)
        if "--exports" in flags:
            export(labs["large"].site, labs["large"].api, postgresql)
        postmaster = (postgresql.folder / "data" / "postmaster.pid").read_text().split()[0]
        site, server = max(peaks(labs["large"].site.process.pid)), max(peaks(postmaster))
        print(f"Peak memory of a process: {site} MB in the site, {server} MB in PostgreSQL")
        with postgresql.connect() as database:
            # Otherwise the next run would begin by replaying the restore.
            database.execute("CHECKPOINT")


if __name__ == "__main__":
    main(*sys.argv[1:])
