"""Measuring with every external command of the config."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from benchsite.runs import RunDocument
from benchsite_collector import device_lock
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import External, Variant
from benchsite_collector.external.gathering import gathered
from benchsite_collector.external.tool import Tool
from benchsite_collector.terminal import Terminal


def external_runs(
    assignment: Assignment, variant: Variant, terminal: Terminal, all_tools: bool = False
) -> Iterator[RunDocument]:
    """Commands that declare the same device and driver share a run.

    Unless `all_tools`, one that gave nothing for the filters last time is left out.
    """
    scope = f"{assignment.config.project}\n{variant.name}"
    groups: dict[object, list[Tool]] = defaultdict(list)
    for external in assignment.config.external:
        tool = Tool(external, assignment.revision.directory, assignment.environ(variant), scope)
        if (all_tools or tool.may_match(assignment.filters)) and assignment.covers(
            external.device, external.driver, None
        ):
            groups[external.device, external.driver].append(tool)
    for tools in groups.values():
        # Nothing says which device another tool uses, so it has the whole machine to itself.
        with device_lock.held(None, terminal):
            started_at = datetime.now(UTC)
            measured = [pair for tool in tools for pair in _measure(tool, assignment.filters, terminal)]
        for part in gathered(measured):
            run = assignment.empty_run(variant, part.device, part.driver, started_at)
            run.variant = " ".join(filter(None, [run.variant, part.variant]))
            run.environment |= part.environment
            run.components, run.results = part.components, part.results
            if assignment.covers(part.device.id, part.driver.name, run.variant):
                yield run


def _measure(tool: Tool, filters: list[str], terminal: Terminal) -> list[tuple[External, RunDocument]]:
    external = tool.external
    with terminal.progress(f"Running {external.title}", external.repeats, "time") as starting:
        outcome = tool.measure(filters, starting)
    for warning in filter(None, [*outcome.warnings, outcome.fault]):
        terminal.warn(f"{external.title}: {warning}")
    return [(external, run) for run in outcome.runs]
