"""Reading a text as a user's file, and mangling one as fate would."""

import copy
import json
import re
from contextlib import suppress
from textwrap import dedent

from hypothesis import given, settings
from hypothesis import strategies as st

from benchsite.formats import FormatError, convert
from benchsite.runs import decode_run, encode

ODD_TEXT = [
    "",
    "0",
    "-1",
    "inf",
    "nan",
    "1e999",
    "9" * 400,
    "\n",
    ",",
    '"',
    "(",
    "]",
    "\0",
    "é",
    " " * 300,
    "<",
    "=",
]
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1e308,
    10**400,
    float("nan"),
    "",
    "x",
    "\0",
    "\ud800",
    [],
    [[]],
    [0],
    {},
    {"": 0},
]


def conversion_of(content, **options):
    """`content` is text, which is dedented, or anything else, which is written as JSON."""
    text = dedent(content) if isinstance(content, str) else json.dumps(content, indent=2)
    return convert(text.encode(), **options)


def runs_of(content, **options):
    return conversion_of(content, **options).runs


def results_of(content, **options):
    return [result for run in runs_of(content, **options) for result in run.results]


def gives_results_or_a_clear_error(data):
    with suppress(FormatError):
        runs = convert(data).runs
        assert runs
        for run in runs:
            assert decode_run(encode(run)) == run
            assert all(result.direction or result.status != "ok" for result in run.results)


def survives_mangling(sample):
    """Seeded edits of a text, or of the values in a JSON document, never cause any other exception."""
    assert runs_of(sample)
    mangled = _mangled_text(dedent(sample)) if isinstance(sample, str) else _mangled_json(sample)
    check = settings(max_examples=120, derandomize=True, deadline=None, database=None)(
        given(mangled)(lambda text: gives_results_or_a_clear_error(text.encode(errors="replace")))
    )
    check()


@st.composite
def _mangled_text(draw, text):
    pieces = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(pieces)))
        span = draw(st.sampled_from([0, 1, 1, 1, 5, 40, 10_000]))
        pieces[at : at + span] = [draw(st.sampled_from(ODD_TEXT) | st.text(max_size=4))]
    return "".join(pieces)


@st.composite
def _mangled_json(draw, document):
    document = copy.deepcopy(document)
    places = list(_places(document))
    for _ in range(draw(st.integers(1, 3))):
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        if isinstance(holder, dict) and draw(st.integers(0, 4)) == 0:
            holder.pop(key, None)
        else:
            holder[key] = ODD_VALUES[draw(st.integers(0, len(ODD_VALUES) - 1))]
    return json.dumps(document)


def _places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])
