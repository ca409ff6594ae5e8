"""`benchsite-collector doctor`."""

from typing import Any

import click

from benchsite_collector import checkup
from benchsite_collector.commands.options import settings, site_options
from benchsite_collector.errors import Exit
from benchsite_collector.terminal import Terminal


@click.command()
@site_options
@click.pass_obj
def doctor(terminal: Terminal, /, **given: Any) -> Exit:
    """Check the drivers, this machine's quietness, the site and the token. It changes nothing."""
    levels = set()
    for finding in checkup.findings(settings(**given), terminal):
        terminal.say(f"{finding.level:8} {finding.text}")
        levels.add(finding.level)
    return Exit.CANNOT_MEASURE if "problem" in levels else Exit.OK
