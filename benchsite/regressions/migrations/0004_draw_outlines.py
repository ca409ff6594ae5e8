from django.db import migrations
from django.db.models import F
from django.utils import timezone


def analyse_again(apps, schema_editor):
    """Outlines and sparklines are derived, so the worker draws them for the history that is there."""
    apps.get_model("regressions", "Alert").objects.filter(headliner=None).update(headliner=F("clearest"))
    mark, now = apps.get_model("results", "AnalysisMark"), timezone.now()
    runs = apps.get_model("results", "Run").objects.values_list("id", "project")
    mark.objects.bulk_create(mark(run_id=run, project_id=project, due_at=now) for run, project in runs)


class Migration(migrations.Migration):
    dependencies = [("regressions", "0003_outlines")]
    operations = [migrations.RunPython(analyse_again, migrations.RunPython.noop)]
