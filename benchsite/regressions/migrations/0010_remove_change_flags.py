"""Apart from the one before, since PostgreSQL cannot alter a table in the transaction that updated its rows."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("regressions", "0009_plain_names")]
    operations = [migrations.RemoveField("change", flag) for flag in ("pooled", "gradual", "provisional")]
