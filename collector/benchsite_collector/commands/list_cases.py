"""`benchsite-collector list`."""

from pathlib import Path

import click

from benchsite_collector.backends.opencl.protocol import Selection
from benchsite_collector.commands.options import choice_options, config_option, settings
from benchsite_collector.config import Suite
from benchsite_collector.errors import Exit, SettingsError
from benchsite_collector.terminal import Terminal, counted


@click.command("list")
@choice_options
@click.option("--markdown", is_flag=True, help="Print the catalogue of the benchmarks instead.")
@config_option
@click.pass_obj
def list_cases(
    terminal: Terminal,
    /,
    suite: Suite | None,
    filters: tuple[str, ...],
    params: dict[str, list[str]],
    markdown: bool,
    config_file: Path | None,
) -> Exit:
    """Print the cases that `run` would measure with the same options, as `--filter` names them."""
    # These load pyopencl, which other commands leave to their workers.
    from benchsite_collector.backends.opencl import catalogue_page, overrides, selection

    config = settings(config_file, suite=suite)
    root = Path(config.repository.path) if config.repository else Path()
    wanted = Selection(config.suite, [str(root / file) for file in config.benchmarks], list(filters), params)
    benchmarks, problems = selection.load(wanted)
    for problem in problems:
        terminal.warn(problem)
    if markdown:
        click.echo(catalogue_page.markdown(benchmarks), nl=False)
        return Exit.SOME_FAILED if problems else Exit.OK
    try:
        on_cpu, on_gpu = (selection.cases(benchmarks, wanted, cpu=cpu) for cpu in (True, False))
    except overrides.OverrideError as error:
        raise SettingsError(str(error)) from None
    for label in sorted(on_cpu | on_gpu, key=lambda label: label.split()[0]):
        terminal.say(
            label
            + ("" if label in on_cpu and label in on_gpu else "  (CPU)" if label in on_cpu else "  (GPU)")
        )
    terminal.note(f"{counted(len(on_cpu), 'case')} on a CPU, and {len(on_gpu):,} on a GPU.")
    return Exit.SOME_FAILED if problems else Exit.OK
