import os
import sqlite3
from typing import TYPE_CHECKING

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

if TYPE_CHECKING:
    from benchsite.projects.models import Project


def ready_site() -> None:
    """Load Django and bring the database up to date."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.config.settings")
    try:
        django.setup()
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", interactive=False, verbosity=0)
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"BENCHSITE_DATA_DIR cannot be used: {error}") from None
    except (DatabaseError, sqlite3.Error) as error:
        raise click.ClickException(f"the database cannot be used: {error}") from None


def find_project(slug: str) -> "Project":
    from benchsite.projects.models import Project

    if found := Project.objects.filter(slug=slug).first():
        return found
    raise click.ClickException(f"there is no project {slug} in this site ({settings.DATA_DIR})")
