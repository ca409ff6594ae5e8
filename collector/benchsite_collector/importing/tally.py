"""What an import found, for its closing table."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from benchsite.formats.assembly.documents import UNDATED
from benchsite.formats.assembly.overrides import UNKNOWN
from benchsite.runs import RunDocument
from benchsite_collector.terminal import Terminal, counted

_MOST_LINES = 40
# With this many machines, none of which came twice, the names are those of passing CI runners.
_MANY_MACHINES = 5


@dataclass
class _TestbedTotals:
    first: datetime
    last: datetime
    runs: int = 0


@dataclass
class Tally:
    runs: int = 0
    new: int = 0
    undated: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    lines: dict[tuple[str, ...], _TestbedTotals] = field(default_factory=dict)

    def add(self, run: RunDocument, is_new: bool) -> None:
        self.runs += 1
        self.new += is_new
        self.undated += UNDATED in run.telemetry
        self.statuses.update(result.status for result in run.results)
        purpose = "pull request" if run.pull_request else run.purpose
        key = run.machine.name, run.device.id, run.driver.name, run.variant, purpose
        line = self.lines.setdefault(key, _TestbedTotals(run.started_at, run.started_at))
        line.first, line.last = min(line.first, run.started_at), max(line.last, run.started_at)
        line.runs += 1

    @property
    def contents(self) -> str:
        others = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items() if status != "ok")
        results = counted(self.statuses.total(), "result") + (f" ({others})" if others else "")
        return f"{counted(self.runs, 'run')} with {results}"

    def show(self, terminal: Terminal) -> None:
        busiest = sorted(self.lines.items(), key=lambda pair: (-pair[1].runs, pair[0]))
        terminal.table(
            ["Machine", "Device", "Driver", "Variant", "Purpose", "Runs", "From", "To"],
            [
                [*key, str(line.runs), f"{line.first:%Y-%m-%d}", f"{line.last:%Y-%m-%d}"]
                for key, line in busiest[:_MOST_LINES]
            ],
        )
        if len(busiest) > _MOST_LINES:
            terminal.note(f"And {len(busiest) - _MOST_LINES} more.")
        machines = {key[0] for key in self.lines}
        if UNKNOWN in machines:
            terminal.note("Runs that name no machine are filed under `unknown`. --machine gives them one.")
        if len(machines) == self.runs >= _MANY_MACHINES:
            terminal.note("Each run names another machine. If they are like CI runners, give one --machine.")
        if self.undated:
            terminal.note(
                f"The time of {counted(self.undated, 'run')} is only that of the file. --time sets it."
            )
