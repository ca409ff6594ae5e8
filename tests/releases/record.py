"""Writes tests/releases/VERSION, which every later release is then tested against. Never write one again.

python -m tests.releases.record
"""

import gzip
import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import httpx

from benchsite import runs
from benchsite_collector.attachments import Attachment
from benchsite_collector.delivery.site import Site as Address
from benchsite_collector.delivery.spool import Spool
from tests.releases import interface
from tests.support import receivers, services
from tests.support.docs import ROOT
from tests.support.documents import commit, noisy, paired_runs, run, sha
from tests.support.site import Site, settle

# The spool is tied to the site's address, so the test reaches its own site as a proxy for this one.
URL = "http://benchsite.test"
TOKEN = "the-fixture-token"
SETTINGS = {"BENCHSITE_BASE_URL": URL, "BENCHSITE_SECRET_KEY": "the-fixture-key-" * 4}
LISTS = ["runs", "series", "alerts", "notes", "rules", "tokens", "members", "channels", "machines"]
LISTS += ["testbeds", "jobs", "agents", "points", "tags", "owners", "dashboards", "suites/patterns"]
LISTS += ["machines/aliases", "benchmarks/aliases"]
# Only a member can subscribe, and only on a page.
SUBSCRIBE = """
from benchsite.notifications.people.subscriptions import subscribe
subscribe(Project.objects.get(), User.objects.get(), "overhead", "", "")
"""


def nightly(number, **changes):
    samples = [noisy(13 if number >= 20 else 10, number, n) for n in range(7)]
    code = "new" if number >= 20 else "old"
    results = {
        "launch": {
            "params": {"queue": "in-order"},
            "metric": "time",
            "unit": "µs",
            "samples": samples,
            "version": "1",
            "suite": "overhead",
            "kernels": [{"name": "empty", "code": code, "registers": 8 + (number >= 20)}],
        },
        "copy" if number < 5 else "Copy": {
            "unit": "GB/s",
            "value": 400,
            "summary": {"min": 398},
            "flags": ["unsettled"],
        },
        "sobel": {"status": "failed", "message": "wrong pixel", "command": "./sobel", "log": "a\tb\n"}
        if number >= 22
        else 7,
    }
    facts = {
        "environment": {"kernel": "6.8"},
        "components": {"compiler": "21"},
        "telemetry": {"temperature_c": 61},
        "code": {code: {"assembly": f"empty:\n    {code}\n", "log": "Built"}},
    }
    return run(number, results, version="2.0" if number >= 20 else "1.0", **facts | changes)


def fill(site, api, slack_url):
    api.post("channels/", json={"kind": "slack", "url": slack_url})
    documents = [nightly(number, machine="old-name" if number < 3 else "lab-1") for number in range(24)]
    documents.append(nightly(24, pull_request={"number": 7, "base": sha(23)}))
    documents += paired_runs((19, 20), {"Copy": 10}, {"Copy": 13}, machine="lab-2")
    for document in documents:
        api.post("runs/", json=document)
    authored = commit(23) | {"author_name": "Admin", "author_email": "admin@example.com"}
    tags = {"v1": sha(10), "v2": sha(23)}
    api.post("commits/", json={"branch": "main", "head": sha(23), "commits": [authored], "tags": tags})
    api.put("runs/lab-1-20/attachments/report.txt", content=b"A report")
    api.post("machines/merge/", json={"old": "old-name", "new": "lab-1"})
    api.post("benchmarks/merge/", json={"old": "copy", "new": "Copy"})
    api.post("notes/", json={"run": "lab-1-20", "text": "New driver"})
    api.post("rules/", json={"benchmark": "Copy", "least_effect": 5})
    site.command("benchsite", "member", "add", "lab", "admin", "--role", "admin")
    site.command("benchsite", "user", "email", "admin", "admin@example.com")
    site.command("python", ROOT / "manage.py", "shell", "--command", SUBSCRIBE)
    api.post("suites/patterns/", json={"benchmark": "Copy", "suite": "memory"})
    api.post("owners/", json={"suite": "memory", "owner": "admin"})
    lines = [str(one["id"]) for one in api.get("series/?benchmark=launch").json()["results"]]
    api.post("pins/", json={"dashboard": "Weekly", "lines": lines, "view": {"y": "log"}})
    settle(api)
    alert = api.get("alerts/?kind=regression").json()["results"][0]["id"]
    api.patch(f"alerts/{alert}/", json={"state": "acknowledged", "note": "Reported"})
    caller = {"machine": "lab-1", "host": "host-1", "branches": ["main"], "resident": False}
    api.post("agents/heartbeat/", json={"agent": caller})
    api.post(f"alerts/{alert}/investigations/", json={"kind": "confirm"})
    settle(api)
    return documents


def replies(api):
    found = {f"{name}/": api.get(f"{name}/").json() for name in LISTS}
    for name in ("runs", "alerts", "dashboards"):
        found |= {
            (route := f"{name}/{one['id']}/"): api.get(route).json() for one in found[f"{name}/"]["results"]
        }
    launch = api.get("series/?benchmark=launch").json()["results"][0]["id"]
    further = ["", "runs/lab-1-20/attachments/", f"runs/lab-1-20/code/{launch}/?base=lab-1-19"]
    return found | {route: api.get(route).json() for route in further}


def spool(folder):
    queue = Spool(folder, Address(URL, "lab", TOKEN))
    queue.add(runs.decode_run(runs.encode(nightly(25))))
    branch = {"branch": "main", "head": sha(25), "commits": [commit(24), commit(25)]}
    queue.add(runs.decode(runs.encode(branch), runs.BranchDocument))
    queue.add(Attachment("lab-1-25", "trace.txt", b"A trace"))


def record(folder):
    folder.mkdir()
    with services.scratch_folder() as scratch, receivers.webhook_server() as slack:
        with Site(scratch, **SETTINGS) as site:
            api = site.project()
            seen = {"documents": fill(site, api, slack.url), "replies": replies(api)}
            schema = httpx.get(f"{site.url}/api/v1/openapi.json", trust_env=False).json()
            site.process.terminate()
            site.process.wait()
        with closing(
            sqlite3.connect(scratch / "site" / "benchsite.sqlite3", isolation_level=None)
        ) as database:
            database.execute(
                "UPDATE projects_token SET digest = ?", [hashlib.sha256(TOKEN.encode()).hexdigest()]
            )
            database.execute("VACUUM INTO ?", [str(scratch / "copy")])
        (folder / "benchsite.sqlite3.gz").write_bytes(gzip.compress((scratch / "copy").read_bytes()))
        shutil.copytree(scratch / "site" / "attachments", folder / "attachments")
        site.command("benchsite", "backup", folder / "backup.zip")
    spool(folder / "spool")
    (folder / "seen.json.gz").write_bytes(gzip.compress(json.dumps(seen).encode()))
    (folder / "openapi.json.gz").write_bytes(gzip.compress(json.dumps(schema).encode()))
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "development.md")]
    documented = interface.documented([page.read_text() for page in pages])
    (folder / "documented.txt").write_text("".join(f"{fact}\n" for fact in sorted(documented)))


if __name__ == "__main__":
    record(Path(__file__).with_name(version("benchsite")).resolve())
