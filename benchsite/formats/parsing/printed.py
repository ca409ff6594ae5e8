"""Numbers, parameters and rows as C++ programs print them, and as spreadsheets save them again."""

import csv
import re
from collections.abc import Sequence

from benchsite.formats.parsing.context import FormatError, Hints, quoted
from benchsite.formats.readers.tables.numbers import Notation
from benchsite.runs.document import Scalar

# Microsoft's C library spells infinity `1.#INF`, which it rounds to `1.#J`, and NaN `nan(ind)`.
NUMBER = r"[-+]?(?:1\.#\w+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf|nan(?:\(ind\))?)"
DELIMITERS = (",", ";", "\t")

_NUMBER = re.compile(NUMBER)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_PLAIN_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]")


def number(text: str) -> float:
    """The value of a text that matches `NUMBER`."""
    return float("inf") if "#" in text else float(text.removesuffix("(ind)"))


def parameter(text: str) -> Scalar:
    """A param's value, as a number only if that is written the same again: the mask `0011` is not eleven."""
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _PLAIN_DECIMAL.fullmatch(text) else text


def cells(line: str, delimiter: str) -> list[str]:
    """A row's cells, without the empty ones that pad it to the width of its sheet."""
    found = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    while found and not found[-1]:
        found.pop()
    return found


def row_of_numbers(texts: Sequence[str], hints: Hints) -> list[float]:
    """The numbers of one row share a decimal mark, so one that shows it settles the others.

    A row that is wholly as the program printed it needs no hint, and takes none.
    """
    if all(map(_NUMBER.fullmatch, texts)):
        return [number(text) for text in texts]
    notation = Notation.of(((0, text) for text in texts), ",", hints.decimal_mark)
    numbers = [notation.number(text) for text in texts]
    if None in numbers:
        raise FormatError(f"{quoted(texts[numbers.index(None)])} is not a number")
    return [number for number in numbers if number is not None]


def unpadded(line: str) -> str:
    """A line of text above a table, without the quotes and the empty cells that a spreadsheet adds."""
    line = line.rstrip(",;\t ")
    if line.startswith('"') and len(own := cells(line, ",")) == 1:
        return own[0]
    return line
