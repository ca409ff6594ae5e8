from django.db import migrations, models


class Migration(migrations.Migration):
    # Other apps' earlier migrations use the old name.
    dependencies = [("results", "0009_driver_aliases"), ("regressions", "0008_what_dismissals_cover")]
    operations = [
        migrations.RenameModel("AnalysisMark", "PendingAnalysis"),
        *(
            migrations.AlterField(
                "pendinganalysis",
                name,
                models.ForeignKey(to, models.CASCADE, related_name="pending_analyses"),
            )
            for name, to in (("project", "projects.project"), ("run", "results.run"))
        ),
        migrations.AlterField(
            "commit",
            "position",
            models.BigIntegerField(default=0, help_text="See benchsite.results.commits.ordering."),
        ),
    ]
