"""History that release 0.1.0 imported goes on under today's readers, and is not imported twice."""

import json

import pytest

from benchsite import runs
from benchsite.formats import Overrides, convert
from tests.support.documents import run
from tests.support.suite_outputs import nvbench_file, nvbench_state, nvbench_summary
from tests.support.tool_outputs import BABELSTREAM_6, go_history, google_file

UNKNOWN = {"device": {"id": "unknown"}, "driver": {"name": "unknown", "version": "unknown"}}
STREAM = {"implementation": "CUDA", "precision": "double", "elements": 33554432}
GO = [("Sum", 8, 10.5), ("Sum", 8, 10.7), ("Map", 1, 7), ("Map", 8, 3)]


def result(benchmark, value, unit, metric="", **params):
    return {"benchmark": benchmark, "params": params, "metric": metric, "unit": unit, "value": value}


def stored_by_old_release(results, **changes):
    undated = {"id": "import-old", "telemetry": {"undated": True}, "commit": None, "results": results}
    return run(1, {}, **UNKNOWN | undated | changes)


# For each tool: today's file, a later one with other numbers, and the run that 0.1.0 made of the first.
TOOLS = {
    "google": (
        json.dumps(google_file("BM_Sort/8/repeats:3")),
        json.dumps(google_file("BM_Sort/8/repeats:9", time=4.6)),
        stored_by_old_release([result("BM_Sort", 4.5, "us", "real_time", arg0="8", repeats="3")]),
    ),
    "csv": (
        "NAME,PARAM BYTES,VALUE,UNIT\ncopy,1024.0,5.5,us\n",
        "name,param bytes,value,unit\ncopy,1024,5.6,us\n",
        stored_by_old_release([result("copy", 5.5, "us", BYTES="1024.0")]),
    ),
    "babelstream": (
        BABELSTREAM_6,
        BABELSTREAM_6.replace("1400000.250", "1410000.5").replace("1450000.750", "1440000.5"),
        stored_by_old_release(
            [
                result("BabelStream", 1400000.25, "MB/s", function="Copy", **STREAM),
                result("BabelStream", 1450000.75, "MB/s", function="Triad", **STREAM),
            ]
        ),
    ),
}


def send(lab, content):
    """The status of each run that today's readers make of the file."""
    converted = convert(content.encode(), overrides=Overrides(machine="lab-1"))
    return [lab.call("POST", "runs/", runs.encode(one)).status_code for one in converted.runs]


def values_by_series(lab):
    return sorted(
        [point["value"] for point in lab.all(f"series/{series['id']}/points/")]
        for series in lab.all("series/")
    )


@pytest.mark.parametrize("tool", TOOLS)
def test_the_same_file_adds_nothing(lab, tool):
    same, _, old = TOOLS[tool]
    lab.upload([old])
    assert send(lab, same) == [409]
    assert len(lab.all("runs/")) == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_a_later_file_continues_each_series(lab, tool):
    _, later, old = TOOLS[tool]
    lab.upload([old])
    assert send(lab, later) == [201]
    assert [len(values) for values in values_by_series(lab)] == [2] * len(old["results"])


def test_babelstreams_history_moves_to_the_device_that_is_now_named(lab):
    _, later, old = TOOLS["babelstream"]
    lab.upload([old])
    send(lab, later)
    (machine,) = lab.all("machines/")
    assert [device["id"] for device in machine["devices"]] == ["Rowan 80GB"]


def test_history_of_another_implementation_stays_where_it_is(lab):
    _, later, old = TOOLS["babelstream"]
    lab.upload([old])
    send(lab, later.replace("Implementation: CUDA", "Implementation: HIP"))
    assert [len(values) for values in values_by_series(lab)] == [1] * 4


def test_gos_numbered_series_go_on_by_their_processors(lab):
    numbered = [
        result("BenchmarkSum", 10.5, "ns/op"),
        result("BenchmarkSum", 10.7, "ns/op", occurrence=2),
        result("BenchmarkMap", 7, "ns/op"),
        result("BenchmarkMap", 3, "ns/op", occurrence=2),
    ]
    first = {"started_at": "2026-01-01T00:00:00Z", "telemetry": {}, "commit": {"hash": "c0"}}
    lab.upload([stored_by_old_release(numbered, variant="Go", **first)])
    later = [("Sum", 8, 11), ("Sum", 8, 11), ("Map", 1, 8), ("Map", 8, 4)]
    assert send(lab, f"window.BENCHMARK_DATA = {json.dumps(go_history(GO, later))}") == [409, 201]
    assert values_by_series(lab) == [[3, 4], [7, 8], [10.5, 11], [10.7]]


def test_a_param_that_really_differs_starts_a_series(lab):
    lab.upload([TOOLS["csv"][2]])
    send(lab, "name,param bytes,value,unit\ncopy,1024.5,5.5,us\n")
    assert values_by_series(lab) == [[5.5], [5.5]]


def test_two_spellings_in_one_upload_stay_two_series(lab):
    versions = [result("copy", 1, "us", api="3"), result("copy", 2, "us", api="3.0")]
    lab.upload([run(1, {}, results=versions[:1]), run(2, {}, results=versions)])
    assert values_by_series(lab) == [[1, 1], [2]]


def test_a_misread_number_is_put_right_by_importing_the_file_again(lab):
    lab.upload([stored_by_old_release([result("copy", 1234, "us"), result("fill", 1.23, "us")])])
    lab.ok("PATCH", "runs/import-old/", {"invalid": True, "invalid_reason": "misread"})
    assert send(lab, "name,value,unit\ncopy,1.234,us\nfill,1.23,us\n") == [201]
    assert values_by_series(lab) == [[1.23], [1.234]]


@pytest.mark.parametrize(
    ("card", "drivers"),
    [("AMD Instinct MI300X", ["HIP"]), ("Radeon RX 7900 XTX", ["HIP"]), ("H100", ["CUDA", "HIP"])],
)
def test_only_an_amd_cards_history_goes_on_from_cuda_to_hip(lab, card, drivers):
    def upload(seconds, driver):
        file = nvbench_file(nvbench_state(nvbench_summary("nv/cold/time/gpu/mean", seconds)))
        content = json.dumps(file).replace("Hazel 80", card).encode()
        (document,) = convert(content, overrides=Overrides(machine="lab-1", driver=driver)).runs
        return lab.call("POST", "runs/", runs.encode(document)).status_code

    assert [upload(0.004, "CUDA"), upload(0.005, "HIP")] == [201, 201]
    assert sorted(one["driver"] for one in lab.all("testbeds/")) == drivers
    if drivers == ["HIP"]:
        assert upload(0.004, "HIP") == 409
