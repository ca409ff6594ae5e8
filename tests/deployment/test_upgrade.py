"""What each release stored opens whole: its database, its backup and its spool."""

import gzip
import json
import re
import shutil

import pytest

from tests.releases.record import SETTINGS, TOKEN, URL
from tests.support.docs import ROOT
from tests.support.site import Site


def as_far_as(old, new):
    """`new` without the fields that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    # A command to reproduce an alert may have gained a comment above it.
    return re.sub(r"\A(# .*\n)+", "", new) if isinstance(new, str) and new != old else new


@pytest.mark.parametrize(
    "release", sorted(ROOT.glob("tests/releases/[0-9]*")), ids=lambda folder: folder.name
)
@pytest.mark.parametrize("way", ["its database", "its backup, on PostgreSQL"])
def test_a_release_answers_as_it_did_and_takes_its_spool(request, tmp_path, release, way):
    seen = json.loads(gzip.decompress((release / "seen.json.gz").read_bytes()))
    site = Site(tmp_path, command="web", new=True, **SETTINGS)
    if way == "its database":
        (tmp_path / "site").mkdir()
        (tmp_path / "site" / "benchsite.sqlite3").write_bytes(
            gzip.decompress((release / "benchsite.sqlite3.gz").read_bytes())
        )
        if (release / "attachments").exists():
            shutil.copytree(release / "attachments", tmp_path / "site" / "attachments")
        site.command("benchsite", "migrate")
    else:
        server = request.getfixturevalue("deployment").postgresql
        site.env["BENCHSITE_DATABASE_URL"] = server.database(f"release_{release.name.replace('.', '_')}")
        site.command("benchsite", "restore", release / "backup.zip")
    shutil.copytree(release / "spool", tmp_path / "spool")

    with site, site.client("lab", TOKEN) as api:
        for route, old in seen["replies"].items():
            assert as_far_as(old, api.get(route).json()) == old, route
        for route in filter(lambda route: route.endswith("/attachments/"), seen["replies"]):
            for file in seen["replies"][route]["results"]:
                assert len(api.get(route + file["name"]).content) == file["size"]
        assert {api.post("runs/", json=document).status_code for document in seen["documents"]} == {200}

        site.env |= {"http_proxy": site.url, "BENCHSITE_TOKEN": TOKEN}
        site.command("benchsite-collector", "flush", "--url", URL, "--project", "lab")
        assert list(tmp_path.glob("spool/*/*/*")) == []
        known = {one["id"] for one in seen["replies"]["series/"]["results"] if one["machine"] == "lab-1"}
        assert {one["series"] for one in api.get("runs/lab-1-25/").json()["results"]} == known
