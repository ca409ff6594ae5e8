"""A large file takes memory in proportion to its results, or is refused early."""

import tracemalloc

import pytest

from benchsite.formats import FormatError, Hints, Overrides, convert
from benchsite_collector.importing.sources import convert_file
from tests.support.suite_outputs import BABELSTREAM, CLPEAK, COMPUTE_BENCHMARKS

TABLE = "name,value,unit\nblur,2.5,ms\n"


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr("benchsite.formats.parsing.context.MOST_RESULTS", 20)
    monkeypatch.setattr("benchsite.formats.parsing.logs._BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr("benchsite.formats.parsing.embedded_json._MOST_DECODED_BYTES", 100_000)
    monkeypatch.setattr("benchsite.formats.parsing.embedded_json._WINDOWS", (100, 1000))
    tracemalloc.start()
    yield
    tracemalloc.stop()


def refusal_and_growth(text):
    """The message, and the peak of memory as a multiple of the file's size."""
    data = text.encode()
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    with pytest.raises(FormatError) as refusal:
        convert(data)
    return str(refusal.value), (tracemalloc.get_traced_memory()[1] - before) / len(data)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" + "{}," * 100_000 + "{}]", "line 1: this JSON holds too many values"),
        ('make\n{"a": [' + "[]," * 100_000 + "0]}", "line 2: this JSON holds too many values"),
        (TABLE + "blur,2.5,ms\n" * 30_000, "line 22: it holds more than 20 results"),
        (TABLE + "," * 2**21, "line 3: this row cannot be split: it is longer"),
        ("\n" * 300_000, "line 1: the file is empty"),
        ("ab\r\n" * 100_000, "line 1: no known tool's results"),
    ],
    ids=["objects", "lists in a log", "rows", "cells", "newlines", "short lines"],
)
def test_a_file_of_many_small_things_is_refused_within_a_few_times_its_size(text, message):
    refusal, growth = refusal_and_growth(text)
    assert refusal.startswith(message)
    assert growth < 5


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(
    "output", [BABELSTREAM, CLPEAK, COMPUTE_BENCHMARKS], ids=["Babel", "clpeak", "Intel"]
)
def test_a_suites_log_with_too_many_results_is_refused(output):
    with pytest.raises(FormatError, match="more than 20 results"):
        convert((output * 11).encode())


@pytest.mark.usefixtures("small_limits")
def test_a_small_document_is_read_from_a_log_that_is_full_of_brackets():
    listed = '[{"name": "%s", "value": 2, "unit": "ms"}]\n' % ("long" * 50)
    (run,) = convert((listed + "step {1}: a, b\n" * 1000 + TABLE).encode()).runs
    assert [result.number for result in run.results] == [2, 2.5]


@pytest.mark.usefixtures("small_limits")
def test_lines_keep_their_numbers_in_a_long_log():
    with pytest.raises(FormatError, match="line 3002: 'fast' is not a number"):
        convert(("noise\r\n" * 3000 + TABLE.replace("2.5", "fast")).encode())


def test_a_file_of_too_many_lines_is_refused():
    with pytest.raises(FormatError, match="more than 5,000,000 lines"):
        convert(TABLE.encode() + b"\n" * 5_000_000)


def test_running_out_of_memory_is_a_refusal():
    class Exhausting:
        def open(self, _mode):
            raise MemoryError

    with pytest.raises(FormatError, match="not enough memory"):
        convert_file(Exhausting(), Overrides(), Hints())
