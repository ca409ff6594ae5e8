"""The `benchsite` command. Django is loaded inside each subcommand, once its settings are known."""

import click

from benchsite.cli import accounts, merge, serve


@click.group()
@click.version_option(package_name="benchsite")
def main() -> None:
    """Run and administer a benchsite. Settings come from BENCHSITE_* variables."""


for command in (serve.serve, accounts.project, accounts.token, accounts.user, accounts.member, merge.merge):
    main.add_command(command)
