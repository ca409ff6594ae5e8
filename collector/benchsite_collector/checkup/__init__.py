"""What `doctor` looks at."""

from collections.abc import Iterator

from benchsite_collector.checkup import drivers, machine, site
from benchsite_collector.checkup.check import Check
from benchsite_collector.config import Config
from benchsite_collector.sensors.watch import SYSFS
from benchsite_collector.terminal import Terminal


def checks(config: Config, terminal: Terminal) -> Iterator[Check]:
    # First, while nothing of our own is running.
    yield from machine.neighbours()
    yield from machine.governor(SYSFS)
    yield from drivers.checks(config, terminal)
    yield from site.checks(config)
