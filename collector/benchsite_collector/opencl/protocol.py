"""What the collector and a driver's worker process say to each other.

The collector sends a `Selection` and gets a `Survey`; then, for each `Order`, a list of results.
"""

import msgspec

from benchsite.runs import Device, Driver, Result
from benchsite_collector.config import Suite


class Selection(msgspec.Struct):
    suite: Suite
    files: list[str] = []
    filters: list[str] = []


class PlannedCase(msgspec.Struct):
    label: str
    # Known beforehand, so that a case which takes its process down still reports to the right series.
    blanks: list[Result]


class Target(msgspec.Struct):
    """One device under one driver, and what there is to measure on it."""

    device: Device
    driver: Driver
    cases: list[PlannedCase]


class Survey(msgspec.Struct):
    targets: list[Target]
    # The declaration files that could not be used, each with its reason.
    problems: list[str] = []


class Order(msgspec.Struct):
    device_id: str
    label: str
