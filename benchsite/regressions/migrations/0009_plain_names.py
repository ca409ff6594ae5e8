from django.db import migrations, models

BASIS_OF_FLAG = {"pooled": "pooled", "gradual": "drift", "provisional": "one_point"}


def to_basis(apps, schema_editor):
    for flag, basis in BASIS_OF_FLAG.items():
        apps.get_model("regressions", "Change").objects.filter(**{flag: True}).update(basis=basis)


def to_flags(apps, schema_editor):
    for flag, basis in BASIS_OF_FLAG.items():
        apps.get_model("regressions", "Change").objects.filter(basis=basis).update(**{flag: True})


class Migration(migrations.Migration):
    # Other apps' earlier migrations use the old names.
    dependencies = [
        ("regressions", "0008_what_dismissals_cover"),
        ("results", "0010_pending_analyses"),
        ("notifications", "0006_offer_untold_relapses"),
        ("lab", "0003_review_from_now"),
    ]
    operations = [
        migrations.RenameModel("Outline", "SeriesSummary"),
        migrations.RenameModel("Omission", "Quarantine"),
        migrations.RenameField("alert", "clearest", "primary_change"),
        migrations.RenameField("alert", "headliner", "title_change"),
        migrations.RenameField("alert", "news_at", "notifiable_at"),
        migrations.RenameField("change", "news", "notifiable"),
        migrations.RenameField("change", "lapsed", "stale"),
        migrations.AlterField(
            "seriessummary",
            "series",
            models.OneToOneField(
                "results.series", models.CASCADE, primary_key=True, related_name="summary", serialize=False
            ),
        ),
        migrations.AlterField(
            "seriessummary",
            "change",
            models.FloatField(null=True, help_text="In percent. Null once the series is stale."),
        ),
        migrations.AlterField(
            "change", "earliest_good", models.ForeignKey("results.run", models.RESTRICT, related_name="+")
        ),
        migrations.AddField(
            "change",
            "basis",
            models.CharField(
                max_length=16,
                default="step",
                choices=[
                    ("step", "a step in this series"),
                    ("one_point", "only the newest point"),
                    ("pooled", "a faint step that other series share"),
                    ("drift", "a slope"),
                ],
            ),
        ),
        migrations.RunPython(to_basis, to_flags),
    ]
