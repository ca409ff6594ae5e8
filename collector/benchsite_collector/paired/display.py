"""Showing the intervals of the open rows as they narrow."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from benchsite.contract import figures
from benchsite.contract.comparisons import ComparedRow, verdict_counts
from benchsite_collector.terminal import Terminal, printable

# Each row with whether it is still open.
Standing = list[tuple[ComparedRow, bool]]
Show = Callable[[float, Callable[[], Standing]], None]

_HALF_WIDTH = 12
# The change in percent that reaches half way to the end of a bar.
_SCALE = 3
_STYLES = {"worse": "red", "failed": "red", "better": "green"}
_REDRAW_SECONDS, _LOG_SECONDS = 0.25, 10


@contextmanager
def narrowing(terminal: Terminal, budget: float) -> Iterator[Show]:
    """Gives a function to call after each block, with the seconds spent and a way to get the rows."""
    with terminal.live() as live:
        shown_at = -math.inf if live else time.monotonic()

        def show(seconds: float, standing: Callable[[], Standing]) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at < (_REDRAW_SECONDS if live else _LOG_SECONDS):
                return
            shown_at, rows = time.monotonic(), standing()
            done = verdict_counts(row for row, is_open in rows if not is_open)
            counts = figures.tally({"open": sum(is_open for _, is_open in rows)} | done)
            summary = f"{seconds:.0f} of {budget:.0f} s: {counts}"
            if live:
                live.update(Group(Text(summary), _table(rows, live.console.height - 4)), refresh=True)
            else:
                terminal.note(summary)

        yield show


def _table(rows: Standing, most: int) -> Table:
    """The rows that moved, then the open ones, then the rest."""
    table = Table(
        Column("Benchmark", no_wrap=True, ratio=1),
        Column("Pairs", justify="right"),
        Column("better │ worse".center(2 * _HALF_WIDTH + 2), no_wrap=True),
        Column("95% interval", no_wrap=True, justify="right"),
        Column("", min_width=6),
        box=None,
        pad_edge=False,
        expand=True,
    )
    for row, is_open in sorted(rows, key=lambda one: (one[0].verdict not in _STYLES, not one[1]))[:most]:
        cells = printable(row.label), str(len(row.paired)), _bar(row), figures.interval(row.interval)
        style = "" if is_open else _STYLES.get(row.verdict, "dim")
        table.add_row(*map(Text, cells), "" if is_open else row.verdict, style=style)
    return table


def _bar(row: ComparedRow) -> str:
    """The interval around a line for no change. Large changes are drawn closer together."""
    if row.percent is None:
        return ""
    low, high, middle = (
        round(_HALF_WIDTH * math.atan(change / _SCALE) * 2 / math.pi)
        for change in (*row.slowdowns, figures.slowdown(row.percent, row.better))
    )
    marks = dict.fromkeys(range(low, high + 1), "━") | {0: "┿" if low <= 0 <= high else "│", middle: "●"}
    return "".join(marks.get(at, " ") for at in range(-_HALF_WIDTH, _HALF_WIDTH + 1))
