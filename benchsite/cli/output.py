"""Printing names that come from uploads, which must not steer the terminal."""

import unicodedata
from typing import Any

import click

# Control characters, those that turn the direction of text or hide in it, and line and paragraph separators.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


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
