"""Deciding which stored alert each group of changes is. It only reads, and `store` writes the plan."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Max, Min, Q, QuerySet

from benchsite.projects.models import Project
from benchsite.regressions.alerts import closed, grouping
from benchsite.regressions.attribution.reasoning import Explanation, explain
from benchsite.regressions.models import Alert, Change, with_runs
from benchsite.regressions.quarantine import INFRASTRUCTURE_ERRORS
from benchsite.results.models import Testbed
from benchsite.storage import bulk

log = logging.getLogger(__name__)

_MOST_SPANS = 20


class Span(NamedTuple):
    """A range of run positions, ends included."""

    start: int
    end: int


@dataclass(frozen=True)
class Placement:
    """A group, the alerts that it continues (oldest first), and the alert most of it came from.

    `apart_from` is a closed alert that has the same cause but does not cover the group.
    """

    group: grouping.Group
    alert_ids: list[int]
    origin_id: int | None
    explanation: Explanation | None
    apart_from: int | None


@dataclass(frozen=True)
class Plan:
    """A regrouping. `released` changes leave a dismissed alert, and `alerts` holds all that were read."""

    placements: list[Placement]
    emptied_alert_ids: set[int]
    changes: list[Change]
    released: list[Change]
    alerts: dict[int, Alert]


def plan(project: Project, measured: Sequence[Span]) -> Plan:
    """Regroup wherever a change has moved. Alerts near newly `measured` runs are also explained afresh."""
    changes = _in_scope(project, measured)
    groups = grouping.group(change for change in changes if not change.withdrawn)
    if relatives := _same_causes_elsewhere(project, groups, changes):
        changes += relatives
        groups = grouping.group(change for change in changes if not change.withdrawn)

    touched = {change.alert_id for change in changes if change.regroup}
    sizes = Counter(change.alert_id for change in changes if not change.withdrawn)
    stored = project.alerts.filter(id__in={one.alert_id for one in changes if one.alert_id})
    alerts = stored.only("project", "status", "triage", "first_bad").in_bulk()
    parts, released = _parted(groups, alerts)
    for change in released:
        change.alert_id = None

    continued = _continued_alerts([group for group, _ in parts])
    placements = []
    for number, (group, apart_from) in enumerate(parts):
        sources = Counter(change.alert_id for change in group.counted)
        alert_ids = sorted(continued[number])
        intact = len(alert_ids) == 1 and all(change.alert_id == alert_ids[0] for change in group.changes)
        intact = intact and sizes[alert_ids[0]] == len(group.changes) and alert_ids[0] not in touched
        intact = intact and alerts[alert_ids[0]].first_bad_id == group.primary_event.range[1].id
        near = any(_overlaps(event.primary, span) for event in group.events for span in measured)
        explanation = None if intact and not near else _explained(group)
        placements.append(Placement(group, alert_ids, sources.most_common(1)[0][0], explanation, apart_from))
    return Plan(placements, set(alerts).difference(*continued.values()), changes, released, alerts)


def outdated(project: Project, plan: Plan) -> bool:
    """Whether a person has triaged one of its alerts since it was made. Call with the project's lock held."""
    now = project.alerts.filter(id__in=plan.alerts).values_list("id", "triage")
    return any(plan.alerts[alert_id].triage != triage for alert_id, triage in now)


def _parted(
    groups: list[grouping.Group], alerts: dict[int, Alert]
) -> tuple[list[tuple[grouping.Group, int | None]], list[Change]]:
    """The groups' parts, each with the closed alert that it is kept out of, and the released changes."""
    parts: list[tuple[grouping.Group, int | None]] = []
    released = []
    for group in groups:
        split = closed.part(group, alerts)
        parts += [(one, None) for one in split.closed]
        if split.rest:
            left = (change.alert_id for change in split.released)
            parts.append((split.rest, next(left, split.apart_from)))
        released += split.released
    return parts, released


def _explained(group: grouping.Group) -> Explanation:
    """The group's explanation, or a placeholder if that fails, so that the alert is still raised."""
    try:
        return explain(group)
    except INFRASTRUCTURE_ERRORS:
        raise
    except Exception:
        log.exception("the change of series %s could not be explained", group.primary_event.primary.series_id)
        return Explanation(
            suspects=[], reasoning="Working out its cause failed; see the site's log.", reach=""
        )


def _overlaps(change: Change, span: Span) -> bool:
    return change.first_bad.position >= span.start and change.last_good.position <= span.end


def _in_scope(project: Project, measured: Sequence[Span]) -> list[Change]:
    """The changes to regroup: those near an edited change or a new run, with the rest of their alerts."""
    changes = Change.objects.filter(branch__in=project.branches.all())
    touched = changes.filter(regroup=True)
    ranges = "earliest_good__position", "latest_bad__position"
    companions = changes.filter(withdrawn=False, alert__in=touched.values("alert"))
    spans = [*measured, *map(Span._make, touched.values_list(*ranges).union(companions.values_list(*ranges)))]
    # A change of setup ties changes together by the clock, whatever commits their machines are at.
    times = touched.aggregate(start=Min("last_good__started_at"), end=Max("first_bad__started_at"))
    near = Q(pk__in=[])
    if times["start"]:
        near = Q(first_bad__started_at__gt=times["start"], last_good__started_at__lt=times["end"])
    for start, end in _joined(spans):
        near |= Q(latest_bad__position__gte=start, earliest_good__position__lte=end)
    # An alert is always regrouped whole.
    alerts = touched.values_list("alert").union(changes.filter(near, withdrawn=False).values_list("alert"))
    whole = changes.filter(withdrawn=False, alert__in=[one for (one,) in alerts if one])
    ids = touched.values_list("id", flat=True).union(whole.values_list("id", flat=True))
    return _load(project, Change.objects.filter(id__in=bulk.among(ids)).order_by("id"))


def _joined(spans: Sequence[Span]) -> list[Span]:
    """Joins the spans that overlap, or all of them if they are too many for a query."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined if len(joined) <= _MOST_SPANS else [Span(joined[0].start, joined[-1].end)]


def _same_causes_elsewhere(
    project: Project, groups: list[grouping.Group], loaded: list[Change]
) -> list[Change]:
    keys = {key for group in groups for event in group.events for key in event.keys(event.causes)}
    if not keys:
        return []
    seen = {change.alert_id for change in loaded}
    alerts = project.alerts.exclude(status=Alert.Status.WITHDRAWN).values_list("id", "cause_keys")
    related = [alert_id for alert_id, theirs in alerts if alert_id not in seen and keys.intersection(theirs)]
    return _load(project, Change.objects.filter(alert__in=related, withdrawn=False))


def _load(project: Project, query: QuerySet[Change]) -> list[Change]:
    changes = with_runs(query.select_related("series").defer("series__params"))
    if changes:
        testbeds = (
            Testbed.objects.filter(project=project).select_related("device__machine", "project").in_bulk()
        )
        branches = project.branches.in_bulk()
        for change in changes:
            change.series.testbed = testbeds[change.series.testbed_id]
            change.branch = branches[change.branch_id]
    return changes


def _continued_alerts(groups: list[grouping.Group]) -> dict[int, list[int]]:
    """For each group, the stored alerts of which it holds the most confirmed changes."""
    weights: dict[int, dict[int, tuple[int, float]]] = defaultdict(dict)
    for number, group in enumerate(groups):
        for change in group.changes:
            if change.alert_id:
                count, score = weights[change.alert_id].get(number, (0, 0.0))
                weights[change.alert_id][number] = count + (not change.provisional), max(score, change.score)
    continued = defaultdict(list)
    for alert_id, by_group in weights.items():
        continued[max(by_group, key=by_group.__getitem__)].append(alert_id)
    return continued
