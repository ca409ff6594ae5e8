import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchsite.runs import DocumentError, decode_run, digest, encode

LAUNCH = {"benchmark": "launch", "unit": "us", "value": 10}
MINIMAL = {
    "id": "nightly-1",
    "started_at": "2026-05-01T02:00:00",
    "machine": {"name": "lab-1"},
    "device": {"id": "gpu0"},
    "driver": {"name": "acme"},
    "results": [LAUNCH],
}


def read(**changes):
    return decode_run(json.dumps(MINIMAL | changes).encode())


def test_a_time_without_a_zone_is_utc():
    assert read().started_at == datetime(2026, 5, 1, 2, tzinfo=UTC)


def test_the_number_is_the_median_of_the_samples_and_a_failure_has_none():
    sampled = LAUNCH | {"samples": [1, 9, 2]}
    failed = LAUNCH | {"benchmark": "other", "status": "failed"}
    assert [result.number for result in read(results=[sampled, failed]).results] == [2, None]


def test_a_written_document_states_its_schema_and_reads_back_the_same():
    written = encode(read())
    assert json.loads(written)["schema"] == 1
    assert decode_run(written) == read()


def test_the_digest_ignores_spelling_but_not_content():
    respelled = read(started_at="2026-05-01T04:00:00+02:00", purpose="trend", schema=1)
    assert digest(respelled) == digest(read()) != digest(read(variant="other"))


def test_the_digest_of_a_stored_document_never_changes():
    assert digest(read()) == "c08dc2ae46e478adbd835b03ddad54a5619412963ca01cd2c4ce3fbfb0b7f007"


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"results": [LAUNCH | {"value": float("nan")}]}, "", "not valid JSON, at 'NaN}]}'"),
        ({"results": [LAUNCH | {"samples": [1, 1e200]}]}, "results[0].samples[1]", "finite"),
        ({"results": [LAUNCH | {"unit": "count"}]}, "results[0]", "set `better`"),
        ({"results": [{"benchmark": "launch", "unit": "us"}]}, "results[0]", "`samples` or `value`"),
        ({"results": [LAUNCH | {"benchmark": "a\0"}]}, "results[0].benchmark", "NUL"),
        (
            {"results": [LAUNCH | {"params": {"n": 8}}, LAUNCH | {"params": {"n": "8"}}]},
            "results[1]",
            "duplicate",
        ),
        ({"machine": {}}, "machine.name", "missing"),
        ({"pull-request": {"number": 1}}, "pull-request", "unknown"),
        ({"id": "a/b"}, "id", "1 to 128"),
        ({"id": "a\n"}, "id", "1 to 128"),
        ({"id": ".."}, "id", "dots"),
        ({"schema": 2}, "schema", "2"),
        ({"started_at": "0001-01-01T00:00:00+05:00"}, "", "started_at"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(changes, field, cause):
    with pytest.raises(DocumentError) as refusal:
        read(**changes)
    assert refusal.value.field == field
    assert cause in refusal.value.cause


@pytest.mark.parametrize(
    "data", [b"", b"{", b"\xff\xfe{", b"[" * 100_000, b'{"id": "\\ud800"}', b'{"id": "\xff"}']
)
def test_broken_json_is_a_document_error(data):
    with pytest.raises(DocumentError):
        decode_run(data)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from([*MINIMAL, "commit", "environment", "variant"]), JSON)
def test_any_value_in_any_field_is_refused_or_survives_a_round_trip(field, value):
    try:
        document = read(**{field: value})
    except DocumentError:
        return
    assert decode_run(encode(document)) == document
