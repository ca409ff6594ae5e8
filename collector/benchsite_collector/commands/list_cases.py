"""`benchsite-collector list`."""

from pathlib import Path

import click
from msgspec.structs import replace

from benchsite_collector.backends.cuda import availability
from benchsite_collector.backends.declared.protocol import Selection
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
    from benchsite_collector.backends.declared import catalogue_page, overrides, selection

    config = settings(config_file, suite=suite)
    root = Path(config.repository.path) if config.repository else Path()
    wanted = Selection(config.suite, [str(root / file) for file in config.benchmarks], list(filters), params)
    benchmarks, problems = selection.load(wanted)
    for problem in problems:
        terminal.warn(problem)
    if markdown:
        click.echo(catalogue_page.markdown(benchmarks), nl=False)
        return Exit.SOME_FAILED if problems else Exit.OK
    places = {"CPU": (wanted, True), "GPU": (wanted, False)} if config.needs_opencl else {}
    if config.has_declared_benchmarks and availability.is_used(config, config.variants):
        places["CUDA"] = replace(wanted, api="cuda"), False
    try:
        cases = {place: selection.cases(benchmarks, own, cpu=cpu) for place, (own, cpu) in places.items()}
    except overrides.OverrideError as error:
        raise SettingsError(str(error)) from None
    for label in sorted(
        {label: None for own in cases.values() for label in own}, key=lambda one: one.split()[0]
    ):
        where = [place for place, own in cases.items() if label in own]
        terminal.say(label if len(where) == len(cases) else f"{label}  ({', '.join(where)})")
    on_cpu, on_gpu = cases.get("CPU", ()), cases.get("GPU", ())
    if "CUDA" in cases:
        terminal.note(f"{counted(len(cases['CUDA']), 'case')} under CUDA.")
    if config.needs_opencl or not cases:
        terminal.note(f"{counted(len(on_cpu), 'case')} on a CPU, and {len(on_gpu):,} on a GPU.")
    return Exit.SOME_FAILED if problems else Exit.OK
