"""Measuring with the built-in and declared benchmarks, on every OpenCL driver and device."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from benchsite.runs import RunDocument
from benchsite_collector import device_lock
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Variant
from benchsite_collector.errors import SettingsError
from benchsite_collector.opencl import installs
from benchsite_collector.opencl.protocol import Selection, Target
from benchsite_collector.opencl.rounds import AGREEMENT, Rounds
from benchsite_collector.opencl.supervisor import Supervisor, WorkerLostError
from benchsite_collector.sensors.watch import summed_up
from benchsite_collector.terminal import Terminal

# Seconds after which no more repeats begin.
_QUICK_BUDGET, _FULL_GPU_BUDGET, _FULL_CPU_BUDGET = 20, 270, 480
_DOUBTS = {
    "unsettled": f"never settled within {AGREEMENT:.0%}",
    "unrepeated": "could not be repeated in the time",
    "throttled": "were taken while the device was throttled",
}


class OpenclMeasurement:
    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.found_device = False
        self.problems: set[str] = set()
        self._assignment = assignment
        self._config = assignment.config
        self._terminal = terminal

    def surveyed(self, variant: Variant) -> Iterator[tuple[Supervisor, Target, str]]:
        """Each device under each driver, with its worker and the name of its variant."""
        config, environ = self._config, self._assignment.environ(variant)
        directory, seen = self._assignment.revision.directory, installs.Installs()
        selection = Selection(
            config.suite, config.benchmarks, self._assignment.filters, self._assignment.params
        )
        for library in installs.libraries(variant.drivers or config.drivers, environ, directory):
            with closing(Supervisor(library, selection, environ, directory, config.time_limit)) as driver:
                for target in self._survey(driver):
                    if (install := seen.variant_of(target, library)) is not None:
                        yield driver, target, " ".join(filter(None, [variant.name, install]))
        self.found_device |= bool(seen)
        if variant.name and not seen:
            self._report(f"the variant {variant.name!r} found no device")

    def runs(self, variant: Variant) -> Iterator[RunDocument]:
        for driver, target, name in self.surveyed(variant):
            if target.cases:
                with device_lock.held(target.device.id, self._terminal):
                    run = self._measure_target(driver, target, variant)
                run.variant = name
                yield run

    def _survey(self, driver: Supervisor) -> list[Target]:
        try:
            survey = driver.survey()
        except WorkerLostError as loss:
            self._report(f"{driver.library} could not be used: {loss}")
            return []
        if survey.refusal:
            raise SettingsError(survey.refusal)
        if not survey.targets:
            self._terminal.note(f"{driver.library} did not load, or has no device here.")
        for problem in survey.problems:
            self._report(problem)
        return survey.targets

    def _measure_target(self, driver: Supervisor, target: Target, variant: Variant) -> RunDocument:
        run = self._assignment.empty_run(variant, target.device, target.driver, datetime.now(UTC))
        rounds = Rounds(self._config.processes, self._budget(target), self._terminal)
        title = f"Measuring {run.device.id}, {run.driver.name}"
        tallies = rounds.measure(driver, target.device.id, target.cases, title)
        run.results = [result for tally in tallies for result in tally.results()]
        repeats = [repeat for tally in tallies for repeat in tally.repeats]
        run.telemetry |= summed_up(
            [one.readings for one in repeats], {why for one in repeats for why in one.throttles}
        )
        flagged = Counter(flag for result in run.results for flag in result.flags)
        for flag, doubt in _DOUBTS.items():
            if flagged[flag] and (flag != "unrepeated" or self._config.processes > 1):
                self._terminal.note(
                    f"{flagged[flag]} of {len(run.results)} results {doubt}, and are marked {flag}."
                )
        return run

    def _budget(self, target: Target) -> float:
        full = _FULL_CPU_BUDGET if target.device.id.startswith("cpu") else _FULL_GPU_BUDGET
        return self._config.time_budget or (full if self._config.suite == "full" else _QUICK_BUDGET)

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.add(problem)
            self._terminal.warn(problem)
