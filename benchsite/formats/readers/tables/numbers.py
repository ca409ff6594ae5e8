"""Numbers with a decimal point or a decimal comma. One that could be 1.234 or 1234 is never guessed at."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from benchsite.formats.parsing.context import FormatError, quoted

_CONVENTIONS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[ '\u2019{group}]\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER_MARK = {".": ",", ",": "."}

# A text with its line, which is 0 where the caller adds the line to an error.
Cell = tuple[int, str]


def readings(text: str) -> dict[str, float]:
    """The number under each decimal mark that gives one."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("∞", "inf")
    if _NOT_FINITE.fullmatch(text):
        return dict.fromkeys(_CONVENTIONS, float(text))
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _CONVENTIONS.items()
        if pattern.fullmatch(text)
    }


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers. `mark` is None where nothing shows the decimal mark."""

    mark: str | None
    groups_thousands: bool
    separator: str

    @classmethod
    def of(cls, cells: Iterable[Cell], separator: str, given_mark: str | None) -> "Notation":
        """The user's mark, else the one that the cells show. A cell that needs the other is refused."""
        mark, groups, source = given_mark, bool(given_mark), f"--decimal-mark is {given_mark!r}"
        for line, text in cells:
            if len(possible := readings(text)) != 1:
                continue
            (own,) = possible
            if not mark:
                mark, source = own, f"{quoted(text)} needs the {_MARK_NAMES[own]}"
                source += f" on line {line}" if line else ""
            if own != mark:
                raise FormatError(
                    f"{quoted(text)} needs the {_MARK_NAMES[own]} as its decimal mark, but {source}: "
                    "write all numbers alike",
                    line,
                )
            groups = groups or _OTHER_MARK[own] in text
        return cls(mark, groups, separator)

    def number(self, text: str) -> float | None:
        """The number that a cell holds, or None."""
        possible = readings(text)
        if len(possible) < len(_CONVENTIONS) or not re.search("[.,]", text):
            return next(iter(possible.values()), None)
        if mark := self._mark_in(text):
            return possible[mark]
        raise FormatError(
            f"{quoted(text)} could be {possible['.']:g} or {possible[',']:g}: give --decimal-mark"
        )

    def _mark_in(self, text: str) -> str | None:
        """The mark in a text like 1.234 or 1,234."""
        if self.mark and (self.mark in text or self.groups_thousands):
            return self.mark
        # Programs print three decimals after a point, so that is never thousands without a sign of it.
        # Semicolons are what spreadsheets use where the comma is the decimal mark.
        if self.separator != ";" and (self.mark == "." or (not self.mark and "." in text)):
            return "."
        return None
