"""Reading a device's sensors around each timing, and summing the readings up for a run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchsite.runs.document import Facts
from benchsite_collector.sensors.base import Sensor
from benchsite_collector.sensors.nvml import Nvml
from benchsite_collector.sensors.sysfs import Cpu, PciDevice

SYSFS = Path("/sys")


def sensor_for(device_id: str, root: Path = SYSFS) -> Sensor:
    """Takes the id that the collector found, which for a GPU is its PCI address."""
    return Cpu(root) if device_id.startswith("cpu") else Nvml.at(device_id) or PciDevice(root, device_id)


class Watch:
    """Reads just before and just after a timing. A thread that read during it would disturb it."""

    def __init__(self, sensor: Sensor) -> None:
        self.figures: dict[str, float] = {}
        self.throttles: set[str] = set()
        self._sensor = sensor

    @contextmanager
    def __call__(self) -> Iterator[None]:
        before = self._sensor.read().throttle_counts
        yield
        after = self._sensor.read()
        self.figures = after.figures | {"load": os.getloadavg()[0]}
        risen = {name for name, count in after.throttle_counts.items() if count > before.get(name, count)}
        self.throttles |= after.throttles | risen


def summed_up(readings: Sequence[dict[str, float]], throttles: set[str]) -> Facts:
    facts: Facts = {"throttled_by": ", ".join(sorted(throttles))} if throttles else {}
    for name in sorted({name for reading in readings for name in reading}):
        values = [reading[name] for reading in readings if name in reading]
        facts |= {f"{name}_min": round(min(values), 2), f"{name}_max": round(max(values), 2)}
    return facts
