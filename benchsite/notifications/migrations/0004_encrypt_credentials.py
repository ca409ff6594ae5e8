from django.db import migrations, models

from benchsite.notifications import encryption


def converting(convert):
    def run(apps, schema_editor):
        channels = apps.get_model("notifications", "Channel").objects
        for channel_id, url, secret in list(channels.values_list("id", "encrypted_url", "encrypted_secret")):
            channels.filter(id=channel_id).update(
                encrypted_url=convert(url), encrypted_secret=convert(secret)
            )

    return run


class Migration(migrations.Migration):
    dependencies = [("notifications", "0003_lab")]

    operations = [
        migrations.AddField(
            "channel",
            "suspended",
            models.BooleanField(
                default=False, help_text="It sends nothing until an admin saves or tests it."
            ),
        ),
        migrations.AddField(
            "delivery",
            "accepted_for",
            models.JSONField(default=list, help_text="The addresses that the mail server took it for."),
        ),
        migrations.AddField(
            "delivery",
            "refused_for",
            models.JSONField(default=dict, help_text="The mail server's final refusals, by address."),
        ),
        migrations.AddField(
            "delivery",
            "retry_at",
            models.DateTimeField(null=True, help_text="Later messages go ahead of it until then."),
        ),
        migrations.AddField("delivery", "requeued_at", models.DateTimeField(null=True)),
        migrations.RenameField("channel", "url", "encrypted_url"),
        migrations.RenameField("channel", "secret", "encrypted_secret"),
        migrations.AlterField("channel", "encrypted_url", models.TextField(blank=True)),
        migrations.AlterField("channel", "encrypted_secret", models.TextField(blank=True)),
        migrations.RunPython(converting(encryption.encrypt), converting(encryption.decrypt)),
    ]
