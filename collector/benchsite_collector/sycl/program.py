"""Asking the built program for its devices, its cases and a result, each time in a new process."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from benchsite.runs import Result
from benchsite_collector import processes
from benchsite_collector.labels import case_label
from benchsite_collector.sycl.devices import Listing
from benchsite_collector.sycl.execution import Launcher, SyclError

T = TypeVar("T")

# However short the limit for a case, the drivers need time to start.
_LEAST_START_SECONDS = 30.0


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
        blanks = self._ask(list[Result], "cases", str(device), seconds=seconds)
        return [replace(blank, better=blank.direction) for blank in blanks]

    def measure(self, device: int, blank: Result) -> Result:
        try:
            result = self._ask(Result, "run", str(device), case_label(blank), seconds=self.time_limit)
        except SyclError as error:
            return replace(blank, status="failed", message=f"the SYCL program {error}", log=error.log)
        return replace(result, better=blank.better)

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
