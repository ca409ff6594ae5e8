"""What people say about alerts."""

from collections.abc import Collection, Mapping

from django.db import transaction

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions.models import Alert, AlertEvent, Change
from benchsite.storage import bulk

# `open` takes a person's verdict back; the other states belong to the data.
SETTABLE_STATES = [Alert.Status.OPEN, *Alert.Triage]


@transaction.atomic
def triage(project: Project, alert_ids: Collection[int], actor: str, edits: Mapping[str, str]) -> list[int]:
    """Set `state`, `assignee`, `note` or `bug_url` on all the alerts or none. Gives their current ids."""
    # Analysis merges alerts under the same lock, so none of these can be merged away meanwhile.
    project.lock()
    merged_into = dict(project.alerts.filter(id__in=alert_ids).values_list("id", "merged_into"))
    if unknown := sorted(set(alert_ids) - merged_into.keys()):
        raise InputError(f"this project has no alert {unknown[0]}", "ids")
    ids = sorted({survivor or alert_id for alert_id, survivor in merged_into.items()})

    fields = {name: text for name, text in edits.items() if name != "state"}
    if "state" in edits:
        fields["triage"] = "" if edits["state"] == Alert.Status.OPEN else edits["state"]
    for alert in project.alerts.filter(id__in=ids):
        changed = {name: text for name, text in fields.items() if getattr(alert, name) != text}
        if changed:
            project.alerts.filter(id=alert.id).update(**changed)
            detail = {"state" if name == "triage" else name: text for name, text in changed.items()}
            if "state" in detail:
                detail["state"] = edits["state"]
                _record_what_was_seen(alert, changed["triage"])
            AlertEvent.objects.create(alert=alert, actor=actor, action="triaged", detail=detail)
    return ids


def _record_what_was_seen(alert: Alert, verdict: str) -> None:
    """Records the present size of the changes that a dismissal covers."""
    alert.changes.update(dismissed_levels=None)
    provisional = alert.status == Alert.Status.PROVISIONAL
    # Calling one odd point noise says nothing about the lasting step that it may turn out to begin.
    if verdict == Alert.Triage.EXPECTED or (verdict == Alert.Triage.NOISE and not provisional):
        seen = list(alert.shown_changes().only("alert", "before", "after"))
        for change in seen:
            change.dismissed_levels = [change.before, change.after]
        bulk.update(Change, ["dismissed_levels"], seen)
