"""Running an external command once, and collecting what it wrote."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from benchsite.formats import MOST_BYTES
from benchsite_collector import files, processes
from benchsite_collector.config import External

_POLL_SECONDS = 0.5
# The status with which timeout(1) says that it stopped its command.
_TIMED_OUT = 124


@dataclass(frozen=True)
class Execution:
    output: bytes = b""
    """Its standard output, then what it added to its log file."""
    errors: str = ""
    tail: str = ""
    fault: str = ""
    """How it ended, unless that was with status 0."""
    cut_short: bool = False
    """Whether it crashed or was stopped, as opposed to choosing its own exit."""


class _Snapshot(NamedTuple):
    content: bytes = b""
    modified: int = 0


def execute(external: External, directory: Path, environ: Mapping[str, str]) -> Execution:
    log = directory / external.log if external.log else None
    before = _snapshot(log)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            with processes.supervised(external.command, directory, environ, stdout, stderr) as process:
                fault = _wait(process, external.time_limit, stdout, stderr)
                cut_short = _was_cut_short(process.returncode)
        except OSError as error:
            return Execution(fault=f"could not be started in {directory}: {error.strerror}")
        files.require_room()
        if log:
            files.require_room(log.parent)
        logged = _added(before, _snapshot(log))
        if log and not logged and not fault:
            fault = f"wrote nothing to {external.log}"
        stdout.seek(0)
        outputs = stdout.read(MOST_BYTES), logged
        tails = (
            processes.tail(stdout),
            logged[-processes.TAIL_BYTES :].decode(errors="replace").strip(),
            processes.tail(stderr),
        )
        return Execution(
            output=b"\n".join(filter(None, map(_whole_lines, outputs) if cut_short else outputs)),
            errors=os.pread(stderr.fileno(), MOST_BYTES, 0).decode(errors="replace"),
            tail="\n".join(filter(None, tails)),
            fault=fault,
            cut_short=cut_short,
        )


def _was_cut_short(status: int | None) -> bool:
    """Whether the command crashed or was stopped. A shell reports a signal as 128 plus its number."""
    return status is None or status < 0 or status == _TIMED_OUT or 128 < status < 128 + signal.NSIG


def _whole_lines(output: bytes) -> bytes:
    """The output without an unfinished last line, whose `12` may be the start of `1250`."""
    if output.lstrip().startswith((b"{", b"[")):
        with suppress(ValueError, RecursionError):
            msgspec.json.decode(output, type=msgspec.Raw)
            return output
    return output[: output.rfind(b"\n") + 1]


def _wait(process: subprocess.Popen[bytes], time_limit: float, *outputs: IO[bytes]) -> str:
    deadline = time.monotonic() + time_limit
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(min(left, _POLL_SECONDS))
            return processes.ending(status) if status else ""
        if sum(map(processes.size_of, outputs)) > MOST_BYTES:
            return f"printed more than {MOST_BYTES // 2**20} MiB"
    return f"did not finish within {time_limit:g} s"


def _snapshot(log: Path | None) -> _Snapshot:
    with suppress(OSError):
        if log and log.is_file():
            with log.open("rb") as file:
                return _Snapshot(file.read(MOST_BYTES), log.stat().st_mtime_ns)
    return _Snapshot()


def _added(before: _Snapshot, after: _Snapshot) -> bytes:
    """What this execution wrote to the log, whether it appended to it or replaced it."""
    if after == before:
        return b""
    added = after.content.removeprefix(before.content) or after.content
    # A program that appends rows to a table writes its header only once.
    first_line = after.content[: after.content.find(b"\n") + 1]
    return first_line + added if _is_header(first_line) and first_line not in added else added


def _is_header(line: bytes) -> bool:
    cells = re.split(rb"[,;\t|]", line)
    return len(cells) > 1 and not any(re.match(rb'[\s"+.-]*\d', cell) for cell in cells)
