"""Judging one execution, whatever its exit status claims, and pooling the repeats."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from benchsite.formats import FormatError, Hints, Overrides, convert
from benchsite.formats.assembly.results import overrule
from benchsite.runs import Result, RunDocument, units
from benchsite_collector.backends.external.execution import Execution
from benchsite_collector.config import External

# BabelStream, for one, says this on its standard error, prints its table and exits with 0.
_COMPLAINT = re.compile(
    r"^.{0,200}?(?:validation|verification) (?:has |is )?fail.{0,200}", re.IGNORECASE | re.MULTILINE
)
_WORST_FIRST = ("failed", "suspect", "ok", "skipped")


@dataclass
class Outcome:
    runs: list[RunDocument] = field(default_factory=list)
    fault: str = ""
    warnings: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        return [result for run in self.runs for result in run.results]


def judge(execution: Execution, external: External) -> Outcome:
    overrides = Overrides(
        device=external.device,
        driver=external.driver,
        driver_version=external.driver_version,
        suite_version=external.version,
    )
    fault = execution.fault and f"the command {execution.fault}"
    try:
        conversion = convert(execution.output, overrides=overrides, hints=Hints(better=external.better))
    except FormatError as error:
        cause = f"its output cannot be read: {error}" if execution.output.strip() else "it printed nothing"
        return Outcome(fault=fault or f"the command exited with status 0, but {cause}")
    outcome = Outcome(conversion.runs, fault, conversion.warnings)
    passed = [result for result in outcome.results if result.status == "ok"]
    # A suite that names its failures and then exits with an error has told us which results to trust.
    owned_up = not execution.cut_short and any(result.status == "failed" for result in outcome.results)
    complaint = _COMPLAINT.search(execution.errors)
    for result in passed:
        # An error that the tool chose may be about any of its rows. A crash is about none that it finished.
        if fault and not execution.cut_short and not owned_up:
            overrule(result, "failed", fault)
        elif complaint and not owned_up:
            overrule(result, "suspect", complaint[0].strip())
    return outcome


def testbed_of(run: RunDocument) -> tuple[str, str, str]:
    return run.device.id, run.driver.name, run.variant


def pooled(runs: Iterable[RunDocument]) -> list[RunDocument]:
    """One run for each device, driver and variant, in which each repeat is a sample."""
    firsts: dict[object, RunDocument] = {}
    repeats: dict[object, dict[object, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        firsts.setdefault(testbed_of(run), run)
        for result in run.results:
            repeats[testbed_of(run)][result.identity].append(result)
    return [replace(run, results=list(map(_pooled, repeats[line].values()))) for line, run in firsts.items()]


def _pooled(repeats: Sequence[Result]) -> Result:
    worst = min(repeats, key=lambda result: _WORST_FIRST.index(result.status))
    passed = [(result, result.number) for result in repeats if result.status == "ok"]
    if worst.status != "ok" or len(passed) == 1:
        return worst
    try:
        samples = [(number or 0) * units.factor(result.unit, worst.unit) for result, number in passed]
    except units.UnitError as error:
        return overrule(worst, "failed", f"its repeats disagree on the unit: {error}")
    # Each repeat's own statistics describe that process alone.
    return replace(worst, samples=samples, value=None, summary={})
