"""Measuring with the built-in and declared benchmarks, on every OpenCL driver and device."""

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
from benchsite_collector.opencl.rounds import Rounds
from benchsite_collector.opencl.supervisor import Supervisor, WorkerLostError
from benchsite_collector.terminal import Terminal

# Seconds after which no more repeats begin.
_QUICK_BUDGET, _FULL_GPU_BUDGET, _FULL_CPU_BUDGET = 20, 270, 480


def clock_warning(title: str, fault: str) -> str:
    return (
        f"{title} has wrong event times: {fault}. The host's clock is used instead, in series of their own "
        "with timed_by=host."
    )


class OpenclMeasurement:
    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.found_device = False
        self.problems: set[str] = set()
        self._assignment = assignment
        self._config = assignment.config
        self._terminal = terminal

    def surveyed(self, variant: Variant) -> Iterator[tuple[Supervisor, Target, str]]:
        """Each device under each driver, with its worker and the name of its variant."""
        assignment, config, environ = self._assignment, self._config, self._assignment.environ(variant)
        directory, named = assignment.revision.directory, variant.drivers or config.drivers
        selection = Selection(config.suite, config.benchmarks, assignment.filters, assignment.params)
        for place in named:
            if not installs.libraries([place], environ, directory):
                self._report(f"drivers: {place} has no .icd file that names a library")
        seen = installs.Installs(installs.libraries(named, environ, directory))
        for library in seen.names:
            with closing(Supervisor(library, selection, environ, directory, config.time_limit)) as driver:
                for target in self._survey(driver, expected=bool(named)):
                    install = seen.variant_of(target, library)
                    name = " ".join(filter(None, [variant.name, install]))
                    if install is not None and assignment.covers(target.device.id, target.driver.name, name):
                        yield driver, target, name
        self.found_device |= bool(seen)
        if variant.name and not seen:
            self._report(f"the variant {variant.name!r} found no device")

    def runs(self, variant: Variant) -> Iterator[RunDocument]:
        for driver, target, name in self.surveyed(variant):
            if target.cases:
                with device_lock.held(target.device.id, self._terminal):
                    run = self._assignment.empty_run(variant, target.device, target.driver, datetime.now(UTC))
                    run.components = run.components | target.components
                    # Before the rounds, which would take the check's time for that of the first case.
                    self._check_clock(driver, target)
                    rounds = Rounds(self._config.processes, self._budget(target), self._terminal)
                    rounds.fill(run, driver, target.device.id, target.cases)
                run.variant = name
                yield run

    def _check_clock(self, driver: Supervisor, target: Target) -> None:
        is_needed = any(case.uses_device_clock for case in target.cases)
        if is_needed and (fault := driver.clock(target.device.id).fault):
            self._terminal.warn(clock_warning(f"{target.driver.name} on {target.device.id}", fault))

    def _survey(self, driver: Supervisor, expected: bool) -> list[Target]:
        """A driver that is merely installed may well have no device here. One that is `expected` may not."""
        try:
            survey = driver.survey()
        except WorkerLostError as loss:
            self._report(f"{driver.library} could not be used: {loss}")
            return []
        if survey.refusal:
            raise SettingsError(survey.refusal)
        if not survey.targets:
            say = self._report if expected else self._terminal.note
            say(f"{driver.library} did not load, or has no device here.")
        for problem in survey.problems:
            self._report(problem)
        return survey.targets

    def _budget(self, target: Target) -> float:
        full = _FULL_CPU_BUDGET if target.device.id.startswith("cpu") else _FULL_GPU_BUDGET
        return self._config.time_budget or (full if self._config.suite == "full" else _QUICK_BUDGET)

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.add(problem)
            self._terminal.warn(problem)
