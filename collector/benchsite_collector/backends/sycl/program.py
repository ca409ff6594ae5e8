"""Running the SYCL compiler and the program that it builds, each time in a new process."""

import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from benchsite.runs import Result
from benchsite_collector import processes
from benchsite_collector.backends.sycl.devices import Listing
from benchsite_collector.labels import case_label

_MOST_BYTES = 2**20
_LAST_WORDS = 300


T = TypeVar("T")

# However short the limit for a case, the drivers need time to start.
_LEAST_START_SECONDS = 30.0


class SyclError(Exception):
    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.log = log


@dataclass(frozen=True)
class Launcher:
    environ: Mapping[str, str]
    directory: Path

    def output(self, *command: str | Path, seconds: float) -> str:
        """The end of its standard output. Raises `SyclError` unless it exits with 0 in time."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                with processes.supervised(command, self.directory, self.environ, stdout, stderr) as process:
                    status = process.wait(seconds)
            except OSError as error:
                raise SyclError(f"could not be started: {error.strerror}") from None
            except subprocess.TimeoutExpired:
                reason = f"did not finish within the time limit of {seconds:g} s"
                raise SyclError(reason, processes.tail(stderr)) from None
            if status:
                log = processes.tail(stderr) or processes.tail(stdout)
                raise SyclError(": ".join(filter(None, [processes.ending(status), _gist(log)])), log)
            stdout.seek(max(0, processes.size_of(stdout) - _MOST_BYTES))
            return stdout.read().decode(errors="replace")


def _gist(log: str) -> str:
    """The most telling line of a log: a compiler's first error, or else the last line."""
    lines = log.splitlines() or [""]
    return next((line for line in lines if "error:" in line), lines[-1])[-_LAST_WORDS:]


@dataclass(frozen=True)
class Program:
    path: Path
    launcher: Launcher
    time_limit: float

    def devices(self) -> list[Listing]:
        return self._ask(list[Listing], "devices", seconds=max(self.time_limit, _LEAST_START_SECONDS))

    def cases(self, device: int) -> list[Result]:
        """The series that each case reports to, however it ends."""
        seconds = max(self.time_limit, _LEAST_START_SECONDS)
        placeholders = self._ask(list[Result], "cases", str(device), seconds=seconds)
        return [replace(placeholder, better=placeholder.direction) for placeholder in placeholders]

    def measure(self, device: int, placeholder: Result) -> Result:
        try:
            result = self._ask(Result, "run", str(device), case_label(placeholder), seconds=self.time_limit)
        except SyclError as error:
            return replace(placeholder, status="failed", message=f"the SYCL program {error}", log=error.log)
        return replace(result, better=placeholder.better)

    def _ask(self, shape: type[T], *words: str, seconds: float) -> T:
        output = self.launcher.output(self.path, *words, seconds=seconds)
        # Drivers print too, before the answer and as they are unloaded.
        problem = "gave no answer"
        for line in reversed(output.split("\n")):
            try:
                return msgspec.json.decode(line, type=shape)
            except msgspec.ValidationError as error:
                problem = f"gave an answer that cannot be stored: {error}"
            except msgspec.DecodeError:
                continue
        raise SyclError(problem, output[-processes.TAIL_BYTES :].strip())
