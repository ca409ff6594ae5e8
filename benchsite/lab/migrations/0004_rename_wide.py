from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("lab", "0003_review_from_now")]

    operations = [migrations.RenameField("job", "wide", "all_benchmarks")]
