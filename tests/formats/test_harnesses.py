"""pytest-benchmark, hyperfine, the JSON list and benchsite's own documents."""

import pytest

from benchsite.formats import FormatError, Hints
from benchsite.runs import decode_run, encode
from tests.support.documents import history
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling


def pytest_file(case="8-fast", params=None, commit=None, **stats):
    benchmark = {
        "name": f"test_sort[{case}]",
        "fullname": f"tests/test_lists.py::test_sort[{case}]",
        "params": params or {"mode": "fast", "size": 8},
        "stats": {"min": 1.0, "max": 9.0, "mean": 4.0, "median": 2.0, "ops": 0.25, "rounds": 3} | stats,
    }
    return {
        "machine_info": {"node": "runner-77", "release": "6.1.0", "python_version": "3.12.1"},
        "commit_info": {"id": "5e1f00d", "branch": "main", "dirty": False} | (commit or {}),
        "datetime": "2026-01-05T06:07:08.5",
        "benchmarks": [benchmark],
    }


def hyperfine_file(*counts, **more):
    timing = {"mean": 0.4, "median": 0.2, "min": 0.1, "times": [0.9, 0.1, 0.2], "exit_codes": [0, 0, 0]}
    return {
        "results": [timing | {"command": f"zip -j {n} a4", "parameters": {"jobs": n}} | more for n in counts]
    }


def test_pytest_benchmark_gives_one_result_in_seconds_with_its_params():
    (run,) = runs_of(pytest_file(data=[1.0, 9.0, 2.0]))
    (result,) = run.results
    assert (result.benchmark, result.params) == (
        "tests/test_lists.py::test_sort",
        {"mode": "fast", "size": "8"},
    )
    assert (result.unit, result.samples, result.summary["mean"]) == ("s", [1, 9, 2], 4)
    assert (run.machine.name, run.commit.hash, run.components) == (
        "runner-77",
        "5e1f00d",
        {"python": "3.12.1"},
    )


@pytest.mark.parametrize("data", [[9.0], [9.0, 9.0, "..."]])
def test_pytest_benchmarks_summary_beats_samples_that_were_cut(data):
    assert results_of(pytest_file(data=data))[0].number == 2


def test_an_address_never_becomes_a_param():
    (result,) = results_of(pytest_file("quick", {"sorter": "<function quick at 0x7f00>"}))
    assert result.params == {"param": "quick"}


def test_a_detached_head_is_no_branch_and_uncommitted_changes_are_pointed_out():
    conversion = conversion_of(pytest_file(commit={"branch": "(detached head)", "dirty": True}))
    assert conversion.runs[0].commit.branch is None
    assert "uncommitted changes" in conversion.warnings[0]
    assert runs_of(pytest_file(commit={"id": "unversioned"}))[0].commit is None


def test_a_hyperfine_scan_is_one_benchmark():
    results = results_of(hyperfine_file("2", "4"))
    assert [(one.benchmark, one.params, one.number) for one in results] == [
        ("zip -j {jobs} a4", {"jobs": "2"}, 0.2),
        ("zip -j {jobs} a4", {"jobs": "4"}, 0.2),
    ]


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ({"exit_codes": [0, 1, 0]}, "failed"),
        ({"exit_codes": [None, 0, 0]}, "failed"),
        ({"times": [0.0, 0.0, 0.1]}, "suspect"),
        ({"times": [0.0, 0.1, 0.1]}, "ok"),
    ],
)
def test_hyperfine_times_only_commands_that_worked(more, status):
    assert [one.status for one in results_of(hyperfine_file("2", **more))] == [status]


def test_long_commands_that_differ_only_at_the_end_stay_apart():
    one, other = (results_of(hyperfine_file("2", command="x" * 2000 + end))[0] for end in "ab")
    assert one.benchmark != other.benchmark
    assert one.command.endswith("xa")


def test_a_list_of_values_needs_to_be_told_a_direction_that_its_unit_lacks():
    listed = [{"name": "tiles", "value": 3, "unit": "count"}, {"name": "copy", "value": 3, "unit": "GB/s"}]
    with pytest.raises(FormatError, match="'count' of 'tiles' does not say which way is better"):
        runs_of(listed)
    assert [one.better for one in results_of(listed, hints=Hints(better="lower"))] == ["lower", "higher"]


def test_run_documents_pass_unchanged_alone_or_in_a_list():
    documents = history(2, lambda *_: 5.0)
    expected = [decode_run(encode(document)) for document in documents]
    assert runs_of(documents) == expected
    assert runs_of(documents[0]) == expected[:1]


def test_a_bad_run_document_is_refused_with_its_field():
    (document,) = history(1, lambda *_: 5.0)
    document["results"][0]["untit"] = "us"
    with pytest.raises(FormatError, match=r"not a valid run document: results\[0\].untit"):
        runs_of(document)


@pytest.mark.parametrize(
    "sample",
    [
        pytest_file(data=[1.0, 9.0, 2.0]),
        hyperfine_file("2", "4", memory_usage_byte=[5, 6, 7]),
        [{"name": "a", "value": 1, "unit": "ms", "range": "± 2"}, {"name": "b", "value": 2, "unit": "B"}],
        history(2, lambda *_: 5.0),
    ],
    ids=["pytest-benchmark", "hyperfine", "list", "run documents"],
)
def test_arbitrary_input_gives_results_or_a_clear_error(sample):
    survives_mangling(sample)


@pytest.mark.parametrize(
    ("template", "scan"),
    [
        ("make -j{n}", [{"n": "1"}, {"n": "2"}]),
        ("make -j {n} V=1", [{"n": "1"}, {"n": "2"}]),
        ("sort in_{n}.txt > {n}.out", [{"n": "10"}, {"n": "100"}]),
        ("mul {a} {b}", [{"a": a, "b": b} for a in "12" for b in "12"]),
    ],
)
def test_a_scans_other_commands_tell_where_its_parameters_stood(template, scan):
    timings = [{"command": template.format(**one), "mean": 0.5, "parameters": one} for one in scan]
    results = results_of({"results": timings})
    assert [(one.benchmark, one.params) for one in results] == [(template, one) for one in scan]


def test_a_bracket_in_a_tests_path_is_no_param():
    file = pytest_file()
    file["benchmarks"][0]["fullname"] = "gpu[0]/test_lists.py::test_sort[8-fast]"
    (result,) = results_of(file)
    assert (result.benchmark, result.params["size"]) == ("gpu[0]/test_lists.py::test_sort", "8")
