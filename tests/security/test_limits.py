"""Input past the limits, sent to a real web server that may take only so much memory."""

import gzip
import json
import resource
import socket
from pathlib import Path

from benchsite.api import bodies
from benchsite.runs import limits
from tests.support.documents import run
from tests.support.site import Site

# What each process may add to its size at rest.
ROOM = 300 * 2**20


def with_results(text):
    return json.dumps(run(1, {}, results="HERE")).encode().replace(b'"HERE"', text)


def repeated(item, size=limits.BODY_BYTES - 1000):
    return b"[" + (item + b",") * (size // (len(item) + 1)) + item + b"]"


def one_result(**fields):
    return json.dumps(run(1, {"launch": {"unit": "us", "value": 1} | fields})).encode()


CASES = {
    "larger than 32 MiB": lambda: b" " * (limits.BODY_BYTES + 1),
    "more than 300,000 lists and objects": lambda: with_results(
        repeated(b'{"benchmark":"a","status":"failed"}')
    ),
    "more than 2,000,000 values": lambda: with_results(b'[{"samples":' + repeated(b"0") + b"}]"),
    "more than 700,000 fields": lambda: json.dumps(
        run(1, {}, environment=dict.fromkeys(range(10**6), "ab"))
    ).encode(),
    "environment: Expected `object` of length <= 500": lambda: json.dumps(
        run(1, {}, environment=dict.fromkeys(range(699_000), "ab"))
    ).encode(),
    "nested more than 16 deep": lambda: with_results(b"[" * 100_000),
    "results: Expected `array` of length <= 50000": lambda: with_results(
        repeated(b'{"benchmark":"a","status":"failed"}', 10**7)
    ),
    "results[0].samples: Expected `array` of length <= 100000": lambda: one_result(samples=[1] * 1_900_000),
    "results[0].benchmark: Expected `str` of length <= 1000": lambda: one_result(benchmark="x" * 10**7),
    "results[0].log: Expected `str` of length <= 65536": lambda: one_result(log="x" * 10**5),
    "not valid JSON": lambda: with_results(
        repeated(b'{"benchmark":"a","status":"failed","samples":%s}' % repeated(b"1.5", 300_000), 7_000_000)
    )[:-1],
}


def test_each_limit_is_named_in_a_refusal_under_a_memory_cap_and_the_largest_run_fits(tmp_path):
    with Site(tmp_path, command="web") as site:
        api, pid = site.project(), site.process.pid
        api.event_hooks["response"].clear()
        api.get("runs/")
        for worker in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
            at_rest = int(Path(f"/proc/{worker}/statm").read_text().split()[5]) * resource.getpagesize()
            resource.prlimit(worker, resource.RLIMIT_DATA, (at_rest + ROOM,) * 2)

        def post(route, packed):
            return api.post(route, content=packed, headers={"Content-Encoding": "gzip"})

        for cause, body in CASES.items():
            reply = post("runs/", gzip.compress(body(), 1))
            assert (reply.status_code in (400, 413), cause in reply.text) == (True, True), reply.text[:300]
        assert post("runs/", gzip.compress(bytes(2**24)) * 1000).status_code == 413, "16 GiB, unpacked"
        assert "larger than 1 MiB" in post("notes/", gzip.compress(repeated(b"[]", 2**21))).text
        assert api.get("runs/?limit=1001").json()["field"] == "limit"
        assert api.get("runs/").json()["results"] == []

        with socket.create_connection(("127.0.0.1", site.port)) as stalled:
            headers = (
                f"Host: localhost\r\nAuthorization: {api.headers['Authorization']}\r\nContent-Length: {2**22}"
            )
            stalled.sendall(
                f"POST {api.base_url.path}runs/ HTTP/1.1\r\n{headers}\r\n\r\n".encode() + bytes(2**21)
            )
            padded = one_result() + b" " * 2**21
            assert {
                api.post("runs/", content=padded, headers={"Connection": "close"}).is_success
                for _ in range(6)
            } == {True}
            stalled.shutdown(socket.SHUT_WR)
            assert b" 408 " in stalled.recv(100)

        sampled = {
            "unit": "us",
            "samples": [1.25 + n for n in range(25)],
            "params": dict.fromkeys("abcdefghi", "64 KiB"),
        }
        largest = run(2, {f"kernel {n}": sampled for n in range(limits.RESULTS)})
        assert api.post("runs/", json=largest).json()["result_count"] == limits.RESULTS


def test_brackets_commas_and_quotes_in_text_count_for_nothing(lab):
    log = '\\"[[{,' * 10_000 + "\\"
    lab.ok("POST", "runs/", run(1, {f"b{n}": {"unit": "us", "value": 1, "log": log} for n in range(20)}))
    assert {one["log"] for one in lab.get("runs/lab-1-1/")["results"]} == {log}


def test_a_large_upload_waits_its_turn_and_holds_up_no_small_one(lab, monkeypatch):
    monkeypatch.setattr(bodies, "_TURN_SECONDS", 0.01)
    large = json.dumps(run(1, {"launch": 1})).encode() + b" " * 2**20
    with bodies._large_body:
        refused = lab.call("POST", "runs/", large)
        assert lab.call("POST", "runs/", run(2, {"launch": 1})).status_code == 201
    assert (refused.status_code, refused["Retry-After"]) == (503, "5")
    assert lab.call("POST", "runs/", large).status_code == 201


def test_no_form_takes_a_file_or_a_large_body(db, client):
    assert client.post("/login/", {"username": "x" * 2**20}).status_code == 400
    with Path(__file__).open("rb") as file:
        assert client.post("/login/", {"username": "kim", "file": file}).status_code == 400
