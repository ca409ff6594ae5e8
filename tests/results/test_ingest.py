import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchsite.results.models import Text
from tests.support.documents import run


def row_counts():
    return {model: model.objects.count() for model in apps.get_app_config("results").get_models()}


def test_the_same_document_again_is_200_and_another_under_its_id_is_409(lab):
    statuses = [lab.call("POST", "runs/", run(1, {"launch": value})).status_code for value in (10, 10.0, 11)]
    assert statuses == [201, 200, 409]
    assert [point["value"] for point in lab.points()] == [10]


def test_an_upload_makes_as_many_queries_for_3000_results_as_for_3(lab):
    def queries(number, size):
        values = {
            f"b{number}-{i}": {"unit": "us", "samples": [1, 2], "log": f"{number} {i}"} for i in range(size)
        }
        with CaptureQueriesContext(connection) as captured:
            lab.store([run(number, values)])
        return len(captured)

    lab.store([run(0, {"launch": 1})])
    assert queries(1, 3) == queries(2, 3000)


def test_a_refused_upload_stores_nothing_and_names_the_field(lab):
    lab.store([run(1, {"launch": 10})])
    before = row_counts()
    reply = lab.call(
        "POST", "runs/", run(2, {"fresh": 1, "launch": {"unit": "GB/s", "value": 5}}, version="2")
    )
    assert (reply.status_code, reply.json()["field"]) == (400, "results[1].unit")
    assert "'GB/s' cannot be converted to 'us'" in reply.json()["error"]
    assert row_counts() == before


def test_a_later_unit_is_converted_to_the_first(lab):
    in_ms = {"unit": "ms", "samples": [1.0, 1.01, 1.5], "summary": {"max": 1.5, "rounds": 3}}
    lab.store([run(1, {"blur": 990}), run(2, {"blur": in_ms})])
    (result,) = lab.get("runs/lab-1-2/")["results"]
    assert (result["unit"], result["value"], result["samples"]) == ("us", 1010, [1000, 1010, 1500])
    assert result["summary"] == {"max": 1500, "rounds": 3}


def test_a_failure_is_never_a_number_and_does_not_settle_the_unit(lab):
    failed = {"status": "failed", "unit": "ms", "value": 0, "message": "no device"}
    lab.store([run(1, {"copy": failed}), run(2, {"copy": {"unit": "GB/s", "value": 400}})])
    assert [(point["status"], point["value"]) for point in lab.points("copy")] == [
        ("failed", None),
        ("ok", 400),
    ]
    assert (lab.series("copy")["unit"], lab.series("copy")["better"]) == ("GB/s", "higher")


def test_a_suspect_number_is_kept_and_shown(lab):
    lab.store([run(1, {"launch": {"status": "suspect", "unit": "us", "value": -7}})])
    assert [(point["status"], point["value"]) for point in lab.points()] == [("suspect", -7)]


def test_a_driver_upgrade_stays_in_one_series(lab):
    lab.store([run(1, {"launch": 1}), run(2, {"launch": 1}, version="2.0", model="Other name")])
    assert [point["driver_version"] for point in lab.points()] == ["1.0", "2.0"]


@pytest.mark.parametrize(
    "other",
    [{"variant": "debug"}, {"machine": "lab-2"}, {"driver": {"name": "zen"}}, {"device": {"id": "gpu1"}}],
)
def test_another_testbed_is_another_series(lab, other):
    lab.store([run(1, {"launch": 1}), run(2, {"launch": 1}, **other)])
    assert len(lab.all("series/")) == 2


def test_params_are_compared_as_strings_in_any_order(lab):
    spellings = [{"size": 1024, "pinned": True}, {"pinned": "true", "size": "1024"}]
    lab.store(run(n, {"copy": {"unit": "us", "value": 1, "params": p}}) for n, p in enumerate(spellings))
    assert lab.series("copy")["params"] == {"pinned": "true", "size": "1024"}


def test_repeated_text_is_stored_once_and_may_hold_nul(lab):
    told = {"unit": "us", "value": 1, "command": "./bench", "log": "a\0b"}
    lab.store(run(n, {"one": told, "two": told}) for n in range(2))
    assert Text.objects.count() == 2
    assert {result["log"] for result in lab.get("runs/lab-1-1/")["results"]} == {"a\N{SYMBOL FOR NULL}b"}


def test_a_run_is_analysed_only_after_the_analysis(lab):
    lab.store([run(1, {"launch": 1})])
    assert lab.get("runs/lab-1-1/")["analysed"] is False
    assert lab.get("status/")["pending"] > 0
    lab.settle()
    assert (lab.get("runs/lab-1-1/")["analysed"], lab.get("status/")) == (True, {"pending": 0})


def test_archiving_a_series_frees_its_identity(lab):
    lab.store([run(1, {"launch": 1})])
    old = lab.series()["id"]
    lab.ok("PATCH", f"series/{old}/", {"archived": True})
    lab.store([run(2, {"launch": {"unit": "GB/s", "value": 5}})])
    assert lab.series()["unit"] == "GB/s"
    assert len(lab.get(f"series/{old}/points/")["results"]) == 1
    assert lab.call("PATCH", f"series/{old}/", {"archived": False}).status_code == 400
