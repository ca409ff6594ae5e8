"""Finding a table's header among other text, and splitting its rows into named cells."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from benchsite.formats.reading import FormatError, Reading, quoted

PARAM = "param "
_SEPARATORS = ",;\t|"
_REQUIRED = ("name", "value", "unit")
_SYNONYMS = {
    "name": ["benchmark", "benchmark name", "test", "test name"],
    "value": ["result", "median"],
    "unit": ["units"],
    "commit": ["commit hash", "commit id", "revision", "sha", "git hash"],
    "time": ["timestamp", "datetime", "date time", "started at"],
    "machine": ["host", "hostname"],
    "device": ["gpu"],
    "params": ["parameters"],
    **{name: [] for name in ("date", "driver", "driver version", "variant", "branch", "metric", "better")},
    **{name: [] for name in ("status", "message", "version", "min", "max", "mean", "stddev")},
}
_PARAM_COLUMN = re.compile(r"param[:. _] *(.+)", re.IGNORECASE)
_MAY_BE_HEADER = re.compile(r"\b(?:units?|value)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass
class Table:
    line: int
    separator: str
    titles: list[str]
    columns: list[str]
    rows: list[Row] = field(default_factory=list)


def tables(lines: list[str], reading: Reading, among_others: bool) -> Iterator[Table]:
    """Among other tools' output a table ends at the first line that does not fit. Alone, it takes all."""
    headers = [table for number, line in enumerate(lines, 1) if (table := _header(line, number, reading))]
    for table, end in zip(headers, [*(later.line - 1 for later in headers[1:]), len(lines)], strict=False):
        _fill(table, lines[table.line : end], reading, among_others)
        if ignored := [t for t, column in zip(table.titles, table.columns, strict=True) if t and not column]:
            reading.warn(
                f"the columns {quoted(', '.join(ignored))} are ignored. Title one `param NAME` to keep it",
                table.line,
            )
        yield table


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _header(line: str, number: int, reading: Reading) -> Table | None:
    if len(line) > csv.field_size_limit() or not _MAY_BE_HEADER.search(line):
        return None
    for separator in _SEPARATORS:
        cells = next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))
        titles = list(map(_tidy, cells))
        columns = _columns(titles)
        missing = [column for column in _REQUIRED if column not in columns]
        if not missing:
            return Table(number, separator, titles, columns)
        if len(missing) == 1 and {"name", "value"}.intersection(map(str.lower, titles)):
            reading.missed(f"this table has no `{missing[0]}` column", number)
    return None


def _columns(titles: list[str]) -> list[str]:
    """What each title stands for. Of two that could stand for one thing, the exact name wins."""
    spelt = [re.sub(r"[\s_-]+", " ", title).lower() for title in titles]
    columns = [PARAM + found[1] if (found := _PARAM_COLUMN.fullmatch(title)) else "" for title in titles]
    for column, synonyms in _SYNONYMS.items():
        if title := next((title for title in (column, *synonyms) if title in spelt), None):
            columns = [column if own == title else other for own, other in zip(spelt, columns, strict=True)]
    return columns


def _fill(table: Table, lines: list[str], reading: Reading, among_others: bool) -> None:
    named = [column for column in table.columns if column]
    if twice := next((column for column in named if named.count(column) > 1), None):
        raise FormatError(f"two columns are titled {quoted(twice)}", table.line)
    needed = max(map(table.columns.index, _REQUIRED)) + 1
    for number, cells in _split(table, lines):
        if not any(cell.strip("-: ") for cell in cells):
            continue
        spilt = any(islice(cells, len(table.columns), None))
        if among_others and (spilt or len(cells) < needed):
            return
        if spilt:
            raise FormatError(
                f"this row has {len(cells)} cells under {len(table.columns)} titles: "
                f"put quotes around text or numbers that hold {table.separator!r}",
                number,
            )
        row = Row(number, dict(zip(table.columns, cells, strict=False)))
        if len(cells) < needed and not row["value"][-1:].isdigit():
            reading.warn(f"{quoted(table.separator.join(cells))} is no whole row, and is ignored", number)
        else:
            table.rows.append(row)


def _split(table: Table, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=table.separator, skipinitialspace=True)
    start = table.line + 1
    try:
        for cells in reader:
            if reader.line_num == len(lines) and cells and cells[-1].endswith("\n"):
                raise FormatError("a quote is opened here and never closed", start)
            yield start, list(map(_tidy, cells))
            start = table.line + reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"this row cannot be split: {error}", start) from None
