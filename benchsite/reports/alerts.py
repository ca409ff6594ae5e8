"""All about one alert, and how to see its step again on a lab machine."""

import shlex

from msgspec.structs import asdict

from benchsite.contract import alerts as contract
from benchsite.regressions import queries
from benchsite.regressions.models import Alert
from benchsite.regressions.representation import alert_with_changes
from benchsite.results.identity import Case
from benchsite.results.models import Result, Run


def alert_detail(alert: Alert) -> contract.AlertDetail:
    events = alert.events.order_by("id")
    return contract.AlertDetail(
        **asdict(alert_with_changes(alert, queries.changes_of(alert))),
        commits=[contract.SuspectCommit(one.hash, one.subject) for one in queries.commit_range(alert) or []],
        log=[contract.LogEntry(one.at, one.actor, one.action, one.detail) for one in events],
        reproduce=reproduction(alert),
    )


def reproduction(alert: Alert) -> list[str]:
    """The collector on each side's commit, then the benchmark's own command if its result recorded one."""
    if (change := alert.headliner) is None:
        return []
    series = change.series
    options = ["--filter", str(Case.of(series.benchmark, series.params, "")), "--purpose", "confirm"]
    if series.testbed.variant:
        options += ["--variant", series.testbed.variant]
    sides = Run.objects.filter(id__in=[change.last_good_id, change.first_bad_id]).order_by("position")
    revisions = dict.fromkeys(sides.values_list("commit__hash", flat=True))
    collector = ["benchsite-collector", "run", "--config", "lab.toml"]
    commands = [shlex.join([*collector, *(["--commit", one] if one else []), *options]) for one in revisions]
    recorded = Result.objects.filter(series=series, run=change.first_bad_id).exclude(command=None)
    return [*commands, *recorded.values_list("command__content", flat=True)]
