"""Deciding from a comparison whether a CI job passes."""

from dataclasses import dataclass

from benchsite.contract import figures
from benchsite.contract.comparisons import ComparedRow, Comparison
from benchsite_collector.errors import Exit


@dataclass(frozen=True)
class Gate:
    """Both sizes are slowdowns, in percent more time for the same work."""

    fail_above: float | None = None
    require: float | None = None
    fail_on_missing: bool = False

    def fails(self, row: ComparedRow) -> bool:
        if row.regressed and row.verdict == "worse" and self.fail_above is not None:
            return figures.slowdown(row.percent, row.better) > self.fail_above
        return row.regressed or (self.fail_on_missing and row.lost)

    def doubts(self, row: ComparedRow) -> bool:
        """Whether the row may be as much slower as `require` forbids. One without a base cannot be slower."""
        if self.require is None or row.muted or row.base is None:
            return False
        return row.guessed or (row.verdict != "better" and row.slowdowns[1] >= self.require)

    def is_undecided(self, row: ComparedRow) -> bool:
        """Whether more measuring may still move the row across one of the limits."""
        least, most = row.slowdowns
        if row.regressed and self.fail_above is not None and least <= self.fail_above < most:
            return True
        return not self.fails(row) and self.doubts(row) and least < (self.require or 0)

    def exit_code(self, comparison: Comparison) -> Exit:
        if any(map(self.fails, comparison.results)):
            return Exit.REGRESSION
        if all(None in (row.base, row.head) for row in comparison.results):
            return Exit.CANNOT_MEASURE
        return Exit.NOT_RULED_OUT if any(map(self.doubts, comparison.results)) else Exit.OK

    def notes(self, comparison: Comparison) -> list[str]:
        """Sentences on what the limits have changed about the outcome."""
        notes = []
        if excused := sum(row.regressed and not self.fails(row) for row in comparison.results):
            notes.append(
                f"The gate ignores {figures.counted(excused, 'regression')} of up to {self.fail_above:g}%."
            )
        if self.exit_code(comparison) == Exit.NOT_RULED_OUT:
            count = figures.counted(sum(map(self.doubts, comparison.results)), "benchmark")
            notes.append(f"The gate fails, as a slowdown of {self.require:g}% is not ruled out in {count}.")
        return notes
