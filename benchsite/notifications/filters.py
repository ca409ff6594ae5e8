from collections.abc import Iterable

from benchsite.notifications.models import Channel
from benchsite.regressions.models import Change, Kind
from benchsite.regressions.rules import glob


def wanted(channel: Channel, changes: Iterable[Change]) -> list[Change]:
    """The changes that pass all of the channel's filters."""
    return [change for change in changes if _passes(channel, change)]


def _passes(channel: Channel, change: Change) -> bool:
    device = change.series.testbed.device
    return (
        (change.kind in channel.kinds if channel.kinds else change.kind != Kind.IMPROVEMENT)
        and (change.percent is None or change.size >= channel.least_percent)
        and matches(channel.benchmarks, change.series.benchmark)
        and matches(channel.devices, device.key, device.model, device.machine.name)
    )


def matches(patterns: list[str], *names: str) -> bool:
    return not patterns or any(glob(pattern).match(name) for pattern in patterns for name in names)
