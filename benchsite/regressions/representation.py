"""An alert as JSON, for the API and for webhooks."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings

from benchsite.regressions import wording
from benchsite.regressions.models import Alert, Change
from benchsite.results.models import Run


def _run_json(run: Run | None) -> dict[str, Any] | None:
    if run is None:
        return None
    commit = run.commit.hash if run.commit else None
    return {"run": run.key, "commit": commit, "driver_version": run.setup.driver_version or None}


def _change_json(change: Change) -> dict[str, Any]:
    series, testbed = change.series, change.series.testbed
    return {
        "series": series.id,
        "benchmark": series.benchmark,
        "params": series.params,
        "metric": series.metric,
        "unit": series.unit,
        "machine": testbed.device.machine.name,
        "device": testbed.device.key,
        "driver": testbed.driver,
        "variant": testbed.variant,
        "branch": change.branch.name,
        "before": change.before,
        "after": change.after,
        "percent": change.percent,
        "score": change.score,
        "last_good": _run_json(change.last_good),
        "first_bad": _run_json(change.first_bad),
        "fixed": change.recovered_by_id is not None,
        "differences": [cause._asdict() for cause in change.causes],
    }


def alert_json(alert: Alert, changes: Iterable[Change] | None = None) -> dict[str, Any]:
    summary = {
        "id": alert.id,
        "kind": alert.kind,
        "state": alert.state,
        "status": alert.status,
        "title": wording.headline(alert),
        "suspects": alert.suspects,
        "reasoning": alert.reasoning,
        "reach": alert.reach,
        "rank": alert.rank,
        "branch": alert.first_bad.branch.name if alert.first_bad else None,
        "last_good": _run_json(alert.last_good),
        "first_bad": _run_json(alert.first_bad),
        "change_count": alert.change_count,
        "assignee": alert.assignee,
        "note": alert.note,
        "bug_url": alert.bug_url,
        "created_at": alert.created_at,
        "page": settings.BASE_URL + alert.get_absolute_url(),
    }
    return summary if changes is None else summary | {"changes": [_change_json(change) for change in changes]}
