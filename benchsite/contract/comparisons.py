"""Two sides compared, and every driver version against another."""

from typing import get_args

from msgspec import Struct

from benchsite.contract.alerts import Difference
from benchsite.contract.queries import Verdict
from benchsite.contract.results import Page

VERDICTS: tuple[str, ...] = get_args(Verdict)
"""Worst first."""


class ComparedRow(Struct):
    """`interval` is the 95% interval of `percent`. `where` names the testbed of the head.

    A row has `regressed` if it is worse, or fails and did not fail in the base, and is not `muted`.
    """

    benchmark: str
    params: dict[str, str]
    metric: str
    label: str
    unit: str
    better: str
    base: float | None
    head: float | None
    percent: float | None = None
    interval: tuple[float, float] | None = None
    verdict: str = "unsure"
    message: str = ""
    series: int = 0
    where: str = ""
    muted: bool = False
    regressed: bool = False

    @property
    def lost(self) -> bool:
        """The base has a number for it, and the head skips or lacks it."""
        return self.verdict == "missing" and self.base is not None and not self.muted

    @property
    def ruling(self) -> str:
        """The verdict, and why a bad one is no regression."""
        if self.regressed or self.verdict not in ("failed", "worse"):
            return self.verdict
        return f"{self.verdict}, muted" if self.muted else "failed before too"


class ComparedRuns(Struct):
    """The runs that stand for the two sides on one testbed."""

    where: str
    base: list[str]
    head: list[str]
    differences: list[Difference]
    verdicts: dict[str, int]


class Comparison(Page[ComparedRow]):
    """Rows come worst first. `verdicts` and `regressed` count all of them, on any page."""

    by: str
    base: str
    head: str
    differences: list[Difference]
    verdicts: dict[str, int]
    regressed: int
    pairs: list[ComparedRuns]
    page: str


class MatrixColumn(Struct):
    """`differences` lists what else changed, and so could account for the column.

    `regressed` counts as a comparison does. `lost` counts the benchmarks that only `against` has numbers for.
    """

    version: str
    against: str
    verdicts: dict[str, int]
    regressed: int
    lost: int
    differences: list[Difference]


class MatrixCell(Struct):
    value: float | None
    percent: float | None
    verdict: str
    regressed: bool


class MatrixRow(Struct):
    """A cell for each column, null where there is nothing to compare with."""

    series: int
    label: str
    unit: str
    better: str
    cells: list[MatrixCell | None]


class Matrix(Page[MatrixRow]):
    """Columns come oldest first, and rows by how they fare in the newest."""

    testbed: int
    versions: list[str]
    columns: list[MatrixColumn]
