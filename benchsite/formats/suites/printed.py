"""Numbers, parameters and rows as C++ programs print them, and as spreadsheets save them again."""

import csv
import re
from collections.abc import Sequence

from benchsite.formats.reading import FormatError, Hints, quoted
from benchsite.runs.document import Scalar

# Microsoft's C library spells infinity `1.#INF`, which it rounds to `1.#J`, and NaN `nan(ind)`.
NUMBER = r"[-+]?(?:1\.#\w+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf|nan(?:\(ind\))?)"
DELIMITERS = (",", ";", "\t")

_NUMBER = re.compile(NUMBER)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_PLAIN_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2}(?:[.,]\d{3}|(?:,\d{3}){2,}|(?:\.\d{3}){2,})")
_GROUPED = {
    mark: re.compile(rf"-?[1-9]\d{{0,2}}(?:[{group} '\u00a0\u202f]\d{{3}})+(?=[{mark}]|$)")
    for mark, group in (".,", ",.")
}


def number(text: str) -> float:
    """`text` matches `NUMBER`."""
    return float("inf") if "#" in text else float(text.removesuffix("(ind)"))


def parameter(text: str) -> Scalar:
    """A number only if it would be written the same again: the mask `0011` is not eleven."""
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _PLAIN_DECIMAL.fullmatch(text) else text


def cells(line: str, delimiter: str) -> list[str]:
    """Without the empty cells that pad a row to the width of its sheet."""
    found = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    while found and not found[-1]:
        found.pop()
    return found


def row_of_numbers(texts: Sequence[str], hints: Hints) -> list[float]:
    """The numbers of one row share a decimal mark, so one that shows it settles the others."""
    if all(map(_NUMBER.fullmatch, texts)):
        return [number(text) for text in texts]
    mark = _decimal_mark(texts, hints)
    return [_localised_number(text, mark) for text in texts]


def _decimal_mark(texts: Sequence[str], hints: Hints) -> str:
    for text in texts:
        marks = re.findall(r"[.,]", text)
        if marks and not _THOUSANDS_OR_DECIMALS.fullmatch(text):
            return str(marks[-1])
    doubtful = next((text for text in texts if text.count(",") == 1), None)
    if doubtful and not hints.decimal_mark:
        raise FormatError(
            f"the comma in {quoted(doubtful)} may mark decimals or thousands: give --decimal-mark"
        )
    return hints.decimal_mark or "."


def _localised_number(text: str, mark: str) -> float:
    plain = text
    if grouped := _GROUPED[mark].match(text):
        plain = re.sub(r"[^-\d]", "", grouped[0]) + text[grouped.end() :]
    if (mark == "," and "." in plain) or not _NUMBER.fullmatch(plain := plain.replace(mark, ".")):
        raise FormatError(f"{quoted(text)} is not a number")
    return number(plain)
