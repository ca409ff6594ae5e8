"""What holds for every format: logs, duplicates, ids, overrides and refusals."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchsite.formats import FormatError, Overrides, convert
from tests.support.formats import conversion_of, gives_results_or_a_clear_error, results_of, runs_of

TABLE = "name,value,unit\nblur,2.5,ms\n"
CONSOLE = "Benchmark   Time   CPU   Iterations\nScan/8   3.1 us   3.1 us   900\n"
EXPORTED = json.dumps(
    {
        "context": {},
        "benchmarks": [{"name": "Scan/8", "real_time": 3.14159, "cpu_time": 3.1, "time_unit": "us"}],
    },
    indent=2,
)
HYPERFINE = json.dumps({"results": [{"command": "gzip", "mean": 0.5}]})
LOG = f"""$ make bench
[ 50%] Building CXX object scan.o
{{"level": "info", "message": "not a result"}}
{CONSOLE}+ cat scan.json
{EXPORTED}
{TABLE}Done, in 4 s, or so, it seems
{HYPERFINE}
Summary of the above:
{TABLE}"""
TWO_DEVICES = "name,value,unit,device,machine\nblur,1,ms,left,rig\nblur,2,ms,right,rig\n"


def figures(content):
    return sorted((one.benchmark, one.metric, one.number) for one in results_of(content))


@pytest.mark.parametrize(
    "decoration",
    [
        "{}",
        "2026-04-01T10:00:00.1234567Z {}",
        "bench\tRun make\t2026-04-01T10:00:00.1234567Z {}",
        "2026-04-01T10:00:00.123456Z 01O \x1b[32;1m{}\x1b[0;m\r",
        "[2026-04-01T10:00:00.123Z] {}",
        "#12 3.456 {}",
    ],
    ids=["plain", "GitHub", "gh", "GitLab", "Jenkins", "docker"],
)
def test_a_ci_log_gives_every_tools_results_once(decoration):
    assert figures("\n".join(map(decoration.format, LOG.splitlines()))) == [
        ("Scan", "cpu_time", 3.1),
        ("Scan", "real_time", 3.14159),
        ("blur", "", 2.5),
        ("gzip", "", 0.5),
    ]


def test_a_tool_that_ran_twice_gives_a_rerun():
    assert [run.results[0].number for run in runs_of(CONSOLE + CONSOLE.replace("3.1", "3.3"))] == [3.1, 3.3]


def test_a_broken_document_in_a_log_costs_only_itself():
    conversion = conversion_of(f"{EXPORTED[:-20]}\nKilled\n{HYPERFINE}\n")
    assert [one.benchmark for one in conversion.runs[0].results] == ["gzip"]
    assert "the JSON that begins on line 1" in conversion.warnings[0]


def test_two_benchmarks_with_one_name_are_both_kept_with_a_warning():
    conversion = conversion_of([{"name": "clear", "value": value, "unit": "us"} for value in (4, 900)])
    assert [one.number for one in conversion.runs[0].results] == [4, 900]
    assert "'clear' is a duplicate" in conversion.warnings[0]


def test_a_stray_byte_matters_only_in_a_name():
    assert convert(b"caf\xe9 build\n" + TABLE.encode()).runs[0].results[0].number == 2.5
    for data in (
        TABLE.replace("blur", "café").encode("cp1252"),
        TABLE.replace("blur", "é").encode("cp1252") + b"x",
    ):
        with pytest.raises(FormatError, match="line 2: this is not UTF-8"):
            convert(data)
    with pytest.raises(FormatError, match="line 1: this is not UTF-8"):
        convert(TABLE.encode("utf-16"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "line 1: the file is empty"),
        ("\nSegmentation fault\n", "line 2: no known tool's results begin at 'Segmentation fault'"),
        ('{"speed": 3}', "line 1: this JSON is in no known format: its keys are 'speed'"),
        (EXPORTED[:-20], "the JSON that begins on line 1 is cut short"),
        ('{"a":' * 100_000, "line 1: the JSON is nested too deeply"),
        (HYPERFINE.replace("0.5", '"fast"'), r"hyperfine: Expected `float`.*\$.results\[0\].mean"),
    ],
    ids=["empty", "text", "other JSON", "cut short", "deep", "wrong type"],
)
def test_a_file_with_nothing_to_read_is_refused_with_the_cause(content, message):
    with pytest.raises(FormatError, match=message):
        runs_of(content)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("benchsite.formats.conversion.MOST_BYTES", 2**20)
    with pytest.raises(FormatError, match="larger than 1 MiB"):
        convert(TABLE.encode() + b"\n" * 2**20)


def test_an_id_never_changes_and_owes_nothing_to_the_copy_of_the_file():
    copy = runs_of(TABLE.replace("\n", "\r\n"), name="copy.csv", modified_at=datetime(2020, 1, 1, tzinfo=UTC))
    assert [copy[0].id, runs_of(TABLE)[0].id] == ["import-6e8dc6e0d4da54c5cd61c40c"] * 2


def test_other_numbers_or_other_flags_make_another_run():
    flags = [
        {},
        {"machine": "m"},
        {"commit": "c"},
        {"driver_version": "2"},
        {"time": datetime(2026, 1, 1, tzinfo=UTC)},
    ]
    ids = {runs_of(TABLE, overrides=Overrides(**one))[0].id for one in flags}
    assert len(ids | {runs_of(TABLE.replace("2.5", "2.6"))[0].id}) == 6


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("memory-20260319_032958.csv", "2026-03-19T03:29:58"),
        ("2026-03-19.log.gz", "2026-03-19T00:00:00"),
        ("build-20269999-a20260319f.csv", "2001-01-01T00:00:00"),
    ],
)
def test_an_undated_run_takes_the_time_in_its_files_name_else_the_files(name, time):
    (run,) = runs_of(TABLE, name=name, modified_at=datetime(2001, 1, 1, tzinfo=UTC))
    assert run.started_at.isoformat() == f"{time}+00:00"


def test_flags_beat_the_file_and_its_host_is_remembered():
    flags = Overrides(machine="pool", driver="acme", commit="c1", branch="next", suite_version="v2")
    run = runs_of(TWO_DEVICES, overrides=flags)[0]
    assert (run.machine.name, run.machine.host, run.driver.name) == ("pool", "rig", "acme")
    assert (run.commit.hash, run.commit.branch, run.results[0].version) == ("c1", "next", "v2")


def test_a_flag_may_not_pass_two_devices_off_as_one():
    with pytest.raises(FormatError, match="--device would mix the results of 'left' with those of 'right'"):
        runs_of(TWO_DEVICES, overrides=Overrides(device="gpu0"))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=60) | st.text('{}[]",:\\u0d8 \n\r\t-.19enaifNI', max_size=30).map(str.encode))
def test_arbitrary_bytes_give_results_or_a_clear_error(data):
    gives_results_or_a_clear_error(data)
    gives_results_or_a_clear_error(LOG.encode() + data)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("PR12", 12), ("!12", 12), ("mr-12", 12), ("https://git.example/a/b/pull/12", 12), ("false", None)],
)
def test_a_pull_request_in_a_table_may_be_spelt_in_several_ways(cell, number):
    (run,) = runs_of(f"name,value,unit,pull request\ncopy,5,us,{cell}\n")
    assert (run.pull_request and run.pull_request.number) == number


@pytest.mark.parametrize(("column", "cell"), [("purpose", "trial"), ("pull request", "my-fix")])
def test_a_row_that_may_not_belong_on_the_trend_is_refused(column, cell):
    with pytest.raises(FormatError, match=f"{cell}.* is not"):
        runs_of(f"name,value,unit,{column}\ncopy,5,us,{cell}\n")


def test_experiments_and_pull_requests_in_a_table_stay_off_the_trend():
    table = "name,value,unit,commit,purpose,pull_request\n" + "".join(
        f"copy,{value},us,4be0c7d1,{rest}\n"
        for value, rest in enumerate(["trend,", "experiment,", "trend,7"], 1)
    )
    places = {
        (run.results[0].number, run.purpose, run.pull_request and run.pull_request.number)
        for run in runs_of(table)
    }
    assert places == {(1, "trend", None), (2, "experiment", None), (3, "trend", 7)}
