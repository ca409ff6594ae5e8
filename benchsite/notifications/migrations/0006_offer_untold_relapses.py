"""Keeps the upgrade from sending the relapses that 0.1.0 left untold. Each channel offers them as missed."""

from django.db import migrations
from django.db.models import Exists, OuterRef


def record(apps, schema_editor):
    deliveries = apps.get_model("notifications", "Delivery").objects
    told = deliveries.exclude(state="cancelled")
    relapse = told.filter(
        kind="relapse", channel=OuterRef("channel"), alert=OuterRef("alert"), id__gt=OuterRef("id")
    )
    fixes = told.filter(~Exists(relapse), kind="fixed", alert__status="open", alert__notification_due=False)
    for channel, alert in sorted(set(fixes.values_list("channel", "alert"))):
        deliveries.create(
            channel_id=channel,
            alert_id=alert,
            kind="relapse",
            state="failed",
            error="Release 0.1.0 did not send this message.",
        )


class Migration(migrations.Migration):
    dependencies = [("notifications", "0005_erase_clear_credentials")]
    operations = [migrations.RunPython(record, migrations.RunPython.noop)]
