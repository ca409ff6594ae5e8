"""Dates as spreadsheets show them. One that could be 3 April or 4 March is never guessed at."""

import re
from collections.abc import Sequence
from datetime import datetime

from dateutil import parser

from benchsite.formats.parsing.context import FormatError, quoted
from benchsite.formats.parsing.times import in_utc, moment_of, since_epoch
from benchsite.formats.readers.tables.numbers import Cell

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d\d){1,2}(?!\d)")
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?")
_EPOCH_SECONDS = re.compile(r"\d{9,10}(?:\.\d+)?")
_EPOCH_MILLISECONDS = re.compile(r"\d{12,13}")
_SERIAL_OF_1970 = 25_569
_LONGEST = 80
# Whatever a text leaves out comes from the default, so a whole date reads the same under both.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001


def dates(cells: Sequence[Cell], hinted_order: str | None) -> dict[str, datetime]:
    """The time that each text stands for. The cells settle the order of day and month for each other."""
    lines = {text: line for line, text in reversed(cells)}
    pairs = {text: pair for text in lines if (pair := _DAY_AND_MONTH.match(text))}
    settled = _settled_order([(lines[text], pair) for text, pair in reversed(pairs.items())], hinted_order)
    found = {}
    for text, line in reversed(lines.items()):
        order = settled
        if (pair := pairs.get(text)) and not order:
            order = _own_order(pair, line)
        if not (moment := _moment(text, day_first=bool(pair) and order == "dmy", line=line)):
            raise FormatError(f"{quoted(text)} is not a date: write it like 2026-03-09 14:30", line)
        found[text] = moment
    return found


def _settled_order(pairs: list[tuple[int, re.Match[str]]], given_order: str | None) -> str | None:
    """The user's order, else the one that the dates show. A date that needs the other is refused."""
    order, source = given_order, f"--date-order is {given_order}"
    for line, pair in pairs:
        own = "dmy" if int(pair[1]) > 12 else "mdy" if int(pair[3]) > 12 else None
        if own and not order:
            order, source = own, f"{quoted(pair[0])} on line {line} does not"
        if own and own != order:
            first = "day" if own == "dmy" else "month"
            raise FormatError(f"{quoted(pair[0])} has the {first} first, but {source}", line)
    return order


def _own_order(pair: re.Match[str], line: int) -> str:
    # No locale writes the month first with points.
    if pair[2] == "." or int(pair[1]) == int(pair[3]):
        return "dmy"
    raise FormatError(f"{quoted(pair[0])} could have the day or the month first: give --date-order", line)


def _moment(text: str, day_first: bool, line: int) -> datetime | None:
    if _SERIAL.fullmatch(text):
        return since_epoch(round((float(text.replace(",", ".")) - _SERIAL_OF_1970) * 86_400))
    if _EPOCH_SECONDS.fullmatch(text):
        return since_epoch(float(text))
    if _EPOCH_MILLISECONDS.fullmatch(text):
        return since_epoch(int(text) / 1000)
    if text[4:5] == "-" and (exact := moment_of(text)):
        return exact

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise FormatError(f"the time zone in {quoted(text)} is ambiguous: write it like +01:00", line)
        return offset

    try:
        one, other = (
            parser.parse(text[:_LONGEST], dayfirst=day_first, default=d, tzinfos=zone) for d in _DEFAULTS
        )
        return in_utc(one) if one == other else None
    except FormatError:
        raise
    except (ValueError, ArithmeticError):
        return None
