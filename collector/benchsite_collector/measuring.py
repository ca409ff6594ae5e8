"""Measuring every variant, driver and device, to give a run document for each."""

import socket
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from benchsite.runs import Machine, Result, RunDocument
from benchsite.runs.document import Purpose
from benchsite_collector import host, processes
from benchsite_collector.config import Config, Variant
from benchsite_collector.errors import CollectorError
from benchsite_collector.opencl import icd
from benchsite_collector.opencl.protocol import Selection, Target
from benchsite_collector.opencl.supervisor import Supervisor, WorkerLostError
from benchsite_collector.source.revision import Revision
from benchsite_collector.terminal import Terminal

_NO_DRIVER = (
    "no OpenCL driver with a device was found. Install your GPU's driver, or PoCL to measure the CPU "
    "(on Debian and Ubuntu: apt-get install pocl-opencl-icd), or point OCL_ICD_VENDORS at one"
)


@dataclass(frozen=True)
class Assignment:
    config: Config
    filters: list[str]
    purpose: Purpose
    revision: Revision


class Measurement:
    """Iterate for the runs, each as it ends. `complete` then says whether all that was asked for passed."""

    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.complete = True
        self._assignment = assignment
        self._config = assignment.config
        self._terminal = terminal
        self._problems: set[str] = set()
        self._found_device = False

    def __iter__(self) -> Iterator[RunDocument]:
        measured = False
        for variant in self._config.variant or [Variant(name="")]:
            for run in self._measure_variant(variant):
                measured = True
                yield run
        if not self._found_device:
            raise CollectorError(_NO_DRIVER)
        if not measured:
            filters = " or ".join(self._assignment.filters)
            raise CollectorError(
                f"no benchmark matches {filters}" if filters else "there is nothing to measure"
            )

    def _measure_variant(self, variant: Variant) -> Iterator[RunDocument]:
        environ = processes.child_environment() | variant.variables
        directory = self._assignment.revision.directory
        selection = Selection(self._config.suite, self._config.benchmarks, self._assignment.filters)
        versions: dict[tuple[str, str], str] = {}
        for library in icd.libraries(environ, directory):
            with closing(
                Supervisor(library, selection, environ, directory, self._config.time_limit)
            ) as driver:
                for target in self._survey(driver, library):
                    if self._is_first_of_its_name(target, library, versions) and target.cases:
                        yield self._measure_target(driver, target, variant, environ)
        self._found_device |= bool(versions)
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

    def _measure_target(
        self, driver: Supervisor, target: Target, variant: Variant, environ: Mapping[str, str]
    ) -> RunDocument:
        revision, repository = self._assignment.revision, self._config.repository
        started_at, hostname = datetime.now(UTC), socket.gethostname()
        telemetry = host.telemetry() | revision.telemetry
        device = replace(target.device, id=self._config.devices.get(target.device.id, target.device.id))
        results: list[Result] = []
        with self._terminal.progress(f"{device.id}, {target.driver.name}", len(target.cases)) as starting:
            for case in target.cases:
                starting(case.blanks[0].benchmark)
                results += driver.measure(target.device.id, case)
        self.complete &= all(result.status != "failed" for result in results)
        return RunDocument(
            id=f"{started_at:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:12]}",
            purpose=self._assignment.purpose,
            started_at=started_at,
            machine=Machine(self._config.machine or hostname, hostname),
            device=device,
            driver=replace(
                target.driver, from_commit=bool(repository and repository.driver == target.driver.name)
            ),
            variant=variant.name,
            commit=revision.commit,
            pull_request=revision.pull_request,
            environment=host.environment(environ, variant.env),
            telemetry=telemetry,
            results=results,
        )

    def _report(self, problem: str) -> None:
        self.complete = False
        if problem not in self._problems:
            self._problems.add(problem)
            self._terminal.warn(problem)
