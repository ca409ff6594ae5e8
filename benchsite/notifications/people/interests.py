"""Why a member should hear of an alert."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.conf import settings

from benchsite.contract.thresholds import glob
from benchsite.notifications.models import Channel, Culprit
from benchsite.projects.access import members_of
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.models import Commit, Series


class _Interest(NamedTuple):
    """A subscription, or the ownership of a suite. An empty field stands for all."""

    reason: str
    since: datetime
    suite: str
    kept: list[str]
    benchmark: str = ""
    device: str = ""

    def covers(self, series: Series) -> bool:
        device = series.testbed.device
        return (
            (self.suite in ("", series.suite) or series.benchmark in self.kept)
            and _matches(self.benchmark, [series.benchmark])
            and _matches(self.device, [device.key, device.model, device.machine.name])
        )

    def covers_silence(self, alert: Alert) -> bool:
        """A machine that has stopped concerns those who follow its devices or the whole project."""
        if not _matches(self.device, names_of_devices(alert)):
            return False
        if not (self.suite or self.benchmark):
            return True
        missing = [name for name in alert.benchmarks if _matches(self.benchmark, [name])]
        if not self.suite or any(name in self.kept for name in missing):
            return bool(missing)
        return bool(missing) and self.suite in suites_of(alert, missing)


class Interests:
    """Those of a personal channel's user. There are none while the user may not be mailed."""

    def __init__(self, channel: Channel) -> None:
        self._listed: list[_Interest] = []
        self._commits: dict[int, str] = {}
        if channel.user is None or not may_be_mailed(channel):
            return
        for owned in channel.project.suite_owners.filter(user=channel.user):
            reason = f"you own the suite {owned.suite}{owned.besides}"
            self._listed.append(_Interest(reason, owned.since, owned.suite, owned.kept))
        for one in channel.subscriptions.order_by("id"):
            reason = f"you subscribed to {one}"
            self._listed.append(
                _Interest(reason, one.created_at, one.suite, one.kept, one.benchmark, one.device)
            )
        own = Culprit.objects.filter(
            change__branch__project=channel.project, author_email=channel.user.email.lower()
        )
        self._commits = {one.change_id: Commit.abbreviated(one.revision) for one in own}

    def __bool__(self) -> bool:
        return bool(self._listed or self._commits)

    def is_blamed_for(self, change: Change) -> bool:
        # Until the analysis has taken a bisection's finding in, the alert does not name the commit.
        return change.id in self._commits and (change.bisected or not change.finding)

    def covers(self, change: Change) -> bool:
        return change.kind != Kind.IMPROVEMENT and (
            self.is_blamed_for(change) or any(one.covers(change.series) for one in self._listed)
        )

    def reasons(self, alert: Alert, changes: Sequence[Change]) -> list[str]:
        """Why the user hears of the alert. An interest counts for alerts announced after it began."""
        earlier = [one for one in self._listed if alert.notifiable_at and one.since <= alert.notifiable_at]
        if alert.kind == Kind.SILENCE:
            return [one.reason for one in earlier if one.covers_silence(alert)]
        changes = [change for change in changes if change.kind != Kind.IMPROVEMENT]
        commits = dict.fromkeys(self._commits[one.id] for one in changes if self.is_blamed_for(one))
        return [
            *(f"the lab confirmed your commit {commit} as the cause" for commit in commits),
            *(one.reason for one in earlier if any(one.covers(change.series) for change in changes)),
        ]


def may_be_mailed(channel: Channel) -> bool:
    """Whether a personal channel's user is an active member, has a confirmed address, and wants emails."""
    if channel.unsubscribed or channel.suspended or not settings.EMAIL_CONFIGURED:
        return False
    return members_of(channel.project).exclude(email="").filter(id=channel.user_id or 0).exists()


def names_of_devices(silence: Alert) -> list[str]:
    """The names that a filter for devices may match."""
    names = list(silence.devices)
    if machine := silence.machine:
        names += [machine.name, *(name for one in machine.devices.all() for name in (one.key, one.model))]
    return names


def suites_of(silence: Alert, benchmarks: list[str]) -> set[str]:
    own = Series.objects.filter(testbed__project=silence.project_id, benchmark__in=benchmarks)
    return set(own.values_list("suite", flat=True).distinct())


def _matches(pattern: str, names: Sequence[str]) -> bool:
    return not pattern or any(glob(pattern).match(name) for name in names)
