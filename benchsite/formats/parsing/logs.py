"""A program's output as a terminal would show it, without what a CI system added."""

import re
from collections.abc import Iterator

from benchsite.formats.parsing.context import FormatError

MOST_LINES = 5_000_000
# No tool prints a result on a longer line, and patterns stay quick on lines this short.
_LONGEST_LINE = 4_000
# A line takes far more memory as an object than as text, so only this much is ever split at once.
_BLOCK_CHARACTERS = 2**20
_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
_PREFIX = re.compile(
    rf"^(?:[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t(?={_STAMP} ))?"  # `gh run view --log`: job and step
    rf"(?:\ufeff?{_STAMP}(?: \d\d[OE][ +]| |$)"  # GitHub, Azure and GitLab
    rf"|\[(?:{_STAMP}|\d\d:\d\d:\d\d)\] ?|\d\d:\d\d:\d\d  ?"  # Jenkins and TeamCity
    r"|#\d+ \d+\.\d+ )",  # docker build
    re.MULTILINE,
)
_CTEST_TEST = re.compile(r"^\d+: Test command: ", re.MULTILINE)
_CTEST_PREFIX = re.compile(r"^\d+: ", re.MULTILINE)
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b[_\]][^\x07\n]{0,200}\x07|\x08")
_LINE_END = re.compile(r"(?<!\r)\r+\n")


class Log:
    """Iterates over line numbers and lines. A line has no trailing space and no overwritten progress."""

    def __init__(self, text: str) -> None:
        self._raw = text if "\n" in text else text.replace("\r", "\n")
        self.line_count = self._raw.count("\n") + 1
        if self.line_count > MOST_LINES:
            raise FormatError(f"it has more than {MOST_LINES:,} lines: split it")
        blocks = [_PREFIX.sub("", block) for block in self._prefixed_blocks()]
        if any(map(_CTEST_TEST.search, blocks)):
            blocks = [_CTEST_PREFIX.sub("", block) for block in blocks]
        is_unchanged = sum(map(len, blocks)) == len(self._raw)
        self.text = self._raw if is_unchanged else "".join(blocks)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return enumerate(map(_as_shown, self.lines()), 1)

    def lines(self) -> Iterator[str]:
        """Every line, however long, with its trailing space."""
        return _lines(_blocks(self.text))

    def prefixed_lines(self) -> Iterator[str]:
        """Like `lines`, with whatever looked like a CI system's prefix left in place."""
        return _lines(self._prefixed_blocks())

    def _prefixed_blocks(self) -> Iterator[str]:
        return (_ESCAPE.sub("", _LINE_END.sub("\n", block)) for block in _blocks(self._raw))


def _blocks(text: str) -> Iterator[str]:
    """The text in pieces of whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _lines(blocks: Iterator[str]) -> Iterator[str]:
    last = ""
    for block in blocks:
        *whole, last = block.split("\n")
        yield from whole
    yield last


def _as_shown(line: str) -> str:
    shown = line.rstrip().rpartition("\r")[2]
    return shown if len(shown) <= _LONGEST_LINE else ""
