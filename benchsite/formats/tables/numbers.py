"""Numbers in either convention. One that could be 1.234 or 1234 is never guessed at."""

import re
import unicodedata
from collections.abc import Sequence

from benchsite.formats.reading import FormatError, quoted

_CONVENTIONS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[ '\u2019{group}]\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)

Cell = tuple[int, str]


def _readings(text: str) -> dict[str, float]:
    """The number under each decimal mark that gives one."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("∞", "inf")
    if _NOT_FINITE.fullmatch(text):
        return dict.fromkeys(_CONVENTIONS, float(text))
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _CONVENTIONS.items()
        if pattern.fullmatch(text)
    }


def numbers(cells: Sequence[Cell], separator: str, hinted_mark: str | None) -> dict[str, float]:
    """The number in each text that is one. The cells settle the convention for each other."""
    read = [(line, text, readings) for line, text in cells if (readings := _readings(text))]
    proven = {next(iter(readings)) for *_, readings in read if len(readings) == 1}
    settled = next(iter(proven)) if len(proven) == 1 else hinted_mark
    found = {}
    for line, text, readings in read:
        if len(readings) == 1 or not re.search("[.,]", text):
            found[text] = next(iter(readings.values()))
        elif mark := settled or _usual(text, separator, proven):
            found[text] = readings[mark]
        else:
            raise FormatError(
                f"{quoted(text)} could be {readings['.']:g} or {readings[',']:g}: give --decimal-mark", line
            )
    return found


def _usual(text: str, separator: str, proven: set[str]) -> str | None:
    """A spreadsheet separates with semicolons where the comma is its decimal mark."""
    mark = "," if separator == ";" else "."
    return mark if mark in text and not proven else None
