"""What the commands share: loading Django, and printing text that must not steer the terminal."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from benchsite.storage import schema

# Control characters, those that turn the direction of text or hide in it, and line and paragraph separators.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}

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


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would obey written as an escape."""
    return "".join(ascii(one)[1:-1] if unicodedata.category(one) in _UNPRINTABLE else one for one in text)


def say(line: str, err: bool = False) -> None:
    click.echo(printable(line), err=err)


class Commands(click.Group):
    """Makes the error messages of all its commands printable."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            message = "\n".join(map(printable, error.format_message().split("\n")))
            if message == error.format_message():
                raise
            raise click.ClickException(message) from None
