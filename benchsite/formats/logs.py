"""A program's output as a terminal would show it, without what a CI system added."""

import re
from collections.abc import Iterator

# No tool prints a result on a longer line, and patterns stay quick on lines this short.
_LONGEST_LINE = 4_000
_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
_PREFIX = re.compile(
    rf"^(?:[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t(?={_STAMP} ))?"  # `gh run view --log`: job and step
    rf"(?:\ufeff?{_STAMP}(?: \d\d[OE][ +]| |$)"  # GitHub, Azure and GitLab
    rf"|\[(?:{_STAMP}|\d\d:\d\d:\d\d)\] ?|\d\d:\d\d:\d\d  ?"  # Jenkins and TeamCity
    r"|#\d+ \d+\.\d+ )?",  # docker build
    re.MULTILINE,
)
_CTEST_TEST = re.compile(r"^\d+: Test command: ", re.MULTILINE)
_CTEST_PREFIX = re.compile(r"^\d+: ", re.MULTILINE)
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b[_\]][^\x07\n]{0,200}\x07|[\x00\x08]")
_LINE_END = re.compile(r"\r+\n")


class Log:
    """Iterates over line numbers and lines. A line has no trailing space and no overwritten progress."""

    def __init__(self, text: str) -> None:
        text = _LINE_END.sub("\n", text) if "\n" in text else text.replace("\r", "\n")
        self._prefixed = _ESCAPE.sub("", text)
        text = _PREFIX.sub("", self._prefixed)
        self.text = _CTEST_PREFIX.sub("", text) if _CTEST_TEST.search(text) else text
        self.lines = [_as_shown(line) for line in self.text.split("\n")]

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, 1)

    def prefixed_lines(self) -> list[str]:
        """With whatever looked like a CI system's prefix left in place."""
        return self._prefixed.split("\n")


def _as_shown(line: str) -> str:
    shown = line.rstrip().rpartition("\r")[2]
    return shown if len(shown) <= _LONGEST_LINE else ""
