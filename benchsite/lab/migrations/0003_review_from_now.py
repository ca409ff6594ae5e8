"""Benchmarks that were gone before the upgrade are not announced."""

from django.db import migrations
from django.db.models import Max


def start_after_the_stored_runs(apps, schema_editor):
    newest = apps.get_model("results", "Run").objects.values("project").annotate(run_id=Max("id"))
    for row in newest:
        apps.get_model("lab", "Review").objects.create(project_id=row["project"], run_id=row["run_id"])


class Migration(migrations.Migration):
    dependencies = [("lab", "0002_stoppages")]
    operations = [migrations.RunPython(start_after_the_stored_runs, migrations.RunPython.noop)]
