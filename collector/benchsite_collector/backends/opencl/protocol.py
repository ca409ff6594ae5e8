"""What the collector and a driver's worker process say to each other.

The collector sends a `Selection` and gets a `Survey`. It then gets the `Clock` for a `ClockCheck`, and for
each `Order` a `Progress` that holds the reading. For an order `in_turns`, the worker first stops many times
with a `Progress` that says so, and waits for a `Turn`.
"""

import msgspec

from benchsite.runs import Device, Driver
from benchsite_collector.backends.base import PlannedCase, Reading
from benchsite_collector.config import Suite


class Selection(msgspec.Struct):
    suite: Suite
    files: list[str] = []
    filters: list[str] = []
    params: dict[str, list[str]] = {}
    pin: bool = False


class Target(msgspec.Struct):
    """One device under one driver, and what there is to measure on it."""

    device: Device
    driver: Driver
    cases: list[PlannedCase]
    driver_file: bytes = b""
    components: dict[str, str] = {}


class Survey(msgspec.Struct):
    targets: list[Target]
    # The declaration files that could not be used, each with its reason.
    problems: list[str] = []
    # Why the selection itself is wrong, if it is.
    refusal: str = ""


class ClockCheck(msgspec.Struct, tag=True):
    device_id: str


class Clock(msgspec.Struct):
    """A device's clock, against the host's. It is right if both are empty."""

    fault: str = ""
    # Why the check itself did not run to its end.
    unchecked: str = ""


class Order(msgspec.Struct, tag=True):
    device_id: str
    label: str
    host_clock: bool = False
    in_turns: bool = False


class Turn(msgspec.Struct):
    more: bool


class Progress(msgspec.Struct):
    """The reading, or else the `pace` with which the case waits, and whether it `spun` in its last wait."""

    reading: Reading | None = None
    pace: float | None = None
    spun: bool = False
