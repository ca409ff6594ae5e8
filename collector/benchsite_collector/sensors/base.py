from dataclasses import dataclass, field
from typing import Protocol


@dataclass
class SensorReading:
    figures: dict[str, float] = field(default_factory=dict)
    """Named with their unit, as in `clock_mhz`."""
    throttles: set[str] = field(default_factory=set)
    """What is holding the device back at this moment."""
    throttle_counts: dict[str, int] = field(default_factory=dict)
    """Counters that rise whenever something does."""


class Sensor(Protocol):
    def read(self) -> SensorReading: ...
