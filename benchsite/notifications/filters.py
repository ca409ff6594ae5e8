"""Which alerts and changes pass a channel's filters."""

from collections.abc import Iterable

from benchsite.contract.thresholds import glob
from benchsite.notifications.models import Channel
from benchsite.regressions.alerts.queries import changes_of
from benchsite.regressions.models import Alert, Change, Kind


def concerns(channel: Channel, alert: Alert) -> bool:
    """Whether the alert passes the channel's filters. With `benchmarks`, other silences need `kinds`."""
    if alert.kind != Kind.SILENCE:
        return bool(wanted(channel, changes_of(alert)))
    names = list(alert.devices)
    if machine := alert.machine:
        names += [machine.name, *(name for one in machine.devices.all() for name in (one.key, one.model))]
    kind_is_wanted = (
        alert.kind in channel.kinds if channel.kinds else bool(alert.benchmarks) or not channel.benchmarks
    )
    return (
        kind_is_wanted
        and (not alert.benchmarks or matches(channel.benchmarks, *alert.benchmarks))
        and (not names or matches(channel.devices, *names))
    )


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
