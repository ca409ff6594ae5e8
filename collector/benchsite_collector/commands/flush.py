"""`benchsite-collector flush`."""

from typing import Any

import click

from benchsite_collector.commands.options import settings, site_options
from benchsite_collector.delivery.sender import Sender
from benchsite_collector.errors import Exit
from benchsite_collector.terminal import Terminal


@click.command()
@site_options
@click.pass_obj
def flush(terminal: Terminal, /, **given: Any) -> Exit:
    """Send the runs that are waiting for this site and project."""
    sender = Sender(settings(**given), terminal)
    if not sender.spool.queued():
        terminal.note("Nothing is waiting for this site and project.")
    for queue in sender.spool.queued_elsewhere():
        terminal.note(f"Runs for another site or project are waiting in {queue}")
    return sender.flush()
