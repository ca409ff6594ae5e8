"""A program written against a release keeps working."""

import copy
import gzip
import json
from pathlib import Path

import pytest

from tests.releases import interface

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def schema_of(release):
    return json.loads(gzip.decompress((release / "openapi.json.gz").read_bytes()))


@each_release
def test_the_api_has_lost_nothing_and_demands_nothing_new(release, client):
    assert interface.api_breaks(schema_of(release), client.get("/api/v1/openapi.json").json()) == []


@each_release
def test_no_documented_command_flag_config_key_or_python_name_is_gone(release):
    assert set((release / "documented.txt").read_text().splitlines()) - interface.offered() == set()


def test_only_what_a_page_shows_counts_as_documented():
    page = "Run `benchsite serve --port 1`, with more workers, or call `benchsite.client.Client`."
    assert interface.documented([page]) - interface.documented([]) - {"benchsite", "benchsite-collector"} == {
        "benchsite serve",
        "benchsite serve --port",
        "benchsite.client Client",
    }


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (
            lambda paths, _: paths.pop("/api/v1/projects/{slug}/status/"),
            "GET /api/v1/projects/{slug}/status/",
        ),
        (lambda _, types: types["Backlog"]["properties"].pop("pending"), ".pending"),
        (lambda _, types: types["RunDocument"]["properties"]["purpose"]["enum"].remove("bisect"), "= bisect"),
        (lambda _, types: types["RunDocument"]["required"].append("commit"), "now needs commit"),
    ],
)
def test_a_break_of_the_api_is_noticed(edit, complaint):
    new = copy.deepcopy(old := schema_of(RELEASES[0]))
    edit(new["paths"], new["components"]["schemas"])
    assert any(line.endswith(complaint) for line in interface.api_breaks(old, new))
