"""Times as programs write them. A time without a zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from benchsite.formats.parsing.context import ReadContext, quoted

_OTHER_SPELLINGS = (
    "%Y/%m/%d %H:%M:%S",
    "%Y/%m/%d-%H:%M:%S",
    "%m/%d/%y %H:%M:%S",
    "%a %b %d %H:%M:%S %Y",
    "%Y-%m-%d %H:%M:%S %z",
)
_IN_A_NAME = re.compile(
    r"(?<![0-9A-Za-z])(20\d\d)(-?)(\d\d)\2(\d\d)"
    r"(?:[T_ -](\d\d)[-:_.]?(\d\d)(?:[-:_.]?(\d\d))?Z?)?(?![0-9A-Za-z])"
)


def in_utc(moment: datetime) -> datetime | None:
    """The moment in UTC, or None outside the years that a run document takes."""
    if not 1970 <= moment.year < 2199:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def moment_of(text: object) -> datetime | None:
    """The time that a value states, or None for anything else, such as the "None" that some tools write."""
    if not isinstance(text, str):
        return None
    with suppress(ValueError):
        return in_utc(datetime.fromisoformat(text.strip()))
    for spelling in _OTHER_SPELLINGS:
        with suppress(ValueError):
            return in_utc(datetime.strptime(text.strip(), spelling))  # noqa: DTZ007
    return None


def stated_moment(text: object, context: ReadContext) -> datetime | None:
    """As `moment_of`, with a warning if the value cannot be read, since it places a run in history."""
    moment = moment_of(text)
    if text and not moment:
        context.warn(f"the time {quoted(str(text))} is ignored: write it like 2026-03-09T01:30:00")
    return moment


def since_epoch(seconds: float) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return in_utc(datetime.fromtimestamp(seconds, UTC))
    return None


def moment_in_name(name: str) -> datetime | None:
    """The time in a file name such as `memory-20250319_032958.csv`."""
    for found in _IN_A_NAME.finditer(name):
        year, _, month, day, hour, minute, second = found.groups("00")
        if moment := moment_of(f"{year}-{month}-{day}T{hour}:{minute}:{second}"):
            return moment
    return None
