import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Commit",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("hash", models.CharField(max_length=200)),
                (
                    "stem",
                    models.CharField(
                        help_text="What every spelling of the hash starts with.", max_length=200
                    ),
                ),
                ("time", models.DateTimeField(null=True)),
                (
                    "first_run_at",
                    models.DateTimeField(help_text="Stands in for an unknown `time`.", null=True),
                ),
                ("subject", models.TextField(blank=True)),
                (
                    "position",
                    models.BigIntegerField(default=0, help_text="See benchsite.results.commits.ordering."),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="results.commit",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="commits",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Branch",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="branches",
                        to="projects.project",
                    ),
                ),
                ("dropped_commits", models.ManyToManyField(related_name="+", to="results.commit")),
                (
                    "head",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="results.commit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Machine",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="machines",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("key", models.CharField(max_length=200)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("properties", models.JSONField(default=dict)),
                ("last_run_at", models.DateTimeField()),
                (
                    "machine",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="devices",
                        to="results.machine",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("key", models.CharField(help_text="The client's id.", max_length=128)),
                ("digest", models.CharField(max_length=64)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("trend", "Trend"),
                            ("confirm", "Confirm"),
                            ("bisect", "Bisect"),
                            ("experiment", "Experiment"),
                        ],
                        max_length=16,
                    ),
                ),
                ("pull_request", models.PositiveIntegerField(null=True)),
                ("host", models.CharField(blank=True, max_length=200)),
                ("telemetry", models.JSONField(default=dict)),
                ("result_count", models.PositiveIntegerField()),
                ("failure_count", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField()),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                (
                    "position",
                    models.BigIntegerField(
                        help_text="Its commit's, else its start; here so that one index orders runs."
                    ),
                ),
                (
                    "dropped",
                    models.BooleanField(default=False, help_text="Its commit was force-pushed away."),
                ),
                (
                    "off_setup",
                    models.BooleanField(default=False, help_text="An old commit on a later setup."),
                ),
                ("invalid", models.BooleanField(default=False)),
                ("invalid_reason", models.CharField(blank=True, max_length=500)),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="runs", to="results.branch"
                    ),
                ),
                (
                    "commit",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="runs",
                        to="results.commit",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="projects.project",
                    ),
                ),
                (
                    "pull_request_base",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="results.commit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AnalysisMark",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "due_at",
                    models.DateTimeField(help_text="When it was made, or when to try again after an error."),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="analysis_marks",
                        to="projects.project",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="analysis_marks",
                        to="results.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Setup",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("digest", models.CharField(max_length=32)),
                ("driver_version", models.CharField(blank=True, max_length=200)),
                ("driver_from_commit", models.BooleanField(default=False)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("serial", models.CharField(blank=True, max_length=200)),
                ("environment", models.JSONField(default=dict)),
                ("components", models.JSONField(default=dict)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="setup",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.RESTRICT, related_name="runs", to="results.setup"
            ),
        ),
        migrations.CreateModel(
            name="Testbed",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("driver", models.CharField(max_length=200)),
                ("variant", models.CharField(blank=True, max_length=200)),
                (
                    "alternating_versions",
                    models.JSONField(
                        default=list, help_text="Driver versions that take turns here and should be variants."
                    ),
                ),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="testbeds",
                        to="results.device",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="testbeds",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Series",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "case",
                    models.CharField(
                        db_index=True, help_text="Digest of benchmark, params and metric.", max_length=32
                    ),
                ),
                ("benchmark", models.CharField(max_length=1000)),
                ("params", models.JSONField(default=dict)),
                ("metric", models.CharField(blank=True, max_length=200)),
                (
                    "label",
                    models.TextField(
                        help_text="Benchmark, params and metric in one line, to show and search."
                    ),
                ),
                (
                    "unit",
                    models.CharField(
                        blank=True, help_text="Blank until the first number arrives.", max_length=200
                    ),
                ),
                (
                    "better",
                    models.CharField(
                        blank=True, choices=[("lower", "Lower"), ("higher", "Higher")], max_length=8
                    ),
                ),
                ("archived", models.BooleanField(default=False)),
                (
                    "testbed",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="series",
                        to="results.testbed",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "series",
            },
        ),
        migrations.AddField(
            model_name="run",
            name="testbed",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="results.testbed",
            ),
        ),
        migrations.CreateModel(
            name="Text",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("digest", models.CharField(max_length=32)),
                ("content", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "series", "run", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("value", models.FloatField(null=True)),
                (
                    "status",
                    models.SmallIntegerField(
                        choices=[(0, "ok"), (1, "failed"), (2, "skipped"), (3, "suspect")]
                    ),
                ),
                ("samples", models.BinaryField(help_text="See benchsite.results.samples.", null=True)),
                ("summary", models.JSONField(null=True)),
                ("flags", models.JSONField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="results", to="results.run"
                    ),
                ),
                (
                    "series",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="results.series",
                    ),
                ),
                (
                    "command",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="results.text",
                    ),
                ),
                (
                    "log",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="results.text",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="results.text",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="results.text",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="commit",
            index=models.Index(fields=["project", "stem"], name="results_com_project_484a62_idx"),
        ),
        migrations.AddConstraint(
            model_name="commit",
            constraint=models.UniqueConstraint(fields=("project", "hash"), name="one_commit_per_hash"),
        ),
        migrations.AddConstraint(
            model_name="branch",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_branch_per_name"),
        ),
        migrations.AddConstraint(
            model_name="machine",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_machine_per_name"),
        ),
        migrations.AddConstraint(
            model_name="device",
            constraint=models.UniqueConstraint(fields=("machine", "key"), name="one_device_per_id"),
        ),
        migrations.AddConstraint(
            model_name="setup",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_setup_per_digest"),
        ),
        migrations.AddConstraint(
            model_name="testbed",
            constraint=models.UniqueConstraint(fields=("device", "driver", "variant"), name="one_testbed"),
        ),
        migrations.AddConstraint(
            model_name="series",
            constraint=models.UniqueConstraint(
                condition=models.Q(("archived", False)), fields=("testbed", "case"), name="one_live_series"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["testbed", "position", "started_at"], name="results_run_testbed_129edf_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "started_at"], name="results_run_project_53288e_idx"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_run_per_id"),
        ),
        migrations.AddConstraint(
            model_name="text",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_text_per_digest"),
        ),
    ]
