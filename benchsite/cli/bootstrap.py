"""Loading Django for a command, with one line for whatever is wrong with the settings or the database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from benchsite.storage import schema

if TYPE_CHECKING:
    from benchsite.projects.models import Project


def load_settings() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.config.settings")
    try:
        settings.DATA_DIR  # noqa: B018 (the first use reads them all)
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"BENCHSITE_DATA_DIR cannot be used: {error}") from None


@contextmanager
def site_as_it_is() -> Iterator[None]:
    load_settings()
    django.setup()
    try:
        yield
    except (schema.SchemaError, OSError) as error:
        raise click.ClickException(str(error)) from None
    except (DatabaseError, sqlite3.Error) as error:
        raise click.ClickException(f"the database cannot be used: {error}") from None


def ready_site() -> None:
    """Load Django and bring the database up to date."""
    with site_as_it_is():
        schema.migrate()


def find_project(slug: str) -> "Project":
    from benchsite.projects.models import Project

    if found := Project.objects.filter(slug=slug).first():
        return found
    raise click.ClickException(f"there is no project {slug} in this site ({settings.DATA_DIR})")
