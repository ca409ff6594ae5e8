import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
        ("results", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("regression", "Regression"),
                            ("improvement", "Improvement"),
                            ("failure", "Failure"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("provisional", "Provisional"),
                            ("open", "Open"),
                            ("fixed", "Fixed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("change_count", models.PositiveIntegerField(default=0)),
                (
                    "rank",
                    models.FloatField(
                        default=0, help_text="Higher for larger, wider and more certain alerts."
                    ),
                ),
                ("suspects", models.JSONField(default=list)),
                ("reasoning", models.TextField(blank=True)),
                ("reach", models.TextField(blank=True)),
                (
                    "cause_keys",
                    models.JSONField(
                        default=list, help_text="Lets the same upgrade find this alert on another day."
                    ),
                ),
                (
                    "triage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("acknowledged", "Acknowledged"),
                            ("expected", "Expected"),
                            ("noise", "Noise"),
                        ],
                        max_length=16,
                    ),
                ),
                ("assignee", models.CharField(blank=True, max_length=150)),
                ("note", models.TextField(blank=True, max_length=10000)),
                (
                    "bug_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(["http", "https"])],
                    ),
                ),
                (
                    "inherited",
                    models.JSONField(
                        default=list, help_text="Alerts whose announcements count for this one."
                    ),
                ),
                ("news_at", models.DateTimeField(help_text="When it became worth announcing.", null=True)),
                (
                    "notification_due",
                    models.BooleanField(default=False, help_text="It changed since channels last looked."),
                ),
                (
                    "first_bad",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="results.run",
                    ),
                ),
                (
                    "last_good",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="results.run",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="absorbed",
                        to="regressions.alert",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("actor", models.CharField(blank=True, max_length=200)),
                ("action", models.CharField(max_length=16)),
                ("detail", models.JSONField(default=dict)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="regressions.alert",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("regression", "Regression"),
                            ("improvement", "Improvement"),
                            ("failure", "Failure"),
                        ],
                        max_length=16,
                    ),
                ),
                ("before", models.FloatField(null=True)),
                ("after", models.FloatField(null=True)),
                ("noise", models.FloatField(default=0)),
                ("score", models.FloatField(default=0, help_text="The evidence, in standard deviations.")),
                (
                    "pooled",
                    models.BooleanField(
                        default=False, help_text="It stands only together with other series."
                    ),
                ),
                ("gradual", models.BooleanField(default=False, help_text="Creep rather than a step.")),
                (
                    "differences",
                    models.JSONField(default=list, help_text="Rows of `Cause`, likeliest first."),
                ),
                (
                    "cleared",
                    models.CharField(
                        blank=True, help_text="`commit` or `setup`, by a crossed run.", max_length=8
                    ),
                ),
                ("lapsed", models.BooleanField(default=False, help_text="Its series is no longer measured.")),
                ("provisional", models.BooleanField(default=False)),
                ("withdrawn", models.BooleanField(default=False)),
                ("ever_confirmed", models.BooleanField(default=False)),
                (
                    "news",
                    models.BooleanField(
                        default=False, help_text="Whether it was recent when first confirmed."
                    ),
                ),
                (
                    "regroup",
                    models.BooleanField(
                        default=True, help_text="Its alert has yet to learn of a change to it."
                    ),
                ),
                (
                    "alert",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="changes",
                        to="regressions.alert",
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="results.branch",
                    ),
                ),
                (
                    "earliest_good",
                    models.ForeignKey(
                        help_text="With `latest_bad`, where noise lets the step be.",
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="results.run",
                    ),
                ),
                (
                    "first_bad",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="results.run"
                    ),
                ),
                (
                    "last_good",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="results.run"
                    ),
                ),
                (
                    "latest_bad",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="results.run"
                    ),
                ),
                (
                    "recovered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="results.run",
                    ),
                ),
                (
                    "series",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="results.series",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="alert",
            name="clearest",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="regressions.change",
            ),
        ),
        migrations.CreateModel(
            name="BenchmarkRule",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "benchmark",
                    models.CharField(help_text="A name, or a pattern with * and ?.", max_length=1000),
                ),
                ("muted", models.BooleanField(default=False)),
                (
                    "least_effect",
                    models.FloatField(
                        blank=True,
                        help_text="In percent.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "benchmark"), name="one_rule_per_pattern")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("regroup", True)), fields=["branch"], name="changes_to_regroup"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["project", "-rank"], name="regressions_project_2515b1_idx"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("notification_due", True)), fields=["project"], name="alerts_to_notify"
            ),
        ),
    ]
