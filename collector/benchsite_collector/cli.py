"""The `benchsite-collector` command."""

import signal
import sys
from typing import Any

import click

from benchsite_collector import processes
from benchsite_collector.commands.ab import ab
from benchsite_collector.commands.agent import agent
from benchsite_collector.commands.compare import compare
from benchsite_collector.commands.convert import convert
from benchsite_collector.commands.devices import devices
from benchsite_collector.commands.doctor import doctor
from benchsite_collector.commands.flush import flush
from benchsite_collector.commands.import_files import import_files
from benchsite_collector.commands.list_cases import list_cases
from benchsite_collector.commands.run import run
from benchsite_collector.errors import CollectorError, Exit
from benchsite_collector.terminal import Terminal


class _Commands(click.Group):
    """Hands each subcommand the terminal, and exits with the code that it returns."""

    def invoke(self, ctx: click.Context) -> Any:
        terminal = ctx.obj = Terminal()
        # Unwinding, unlike dying, also ends a build that is under way.
        previous = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        try:
            processes.hide_own_variables()
            ctx.exit(int(super().invoke(ctx)))
        except CollectorError as error:
            terminal.error(str(error))
            ctx.exit(int(error.exit_code))
        except OSError as error:
            terminal.error(str(error))
            ctx.exit(int(Exit.CANNOT_MEASURE))
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=_Commands,
    commands=[run, ab, agent, import_files, convert, compare, flush, list_cases, devices, doctor],
    context_settings={"max_content_width": 110},
)
@click.version_option(package_name="benchsite")
def main() -> None:
    """Measure this machine for a benchsite, import what other tools have measured, or compare results."""
