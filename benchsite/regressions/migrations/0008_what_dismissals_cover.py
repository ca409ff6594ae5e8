"""Records, for the alerts that are dismissed already, which changes the person can have seen."""

from django.db import migrations

DISMISSED = ["expected", "noise"]


def record(apps, schema_editor):
    results = apps.get_model("results", "Result").objects
    for alert in apps.get_model("regressions", "Alert").objects.filter(triage__in=DISMISSED):
        dismissal = alert.events.filter(detail__state__in=DISMISSED).order_by("id").last()
        changes = list(alert.changes.select_related("first_bad"))
        seen = [one for one in changes if dismissal is None or measured_by(dismissal.at, one, results)]
        # A rebase replaces every run of a change, and then nothing tells which of them were seen.
        if all(one.withdrawn for one in seen):
            seen = changes
        for change in seen:
            change.dismissed_levels = [change.before, change.after]
            change.save(update_fields=["dismissed_levels"])
        alert.changes.filter(dismissed_levels__isnull=True, withdrawn=False).update(regroup=True)


def measured_by(moment, change, results):
    """A backfill moves a change to a run that came later, so any run from there on counts."""
    since = results.filter(series=change.series_id, run__position__gte=change.first_bad.position)
    return change.first_bad.received_at <= moment or since.filter(run__received_at__lte=moment).exists()


class Migration(migrations.Migration):
    dependencies = [("regressions", "0007_pools_dismissals_and_silences")]
    operations = [migrations.RunPython(record, migrations.RunPython.noop)]
