"""JSON as tools write it: alone, encoded twice, assigned in a script, or in the midst of a log."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchsite.formats.logs import Log
from benchsite.formats.reading import Reading

_ASSIGNMENT = r"(?:(?:var|let|const) )?(?:window\.BENCHMARK_DATA|benchmarkRuns)\s*=\s*"
_OPENING = r'(?=\{\s*["}]|\[\s*[{\]]|"\{)'
_START = re.compile(rf"^[ \t]*(?:{_ASSIGNMENT})?{_OPENING}", re.MULTILINE)
# Google Benchmark wrote these before 2019. They end a line or a member, which text in a string does not.
_BARE_NUMBER = re.compile(r'(": ?)(?:-?nan(?:\(ind\))?|(-?)inf)(?=\s*(?:,\s*"|\}))')
# Each fault has its line counted from the top, which a log of broken fragments would make quadratic.
_MOST_FAULTS = 100
# A huge integer becomes a float, or infinity, where later it would overflow.
_DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 20 else float(digits))


@dataclass(frozen=True)
class Piece:
    data: object
    line: int


def whole(text: str) -> Piece | None:
    """The one document that the text is, if it is."""
    start = _START.search(text, 0, 10_000)
    if not start or text[: start.start()].strip():
        return None
    text = _with_standard_numbers(text)
    try:
        data, end = _decode(text, start.end())
    except (ValueError, RecursionError):
        return None
    return None if text[end:].strip("; \t\r\n") else Piece(data, text.count("\n", 0, start.end()) + 1)


def pieces(log: Log, reading: Reading) -> Iterator[Piece]:
    """Each document that begins a line."""
    text = _with_standard_numbers(log.text)
    line, counted_to, position, faults = 1, 0, 0, 0
    while faults < _MOST_FAULTS and (start := _START.search(text, position)):
        line, counted_to = line + text.count("\n", counted_to, start.end()), start.end()
        try:
            data, position = _decode(text, start.end())
        except json.JSONDecodeError as error:
            faults += 1
            cut_short = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
            fault = error.msg.removesuffix(" at")
            cause = "is cut short" if cut_short else f"is broken at column {error.colno}: {fault}"
            reading.missed(f"the JSON that begins on line {line} {cause}", error.lineno)
            # Indented objects after the fault are the rest of that document, not documents of their own.
            position = _next_unindented(text, max(error.pos, start.end() + 1))
        except RecursionError:
            reading.missed("the JSON is nested too deeply", line)
            return
        else:
            yield Piece(data, line)


def _next_unindented(text: str, position: int) -> int:
    found = re.compile(r"^\S", re.MULTILINE).search(text, position)
    return found.start() if found else len(text)


def _with_standard_numbers(text: str) -> str:
    return _BARE_NUMBER.sub(lambda m: m[1] + ("NaN" if m[2] is None else f"{m[2]}Infinity"), text)


def _decode(text: str, start: int) -> tuple[object, int]:
    data, end = _DECODER.raw_decode(text, start)
    if isinstance(data, str):
        try:
            data = _DECODER.decode(data)
        except json.JSONDecodeError as error:
            raise json.JSONDecodeError(f"within the string, {error}", text, start) from None
    return data, end
