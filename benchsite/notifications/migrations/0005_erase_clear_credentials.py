from django.db import migrations


def rewrite_files(apps, schema_editor):
    """Both databases leave old rows in their files, those of removed channels included."""
    with schema_editor.connection.cursor() as cursor:
        if schema_editor.connection.vendor == "postgresql":
            cursor.execute("VACUUM (FULL, ANALYZE) notifications_channel")
        else:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Migration(migrations.Migration):
    # VACUUM cannot run in a transaction.
    atomic = False

    dependencies = [("notifications", "0004_encrypt_credentials")]

    operations = [migrations.RunPython(rewrite_files, migrations.RunPython.noop)]
