from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0006_offer_untold_relapses")]
    operations = [
        migrations.AlterField(
            "channel", "kind", models.CharField(max_length=16, help_text="A key of `channels.KINDS`.")
        ),
        migrations.AlterField(
            "channel",
            "reported_run_id",
            models.PositiveIntegerField(
                default=0, help_text="The last run of a pull request that it was due to hear of."
            ),
        ),
    ]
