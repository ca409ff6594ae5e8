"""Every benchmark of a testbed against its driver versions."""

from itertools import pairwise

from benchsite.contract import figures
from benchsite.contract.comparisons import VERDICTS, ComparedRow, Matrix, MatrixCell, MatrixColumn, MatrixRow
from benchsite.contract.queries import MatrixQuery
from benchsite.projects.models import Project
from benchsite.regressions import pairs as choose
from benchsite.regressions.comparison import compare_pairs, verdict_counts
from benchsite.reports.comparisons import differences
from benchsite.results.models import Testbed
from benchsite.runs import DocumentError

MOST_COLUMNS = 8
_MOVED = ("failed", "worse", "better")


def matrix(project: Project, asked: MatrixQuery) -> Matrix:
    """With all its rows."""
    testbed = project.testbeds.get(id=asked["testbed"])
    uses = _uses(testbed)
    if (baseline := asked.get("baseline")) and baseline not in uses:
        raise DocumentError("this testbed has not run that driver version", "baseline")
    steps = [(baseline, one) for one in uses if one != baseline] if baseline else list(pairwise(uses))
    steps = steps[-MOST_COLUMNS:]
    pairs = choose.loaded([choose.closest(uses[old], uses[new]) for old, new in steps])
    words = asked.get("q", "").lower().split()
    tables = [
        [row for row in table if all(word in row.label.lower() for word in words)]
        for table in compare_pairs(pairs)
    ]
    columns = [
        MatrixColumn(
            new,
            old,
            verdict_counts(table),
            sum(row.regressed for row in table),
            sum(row.lost for row in table),
            [one for one in differences([pair]) if one.fact != "driver version"],
        )
        for (old, new), pair, table in zip(steps, pairs, tables, strict=True)
    ]
    return Matrix(results=_rows(tables), next=None, testbed=testbed.id, versions=list(uses), columns=columns)


def _uses(testbed: Testbed) -> dict[str, list[choose.Use]]:
    """A testbed with one version is taken for one of several installs, which are the device's variants."""
    uses = choose.uses_by_version([testbed.id])
    if len(uses) > 1:
        return uses
    siblings = testbed.device.testbeds.filter(driver=testbed.driver).values_list("id", flat=True)
    return {
        version: uses.get(version) or [use for use in listed if use.testbed == listed[0].testbed]
        for version, listed in choose.uses_by_version(list(siblings)).items()
    }


def _rows(tables: list[list[ComparedRow]]) -> list[MatrixRow]:
    rows: dict[str, MatrixRow] = {}
    for column, table in reversed(list(enumerate(tables))):
        # What only the newer version measured says nothing about either.
        for one in (row for row in table if row.verdict != "missing" or row.base is not None):
            if one.label not in rows:
                rows[one.label] = MatrixRow(one.series, one.label, one.unit, one.better, [None] * len(tables))
            rows[one.label].cells[column] = MatrixCell(one.head, one.percent, one.verdict, one.regressed)
    return sorted(rows.values(), key=_most_telling_first)


def _most_telling_first(row: MatrixRow) -> tuple[object, ...]:
    """What moved in the newest version, regressions first; then what moved in the one before, and so on."""
    for age, cell in enumerate(reversed(row.cells)):
        if cell and cell.verdict in _MOVED:
            size = figures.magnitude(cell.percent)
            return age, not cell.regressed, VERDICTS.index(cell.verdict), -size, row.label
    return len(row.cells), row.label
