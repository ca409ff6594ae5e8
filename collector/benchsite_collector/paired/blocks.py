"""A block: one reading of a case by each side, taken as close together as the backend allows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from benchsite.runs import Result
from benchsite_collector import cores
from benchsite_collector.backends.base import PlannedCase, Reading, Turns, Waiting
from benchsite_collector.backends.repeats import sensor_of, watched_reading
from benchsite_collector.paired.sides import SideSession
from benchsite_collector.sensors.base import Sensor

# How many turns each side takes, for an operation of up to so many seconds. A longer one gets one.
_TURNS = ((0.002, 24), (0.005, 10), (0.02, 6), (0.05, 4), (0.25, 2))
# A CPU shares its cores with the rest of the machine, so a short operation takes more turns there.
_TURNS_ON_A_CPU = ((0.003, 96), (0.01, 24), *_TURNS[2:])
# The fewer of a block's turns are kept, the more of them may be disturbed.
_MOST_KEPT_TURNS = 12
# What a driver or the system says when a device cannot hold two processes at once.
_SHORTAGE = re.compile(
    r"OUT_OF_(RESOURCES|HOST_MEMORY)|ALLOCATION_FAILURE|DEVICE_NOT_AVAILABLE|INVALID_DEVICE|MemoryError"
    r"|died of signal 9 "
)


@dataclass(frozen=True)
class SideCase:
    """One case on one side."""

    owner: SideSession
    case: PlannedCase

    @cached_property
    def sensor(self) -> Sensor | None:
        return sensor_of(self.owner.session)


def in_turns(sides: Sequence[SideCase]) -> list[Reading] | None:
    """Both readings, with their samples taken in turn and the first side first.

    None says that the backend takes only whole readings, or that the device has no room for both.
    """
    under_way = []
    for side in sides:
        with cores.limited_to(side.owner.variant.cores):
            if (turns := side.owner.session.in_turns(side.case)) is None:
                return None
        under_way.append(turns)
    on_a_cpu = (sides[0].owner.session.device_id or "").startswith("cpu")
    readings = _InStep(under_way, _TURNS_ON_A_CPU if on_a_cpu else _TURNS).readings()
    failures = (one.message for reading in readings for one in reading.results if one.status == "failed")
    return None if any(map(_SHORTAGE.search, failures)) else readings


class _InStep:
    """Two readings under way. Their untimed work runs at once, and their timed work in turn."""

    def __init__(self, under_way: Sequence[Turns], turns: Sequence[tuple[float, int]]) -> None:
        self._under_way, self._turns, self._freezing = under_way, turns, False
        self._states: dict[int, Waiting | Reading] = {}

    def readings(self) -> list[Reading]:
        for turns in self._under_way:
            turns.begin()
        for at in (0, 1):
            self._wait(at)
        while paces := {at: state.pace for at, state in self._states.items() if isinstance(state, Waiting)}:
            untimed = [at for at, pace in paces.items() if pace is None]
            for at in untimed:
                self._under_way[at].go_on()
            for at in untimed:
                self._wait(at)
            if not untimed:
                self._take_turns(max(filter(None, paces.values())))
        return [state for state in self._states.values() if isinstance(state, Reading)]

    def _take_turns(self, pace: float) -> None:
        """Lets the waiting sides take their turns in the order ABBA, which cancels a steady drift."""
        count = next((turns for slowest, turns in self._turns if pace <= slowest), 1)
        for number in range(count):
            for at in (1, 0) if number % 2 else (0, 1):
                if isinstance(self._states[at], Waiting):
                    self._under_way[at].go_on(more=number < count - 1)
                    self._wait(at)

    def _wait(self, at: int) -> None:
        state = self._states[at] = self._under_way[at].wait()
        if isinstance(state, Waiting):
            # If one side must be frozen then both are, so that they are treated alike.
            self._freezing |= state.needs_freezing
            if self._freezing:
                self._under_way[at].freeze()


def one_by_one(sides: Sequence[SideCase]) -> list[Reading]:
    """A whole reading by each side, with no process of the other alive."""
    readings = []
    for side in sides:
        side.owner.session.close()
    for side in sides:
        with cores.limited_to(side.owner.variant.cores):
            readings.append(watched_reading(side.owner.session, side.case, side.sensor))
        side.owner.session.close()
    return readings


def pair_of(base: Result, head: Result, took_turns: bool) -> tuple[float, float]:
    """The value of each side in one block.

    Where they took turns, those are the means over the turns whose ratios lie in the middle. A spike in one
    side's turn then takes out the other side's too, so that both values come from the same moments.
    """
    if not took_turns or len(base.samples) != len(head.samples):
        return base.number or 0, head.number or 0
    turns = sorted(zip(base.samples, head.samples, strict=True), key=lambda turn: turn[1] / turn[0])
    cut = max(len(turns) // 4, (len(turns) - _MOST_KEPT_TURNS) // 2)
    old, new = zip(*turns[cut : len(turns) - cut], strict=True)
    return fmean(old), fmean(new)
