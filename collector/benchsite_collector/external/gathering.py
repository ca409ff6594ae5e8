"""Several commands' results as one run for each device and driver."""

from collections.abc import Sequence

from msgspec.structs import replace

from benchsite.formats.assembly.overrides import UNKNOWN
from benchsite.runs import RunDocument, limits
from benchsite_collector import host
from benchsite_collector.config import External
from benchsite_collector.external.outcome import testbed_of


def gathered(measured: Sequence[tuple[External, RunDocument]]) -> list[RunDocument]:
    """Where two commands describe the device or the driver differently, the first is believed."""
    runs: dict[object, RunDocument] = {}
    for external, part in measured:
        run = runs.setdefault(testbed_of(part), replace(part, results=[], environment={}, components={}))
        if run.driver.version in ("", UNKNOWN):
            run.driver = part.driver
        if not run.device.model:
            run.device = part.device
        run.components = part.components | run.components
        if shown := host.without_secrets(external.variables):
            settings = " ".join(f"{name}={value}" for name, value in shown.items())
            fact = f"env of {external.public_title}"
            earlier = f"{run.environment[fact]}; " if fact in run.environment else ""
            run.environment[fact] = (earlier + settings)[: limits.MESSAGE_CHARACTERS]
        _add(run, part, external)
    return [run for run in runs.values() if run.results]


def _add(run: RunDocument, part: RunDocument, external: External) -> None:
    taken = {result.identity for result in run.results}
    for result in part.results:
        if result.identity in taken:
            result.params = {**result.params, "external": external.title}
        run.results.append(result)
