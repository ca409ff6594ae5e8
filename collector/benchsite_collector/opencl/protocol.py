"""What the collector and a driver's worker process say to each other.

The collector sends a `Selection` and gets a `Survey`; then, for each `Order`, what was `Measured`.
"""

import msgspec

from benchsite.runs import Device, Driver, Result
from benchsite_collector.config import Suite


class Selection(msgspec.Struct):
    suite: Suite
    files: list[str] = []
    filters: list[str] = []
    params: dict[str, list[str]] = {}


class PlannedCase(msgspec.Struct):
    label: str
    # Known beforehand, so that a case which takes its process down still reports to the right series.
    blanks: list[Result]


class Target(msgspec.Struct):
    """One device under one driver, and what there is to measure on it."""

    device: Device
    driver: Driver
    cases: list[PlannedCase]
    driver_file: bytes = b""


class Survey(msgspec.Struct):
    targets: list[Target]
    # The declaration files that could not be used, each with its reason.
    problems: list[str] = []
    # Why the selection itself is wrong, if it is.
    refusal: str = ""


class Order(msgspec.Struct):
    device_id: str
    label: str


class Measured(msgspec.Struct):
    """One case in one process, and what the sensors said meanwhile."""

    results: list[Result]
    readings: dict[str, float] = {}
    throttles: set[str] = set()
