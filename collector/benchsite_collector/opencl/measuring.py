"""Measuring with the built-in and declared benchmarks, on every OpenCL driver and device."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from benchsite.runs import RunDocument
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Variant
from benchsite_collector.opencl import icd
from benchsite_collector.opencl.protocol import Selection, Target
from benchsite_collector.opencl.supervisor import Supervisor, WorkerLostError
from benchsite_collector.terminal import Terminal


class OpenclMeasurement:
    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.found_device = False
        self.problems: set[str] = set()
        self._assignment = assignment
        self._config = assignment.config
        self._terminal = terminal

    def runs(self, variant: Variant) -> Iterator[RunDocument]:
        environ = self._assignment.environ(variant)
        directory = self._assignment.revision.directory
        selection = Selection(self._config.suite, self._config.benchmarks, self._assignment.filters)
        versions: dict[tuple[str, str], str] = {}
        for library in icd.libraries(environ, directory):
            with closing(
                Supervisor(library, selection, environ, directory, self._config.time_limit)
            ) as driver:
                for target in self._survey(driver, library):
                    if self._is_first_of_its_name(target, library, versions) and target.cases:
                        yield self._measure_target(driver, target, variant)
        self.found_device |= bool(versions)
        if variant.name and not versions:
            self._report(f"the variant {variant.name!r} found no device")

    def _survey(self, driver: Supervisor, library: str) -> list[Target]:
        try:
            survey = driver.survey()
        except WorkerLostError as loss:
            self._report(f"{library} could not be used: {loss}")
            return []
        if not survey.targets:
            self._terminal.note(f"{library} did not load, or has no device here.")
        for problem in survey.problems:
            self._report(problem)
        return survey.targets

    def _is_first_of_its_name(
        self, target: Target, library: str, versions: dict[tuple[str, str], str]
    ) -> bool:
        """A second install of a driver would report to the series of the first."""
        key = target.device.id, target.driver.name
        if key not in versions:
            versions[key] = target.driver.version
            return True
        if versions[key] != target.driver.version:
            self._terminal.warn(
                f"{target.driver.name} {target.driver.version} ({library}) is left out, as "
                f"{versions[key]} was measured on the same device. "
                "To track both, give each a [[variant]] that sets OCL_ICD_VENDORS."
            )
        return False

    def _measure_target(self, driver: Supervisor, target: Target, variant: Variant) -> RunDocument:
        run = self._assignment.empty_run(variant, target.device, target.driver, datetime.now(UTC))
        title = f"Measuring {run.device.id}, {run.driver.name}"
        with self._terminal.progress(title, len(target.cases), "case") as starting:
            for case in target.cases:
                starting(case.blanks[0].benchmark)
                run.results += driver.measure(target.device.id, case)
        return run

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.add(problem)
            self._terminal.warn(problem)
