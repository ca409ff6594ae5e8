"""`convert` and `import`, against a stand-in site."""

import gzip
import json

import pytest
from click.testing import CliRunner

from benchsite_collector.cli import main
from tests.support.documents import history

TABLE = "name,value,unit\nlaunch,{},us\n"


def invoke(*arguments, site=None, **options):
    env = {"BENCHSITE_URL": site and site.url, "BENCHSITE_PROJECT": "lab", "BENCHSITE_TOKEN": "secret"}
    return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False, **options)


def sent_values(site):
    return [request.document["results"][0]["value"] for request in site.requests]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deeper" / ".git").mkdir(parents=True)
    (tmp_path / "a.csv").write_text(TABLE.format(1))
    (tmp_path / "deeper" / "b.CSV.GZ").write_bytes(gzip.compress(TABLE.format(2).encode()))
    (tmp_path / "deeper" / ".git" / "hidden").write_text("not a result")
    (tmp_path / "deeper" / "loop").symlink_to(tmp_path)
    return tmp_path


def test_convert_states_the_direction_and_what_is_unknown():
    done = invoke("convert", "-", input=TABLE.format(8) + "lost,FAILED,\n")
    (run,) = json.loads(done.stdout)
    assert [run["machine"]["name"], run["device"]["id"], run["driver"]["name"]] == ["unknown"] * 3
    assert all(result["better"] for result in run["results"])
    (own,) = json.loads(invoke("convert", "-", input=json.dumps(history(1))).stdout)
    assert own["results"][0]["better"] == "lower"


def test_convert_prints_nothing_but_the_cause_for_a_bad_file(tmp_path):
    (tmp_path / "bad.gz").write_bytes(gzip.compress(b"x" * 100)[:-9])
    done = invoke("convert", tmp_path / "bad.gz")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "bad.gz: it cannot be unpacked" in done.stderr


def test_gzip_is_told_by_content_not_by_name(tmp_path):
    table = TABLE.format(8).encode()
    (tmp_path / "unpacked.csv.gz").write_bytes(table)
    for done in (
        invoke("convert", "-", input=gzip.compress(table)),
        invoke("convert", tmp_path / "unpacked.csv.gz"),
    ):
        assert json.loads(done.stdout)[0]["results"][0]["value"] == 8


def test_a_folder_gives_each_visible_file_once(site, folder):
    done = invoke("import", folder, folder / "a.csv", "--machine", "rig", site=site)
    assert (done.exit_code, sent_values(site)) == (0, [1, 2])
    assert {request.document["machine"]["name"] for request in site.requests} == {"rig"}


def test_a_bad_file_is_named_and_the_rest_are_imported(site, folder):
    (folder / "b.txt").write_text("\nSegmentation fault\n")
    done = invoke("import", folder / "missing.csv", folder, site=site)
    assert (done.exit_code, sent_values(site)) == (3, [1, 2])
    assert "missing.csv: it cannot be read: No such file" in done.stderr
    assert "b.txt: line 2: " in done.stderr
    assert "2 of 4 files failed" in done.stderr


def test_a_refused_run_does_not_stop_the_rest(site, folder):
    site.replies = [(400, {"error": "'us' cannot be converted to 'GB/s'"})]
    done = invoke("import", folder, site=site)
    assert (done.exit_code, sent_values(site)) == (5, [1, 2])
    assert "a.csv: " in done.stderr
    assert "1 new" in done.stdout


def test_a_wrong_token_or_a_site_that_is_down_stops_at_once(down_site, folder):
    assert invoke("import", folder, "--retry-for", 0, site=down_site).exit_code == 4
    down_site.come_up()
    down_site.replies = [(401, {"error": "unknown token"})]
    assert (invoke("import", folder, site=down_site).exit_code, sent_values(down_site)) == (5, [1])


def test_a_conflict_is_an_error_only_for_an_id_that_the_user_chose(site, folder):
    (folder / "own.json").write_text(json.dumps(history(1)))
    site.replies = [(409, {"error": "already stored, with other content"})] * 2
    assert invoke("import", folder / "a.csv", site=site).exit_code == 0
    assert invoke("import", folder / "own.json", site=site).exit_code == 5


def test_a_dry_run_needs_no_site_and_says_what_is_there(folder):
    done = invoke("import", "--dry-run", folder, "--variant", "[red]lean")
    assert done.exit_code == 0
    assert "Would import 2 runs with 2 results" in done.stdout
    assert "[red]lean" in done.stdout


def test_lnt_reports_are_ordered_by_revision_across_files(site, tmp_path):
    for day, revision in enumerate(["10", "30", "20"], 1):
        run = {"start_time": f"2026-01-0{day}T00:00:00", "llvm_project_revision": revision}
        report = {"machine": {"name": "m"}, "run": run, "tests": [{"name": "t", "compile_time": day}]}
        (tmp_path / f"{day}.json").write_text(json.dumps(report))
    invoke("import", tmp_path, site=site)
    assert site.requests[-1].document["commit"] == {"hash": "20", "time": "2026-01-01T23:59:59.999999Z"}
