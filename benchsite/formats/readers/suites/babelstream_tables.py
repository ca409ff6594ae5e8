"""The rows of BabelStream's text and CSV, named alike wherever the two say enough."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from benchsite.formats.assembly.results import measured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, Hints, quoted
from benchsite.runs import Result
from benchsite.runs.document import Facts

NAME = "BabelStream"

_TEXT_HEADER = re.compile(r"\s*Function\s+([KMGT]i?)B(?:ytes)?/s(?:ec)?\s+Min \(sec\)")
_RATE_COLUMN = re.compile(r"(?:max_)?([kmgt]i?)b(?:ytes)?_per_sec")
_KERNEL = re.compile(r"\b(?:Copy|Mul|Add|Triad|Dot|Nstream)\b")
_TEXT_ROW = re.compile(rf"\s*{_KERNEL.pattern}(?:\s+(?:[-\d]|inf|nan)|$)")
_TRIAD_ONLY = re.compile(r"\s*Bandwidth \((Gi?B/s)\):(.*)")
# From 100,000,000 MB/s, which a broken timer gives, the bandwidth fills its column.
_TOUCHING = re.compile(r"(\d{8}\.\d{3})(?=\d+\.)")
_ARRAY_SIZE = re.compile(r"(\d{1,15}\.\d) ?([KMGT])(i?)B")
_RUNTIMES = ("min_runtime", "max_runtime", "avg_runtime")
_NOT_PARAMS = {
    "function",
    "num_times",
    "n_elements",
    "sizeof",
    "runtime",
    *_RUNTIMES,
    "run",
    "rep",
    "repeat",
    "",
}
_ELEMENT_BYTES = {"float": 4, "double": 8}


@dataclass(frozen=True)
class _TextTable:
    unit: str
    is_csv = False

    def has_row(self, line: str) -> bool:
        return bool(_TEXT_ROW.match(line) or _TRIAD_ONLY.match(line))

    def result_of(self, line: str, params: Facts, hints: Hints) -> Result:
        if triad := _TRIAD_ONLY.match(line):
            (rate,) = printed.row_of_numbers([triad[2].strip()], hints)
            return measured(NAME, triad[1], rate, params={"function": "Triad", **params}, metric="sustained")
        function, *texts = _TOUCHING.sub(r"\1 ", line).split()
        if len(texts) != 1 + len(_RUNTIMES):
            raise FormatError("it should have a bandwidth and three times")
        rate, *runtimes = printed.row_of_numbers(texts, hints)
        return measured(
            NAME, self.unit, rate, params={"function": function, **params}, summary=_rates(rate, runtimes)
        )


@dataclass(frozen=True)
class _CsvTable:
    unit: str
    rate_column: str
    columns: list[str]
    delimiter: str
    is_csv = True

    def has_row(self, line: str) -> bool:
        if self.delimiter not in line:
            return False
        row = dict(zip(self.columns, printed.cells(line, self.delimiter), strict=False))
        return bool(_KERNEL.fullmatch(row.get("function", ""))) or (
            len(row) == len(self.columns) and row["sizeof"] in ("4", "8")
        )

    def result_of(self, line: str, params: Facts, hints: Hints) -> Result:
        cells = printed.cells(line, self.delimiter)
        row = dict(zip(self.columns, cells, strict=False))
        numeric = [
            "n_elements",
            "sizeof",
            self.rate_column,
            *(name for name in _RUNTIMES if name in self.columns),
        ]
        if len(cells) > len(self.columns) or not all(name in row for name in numeric):
            raise FormatError(f"it has {len(cells)} cells, and the header has {len(self.columns)}")
        if not row.get("function"):
            raise FormatError("it names no function")
        elements, element_bytes, rate, *runtimes = printed.row_of_numbers(
            [row[name] for name in numeric], hints
        )
        precision = next((name for name, size in _ELEMENT_BYTES.items() if size == element_bytes), None)
        if not precision or not (0 < elements < 2**53 and elements.is_integer()):
            raise FormatError(
                f"{quoted(row['n_elements'])} elements of {quoted(row['sizeof'])} bytes are no array"
            )
        added_by_script = {
            name: printed.parameter(text)
            for name, text in row.items()
            if text and name not in _NOT_PARAMS and name != self.rate_column
        }
        array: Facts = {"precision": precision, "elements": int(elements)}
        return measured(
            NAME,
            self.unit,
            rate,
            params={"function": row["function"], **params, **array, **added_by_script},
            # --triad-only divides by the whole time, not the best.
            metric="" if self.rate_column.startswith("max_") else "sustained",
            summary=_rates(rate, runtimes),
        )


Table = _TextTable | _CsvTable


def headed_by(line: str) -> Table | None:
    if "Function" in line and (header := _TEXT_HEADER.match(line)):
        return _TextTable(f"{header[1]}B/s")
    if "_per_sec" not in line.lower():
        return None
    delimiter = max(printed.DELIMITERS, key=line.count)
    columns = printed.cells(line.lower(), delimiter)
    rate = next(filter(None, map(_RATE_COLUMN.fullmatch, columns)), None)
    if rate and {"function", "n_elements", "sizeof"} <= set(columns):
        return _CsvTable(f"{rate[1].capitalize()}B/s", rate[0], columns, delimiter)
    return None


def is_incomplete_header(line: str) -> bool:
    """Whether a line that `headed_by` does not take is a header all the same."""
    return "_runtime" in line and bool(_RATE_COLUMN.search(line.lower()))


def array_of(headings: Mapping[str, str]) -> Facts:
    """The precision and the number of elements, as far as the lines above a text table give them."""
    precision = headings.get("Precision", "")
    params: Facts = {"precision": precision} if precision else {}
    size = _ARRAY_SIZE.match(headings.get("Array size", ""))
    if stated := headings.get("Number of elements"):
        params["elements"] = printed.parameter(stated)
    elif size and precision in _ELEMENT_BYTES:
        # GPU-STREAM 1 wrote MB for MiB.
        is_binary = size[3] or headings.get("Version", "").startswith(("0.", "1."))
        per_unit = (1024 if is_binary else 1000) ** ("KMGT".index(size[2]) + 1) / _ELEMENT_BYTES[precision]
        params["elements"] = _elements_printed_as(size[1], per_unit)
    elif size:
        params["array_size"] = size[0]
    return params


def _elements_printed_as(size: str, elements_per_unit: float) -> int:
    """The array length that prints as this rounded size, preferring a power of two."""
    elements = round(float(size) * elements_per_unit)
    power_of_two = 1 << round(math.log2(max(elements, 1)))
    return power_of_two if elements and f"{power_of_two / elements_per_unit:.1f}" == size else elements


def _rates(best: float, runtimes: list[float]) -> dict[str, float]:
    """The bandwidths at the longest and the average time, unless the times are rounded to one digit."""
    if len(runtimes) != len(_RUNTIMES):
        return {}
    shortest, longest, average = runtimes
    if not 0 < shortest <= average <= longest or all(float(f"{time:.0e}") == time for time in runtimes):
        return {}
    return {
        "max": best,
        "mean": round(best * shortest / average, 3),
        "min": round(best * shortest / longest, 3),
    }
