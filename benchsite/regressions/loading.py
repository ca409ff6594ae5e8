from django.db.models import QuerySet

from benchsite.regressions.models import Change
from benchsite.results.models import Run
from benchsite.storage import bulk

_RUN_FIELDS = (
    "last_good",
    "first_bad",
    "earliest_good",
    "latest_bad",
    "recovered_by",
    "bisected_good",
    "bisected_bad",
)


def with_runs(query: QuerySet[Change]) -> list[Change]:
    """The changes with their runs attached. Thousands share a few runs, so each run is read once."""
    changes = list(query)
    ids = {change.serializable_value(name) for change in changes for name in _RUN_FIELDS} - {None}
    runs = Run.objects.filter(id__in=bulk.among(ids)).defer("telemetry").select_related("commit").in_bulk()
    for change in changes:
        for name in _RUN_FIELDS:
            setattr(change, name, runs.get(change.serializable_value(name)))
    return changes
