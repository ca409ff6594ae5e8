"""What a person sees. Tables go to standard output, everything else to standard error."""

import io
import itertools
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich import box
from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from benchsite.runs import Result, RunDocument
from benchsite_collector.labels import case_label, params_label

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_STATUS_STYLES = {"failed": "bold red", "skipped": "dim"}
# A log has no width to fit, and a row on one line can be searched for.
_LOG_WIDTH = 200
_LOG_PROGRESS_SECONDS = 10


def printable(text: str) -> str:
    """The text without control characters, since names and logs must not steer the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        self._out = Console()
        self._err = Console(stderr=True, quiet=quiet)
        if not self._out.is_terminal:
            self._out.width = _LOG_WIDTH

    def note(self, message: str) -> None:
        self._err.print(_plain(message), soft_wrap=True)

    def warn(self, message: str) -> None:
        self._err.print(_plain(f"Warning: {message}", "yellow"), soft_wrap=True)

    def error(self, message: str) -> None:
        self._err.print(_plain(f"Error: {message}", "red"), soft_wrap=True)

    @contextmanager
    def progress(self, title: str, total: int, noun: str) -> Iterator[Callable[[str], None]]:
        """Gives a function to call with the name of each item as it starts."""
        self.note(f"{title}: {counted(total, noun)}")
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        # Drawing takes a core from the benchmark, so it is done between cases only.
        with Progress(
            *columns, console=self._err, auto_refresh=False, transient=True, disable=not self._err.is_terminal
        ) as bar:
            task, done = bar.add_task("", total=total), itertools.count()
            reported_at = time.monotonic()

            def starting(name: str) -> None:
                nonlocal reported_at
                completed = min(next(done), total)
                bar.update(task, completed=completed, description=printable(name), refresh=True)
                if bar.disable and time.monotonic() - reported_at > _LOG_PROGRESS_SECONDS:
                    reported_at = time.monotonic()
                    self.note(f"{completed:,} of {counted(total, noun)} done")

            yield starting

    @contextmanager
    def live(self) -> Iterator[Live | None]:
        """A part of the screen to redraw, or None in a log."""
        with (
            Live(console=self._err, auto_refresh=False, transient=True)
            if self._err.is_terminal
            else nullcontext() as live
        ):
            yield live

    def say(self, message: str) -> None:
        self._out.print(_plain(message), soft_wrap=True)

    def table(self, titles: list[str], rows: list[list[str]]) -> None:
        table = Table(
            *(Column(title, overflow="fold") for title in titles), box=box.SIMPLE_HEAD, pad_edge=False
        )
        for row in rows:
            table.add_row(*map(_plain, row))
        self._out.print(table)

    def show(self, run: RunDocument) -> None:
        title = (
            f"{run.device.model} ({run.device.id})"
            if run.device.model not in ("", run.device.id)
            else run.device.id
        )
        title += f", {run.driver.name} {run.driver.version}".removesuffix(" unknown")
        title += f", variant {run.variant}" if run.variant else ""
        title += f", commit {run.commit.hash[:12]}" if run.commit else ""
        table = Table(
            Column("Benchmark", overflow="fold"),
            Column("Parameters", overflow="fold"),
            Column("Metric", no_wrap=True),
            Column("Median", justify="right", no_wrap=True),
            Column(""),
            box=box.SIMPLE_HEAD,
            pad_edge=False,
        )
        for result in run.results:
            names = result.benchmark, params_label(result), result.metric
            figure = _plain(_figure(result), _STATUS_STYLES.get(result.status, ""))
            table.add_row(*map(_plain, names), figure, _plain(", ".join(result.flags), "dim"))
        self._out.print(_plain(title, "bold"), soft_wrap=True)
        self._out.print(table)
        reasons = {f"{case_label(r)} {r.status}: {r.message}": r.status for r in run.results if r.message}
        for reason, status in reasons.items():
            self._out.print(_plain(reason, _STATUS_STYLES.get(status, "")), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _figure(result: Result) -> str:
    if result.number is None:
        return result.status
    return f"{result.number:{',.0f' if result.number >= 1000 else '.4g'}} {result.unit}"
