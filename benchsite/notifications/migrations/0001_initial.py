import uuid

import django.core.validators
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")],
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                ("to", models.JSONField(default=list)),
                ("url", models.CharField(blank=True, max_length=2000)),
                ("secret", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kinds",
                    models.JSONField(
                        default=list, help_text="Kinds of alert. Empty means all but improvements."
                    ),
                ),
                ("benchmarks", models.JSONField(default=list, help_text="Patterns. Empty means all.")),
                (
                    "devices",
                    models.JSONField(default=list, help_text="Patterns for a device's id, model or machine."),
                ),
                (
                    "least_percent",
                    models.FloatField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "digest",
                    models.BooleanField(
                        default=False, help_text="One summary a day instead of a message an alert."
                    ),
                ),
                (
                    "digest_hour",
                    models.PositiveSmallIntegerField(
                        default=7, help_text="UTC.", validators=[django.core.validators.MaxValueValidator(23)]
                    ),
                ),
                ("digested_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "paused_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Its next attempt waits for this."
                    ),
                ),
                (
                    "last_error",
                    models.CharField(blank=True, help_text="Cleared by the next success.", max_length=500),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4,
                        help_text="The same in every attempt, so receivers can drop repeats.",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("alert", "Alert"),
                            ("fixed", "Fixed"),
                            ("relapse", "Relapse"),
                            ("digest", "Digest"),
                            ("test", "Test"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "since",
                    models.DateTimeField(
                        help_text="A digest covers the time from this to `created_at`.", null=True
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
    ]
