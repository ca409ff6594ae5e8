"""Writing a regrouping to the alerts without undoing triage or announcing anything twice."""

from django.db.models import Q
from django.utils import timezone

from benchsite.projects.models import Project
from benchsite.regressions.alerts.regroup import Placement, Plan
from benchsite.regressions.models import Alert, AlertEvent, Change
from benchsite.storage import bulk

_WRITTEN = [
    "status",
    "primary_change",
    "title_change",
    "last_good",
    "first_bad",
    "change_count",
    "rank",
    "suspects",
    "reasoning",
    "finding",
    "reach",
    "cause_keys",
    "inherited",
    "notifiable_at",
    "notification_due",
    *Alert.TRIAGE_FIELDS,
]


def apply(project: Project, plan: Plan) -> None:
    """Writes the plan, under the project's lock. It rereads the alerts, which people may have edited."""
    alerts = project.alerts.filter(id__in=plan.alerts).in_bulk()
    stored = {alert.id: _written(alert) for alert in alerts.values()}
    moved = {change.id: change for change in plan.changes if change.regroup}

    homes = [(placement, _alert_for(project, placement, alerts)) for placement in plan.placements]
    for placement, alert in homes:
        for absorbed_id in placement.alert_ids[1:]:
            _merge(alerts[absorbed_id], into=alert)
        _describe(alert, placement)
        for change in placement.group.changes:
            if change.alert_id != alert.id or change.regroup:
                change.alert_id, moved[change.id] = alert.id, change
                alert.notification_due = True
    for alert_id in plan.emptied_alert_ids:
        _set_status(alerts[alert_id], Alert.Status.WITHDRAWN)

    for change in moved.values():
        change.regroup = False
    bulk.update(Change, ["alert", "regroup"], moved.values())
    if plan.released:
        Change.objects.filter(id__in=bulk.among(one.id for one in plan.released)).update(
            dismissed_levels=None
        )
    for placement, alert in homes:
        if absorbed_ids := placement.alert_ids[1:]:
            Change.objects.filter(alert__in=absorbed_ids).update(alert=alert)
    everyone = alerts | {alert.id: alert for _, alert in homes}
    bulk.update(Alert, _WRITTEN, [one for one in everyone.values() if _written(one) != stored.get(one.id)])


def _written(alert: Alert) -> list[object]:
    return [alert.serializable_value(name) for name in _WRITTEN]


def _alert_for(project: Project, placement: Placement, alerts: dict[int, Alert]) -> Alert:
    origin = alerts.get(placement.origin_id or 0)
    if placement.alert_ids:
        alert = alerts[placement.alert_ids[0]]
    else:
        alert = project.alerts.create(kind=placement.group.changes[0].kind, status=Alert.Status.PROVISIONAL)
        if placement.apart_from:
            AlertEvent.objects.create(alert=alert, action="apart", detail={"from": placement.apart_from})
    if origin and origin.id not in placement.alert_ids:
        # A part that has recovered needs no message, and one that outlives a fix is announced by itself.
        if placement.group.status == Alert.Status.FIXED:
            _inherit_triage(alert, origin)
        elif origin.status != Alert.Status.FIXED:
            _inherit(alert, origin)
        AlertEvent.objects.create(alert=alert, action="split", detail={"from": origin.id})
    return alert


def _inherit_triage(successor: Alert, other: Alert) -> None:
    for name in Alert.TRIAGE_FIELDS:
        setattr(successor, name, getattr(successor, name) or getattr(other, name))


def _inherit(successor: Alert, other: Alert) -> None:
    """Gives the heir the other's triage and announcements."""
    _inherit_triage(successor, other)
    if other.notifiable_at:
        successor.inherited = sorted({*successor.inherited, *other.lineage} - {successor.id})
        successor.notifiable_at = min(other.notifiable_at, successor.notifiable_at or other.notifiable_at)


def _merge(absorbed: Alert, into: Alert) -> None:
    _inherit(into, absorbed)
    absorbed.status = Alert.Status.WITHDRAWN
    # Pointing earlier merges here too keeps every old id one hop from its alert.
    Alert.objects.filter(Q(id=absorbed.id) | Q(merged_into=absorbed)).update(merged_into=into)
    absorbed.events.exclude(actor="").update(alert=into)
    AlertEvent.objects.create(alert=into, action="merged", detail={"from": absorbed.id})


def _describe(alert: Alert, placement: Placement) -> None:
    group = placement.group
    primary = group.primary_event.primary
    alert.primary_change, (alert.last_good, alert.first_bad) = primary, group.primary_event.range
    alert.title_change, alert.change_count, alert.rank = group.title_change, len(group.counted), group.rank
    if (finding := primary.finding if primary.bisected else "") != alert.finding:
        alert.finding, alert.notification_due = finding, True
    alert.cause_keys = sorted({key for event in group.events for key in event.keys(event.causes)})
    if explanation := placement.explanation:
        alert.suspects, alert.reasoning = explanation.suspects, explanation.reasoning
        alert.reach = explanation.reach
    _set_status(alert, group.status)
    is_notifiable = any(change.notifiable and not change.recovered_by_id for change in group.counted)
    if alert.status == Alert.Status.OPEN and is_notifiable:
        alert.notifiable_at = alert.notifiable_at or timezone.now()


def _set_status(alert: Alert, status: Alert.Status) -> None:
    if alert.status != status:
        alert.status, alert.notification_due = status, True
        AlertEvent.objects.create(alert=alert, action="status", detail={"status": status})
