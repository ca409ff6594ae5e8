"""The interface between the collector and a way of measuring, such as OpenCL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from benchsite.runs import Result, RunDocument
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Variant
from benchsite_collector.terminal import Terminal


class PlannedCase(msgspec.Struct):
    """One thing to measure: a benchmark with its params, or an external command."""

    label: str
    placeholders: list[Result] = []
    """Its results without numbers, so that a case which crashes still reports to the right series."""
    host_placeholders: list[Result] = []
    """The results that it gives instead if the device's clock is wrong."""
    repeats: int | None = None
    """How often to measure it. None repeats it until the readings agree."""

    @property
    def uses_device_clock(self) -> bool:
        return bool(self.host_placeholders) and self.host_placeholders != self.placeholders


class Reading(msgspec.Struct):
    """One measurement of one case."""

    results: list[Result]
    sensors: dict[str, float] = {}
    throttles: set[str] = set()
    fault: str = ""
    """Why a case with a fixed number of repeats must not be repeated."""


@dataclass
class Repeats:
    """The readings of one case, and how long the last one took."""

    case: PlannedCase
    readings: list[Reading] = field(default_factory=list)
    seconds: float = 0


class Session(ABC):
    """Some cases that are ready to be measured, one reading at a time and in any order."""

    cases: Sequence[PlannedCase]
    device_id: str | None = None
    """The device to lock. None locks the whole machine."""
    sensor_id: str | None = None
    """The device whose sensors to read around each reading, unless the session reads them itself."""
    title: str = ""
    time_budget: float = 0
    """The seconds after which no further repeat begins, unless the config says otherwise."""

    @abstractmethod
    def start(self) -> None:
        """Called once, with the device locked, before the first reading."""

    @abstractmethod
    def measure(self, case: PlannedCase) -> Reading:
        """Takes one reading. A crash or a wrong answer is a failed result, not an exception."""

    def close(self) -> None:  # noqa: B027
        """Ends any process that was kept alive. The next reading starts a fresh one."""

    @abstractmethod
    def runs(self, repeats: Sequence[Repeats]) -> list[RunDocument]:
        """Puts the readings of all its cases into run documents."""


class Backend(ABC):
    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.assignment = assignment
        self.terminal = terminal
        self.problems: set[str] = set()

    @abstractmethod
    def sessions(self, variant: Variant) -> Iterator[Session]:
        """What the assignment covers under this variant. A session is usable until the next is asked for."""

    def report(self, problem: str) -> None:
        """Warns once of something that keeps results from being measured."""
        if problem not in self.problems:
            self.problems.add(problem)
            self.terminal.warn(problem)
