import gzip
import json

import pytest
from django.db import OperationalError, connection

from benchsite.runs import limits
from tests.support.documents import run


def test_an_upload_may_be_gzipped(lab):
    packed = gzip.compress(json.dumps(run(1, {"launch": 1})).encode())
    assert lab.call("POST", "runs/", packed, **{"Content-Encoding": "gzip"}).status_code == 201
    assert lab.call("POST", "runs/", packed[:-9], **{"Content-Encoding": "gzip"}).status_code == 400


def test_a_body_past_the_limit_is_refused_whether_or_not_it_is_gzipped(lab):
    huge = b" " * (limits.BODY_BYTES + 1)
    assert lab.call("POST", "runs/", huge).status_code == 413
    assert (
        lab.call("POST", "runs/", gzip.compress(huge, 1), **{"Content-Encoding": "gzip"}).status_code == 413
    )


def test_json_is_read_whatever_curl_labels_it(lab):
    reply = lab.client.post(f"{lab.root}tokens/", '{"scope": "read"}', "application/x-www-form-urlencoded")
    assert reply.status_code == 201


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "field"),
    [
        ("POST", "runs/", None, 400, None),
        ("POST", "runs/", [], 400, None),
        ("POST", "runs", run(1, {}), 404, None),
        ("PUT", "runs/", {}, 405, None),
        ("GET", "runs/?limit=1001", None, 400, "limit"),
        ("GET", "runs/?cursor=cD14", None, 400, "cursor"),
        ("GET", "series/?q=%00", None, 400, None),
        ("GET", f"series/{10**30}/points/", None, 404, None),
        ("GET", "alerts/?state=shut", None, 400, "state"),
        ("GET", "runs/?purpose=nightly", None, 400, "purpose"),
        ("GET", "points/?branch=none", None, 404, "branch"),
        ("GET", "matrix/?testbed=0", None, 404, "testbed"),
        ("GET", "compare/", None, 400, "head"),
        ("PATCH", "alerts/", {"ids": [1, "x"]}, 400, "ids[1]"),
        ("PATCH", "", {"least_efect": 2}, 400, "least_efect"),
        ("PATCH", "", {"commit_url": "javascript:alert('{commit}')"}, 400, "commit_url"),
        ("POST", "channels/", {"kind": "email"}, 400, "to"),
        ("POST", "channels/", {"kind": "email", "to": ["a@example.com\nBcc: b@example.com"]}, 400, "to[0]"),
        ("POST", "channels/", {"kind": "slack", "url": "file:///notes"}, 400, "url"),
        ("POST", "channels/", [], 400, None),
    ],
)
def test_an_error_is_json_that_names_the_field(lab, method, route, body, status, field):
    reply = lab.call(method, route, body)
    assert (reply.status_code, reply.json()["field"]) == (status, field)
    assert reply.json()["error"]


def test_a_busy_database_asks_the_client_to_try_again(lab):
    def locked(*_):
        raise OperationalError("database is locked")

    with connection.execute_wrapper(locked):
        reply = lab.call("POST", "runs/", run(1, {"launch": 1}))
    assert (reply.status_code, reply["Retry-After"]) == (503, "5")


def test_lists_page_through_everything_once_even_when_times_are_equal(lab):
    lab.store(run(n, {f"b{n}": 1}, at=0) for n in range(7))
    assert len({row["id"] for row in lab.all("runs/?limit=2")}) == 7
    assert [row["benchmark"] for row in lab.all("series/?limit=3")] == [f"b{n}" for n in range(7)]


def test_search_needs_every_word_and_takes_them_as_text(lab):
    copy = {"unit": "us", "value": 1, "params": {"from": "host"}}
    lab.store([run(1, {"Copy": copy, "100%": 1}), run(1, {"Copy": copy}, machine="lab-2", model="H200")])
    assert [row["machine"] for row in lab.all("series/?q=copy+HOST+h200")] == ["lab-2"]
    assert [row["benchmark"] for row in lab.all("series/?q=%25")] == ["100%"]
