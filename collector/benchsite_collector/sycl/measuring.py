"""Measuring with the SYCL program, for every compiler and each of its devices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from benchsite.runs import Device, Driver, Result, RunDocument
from benchsite_collector import device_lock, host
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Variant
from benchsite_collector.labels import case_label, matches
from benchsite_collector.opencl.measuring import clock_warning
from benchsite_collector.opencl.protocol import Measured, PlannedCase
from benchsite_collector.opencl.rounds import Rounds
from benchsite_collector.sensors.base import Sensor
from benchsite_collector.sensors.watch import Watch, sensor_for
from benchsite_collector.sycl.compiler import Compiler, compilers
from benchsite_collector.sycl.devices import Target, targets
from benchsite_collector.sycl.execution import SyclError
from benchsite_collector.sycl.program import Program
from benchsite_collector.terminal import Terminal
from benchsite_kernels.harness.declaration import TIMED_BY_HOST

# Known here too, so that a filter for something else neither waits for a build nor fails with it.
BENCHMARKS = (
    "SubmitKernel",
    "QueueMemcpy",
    "QueueInOrderMemcpy",
    "StreamMemory",
    "FirstTouch",
    "MatMul",
    "Reduction",
    "ReductionSetup",
)
_WHOLE_PROGRAM = "SYCL program"
# Seconds on one device after which no more repeats begin.
_BUDGET = 60


def sycl_runs(assignment: Assignment, variant: Variant, terminal: Terminal) -> Iterator[RunDocument]:
    """A run for each compiler, back end and device. Without a compiler there is none."""
    if not _may_match(assignment.filters):
        return
    environ, directory = assignment.environ(variant), assignment.revision.directory
    for path in compilers(environ, directory):
        yield from _Measurement(Compiler(path, environ, directory), assignment, variant, terminal).runs()


def _may_match(filters: Sequence[str]) -> bool:
    beginnings = [re.split(r"[*?\[ ]", glob)[0] for glob in filters]
    return not filters or any(name.startswith(start) for start in beginnings for name in BENCHMARKS)


def _is_chosen(blank: Result, filters: Sequence[str]) -> bool:
    """A case answers to the label that it has by the device's clock too."""
    usual = {name: value for name, value in blank.params.items() if name not in TIMED_BY_HOST}
    return matches(filters, blank, case_label(replace(blank, params=usual)))


@dataclass(frozen=True)
class _Watched:
    """The program as `Rounds` drives it."""

    program: Program
    device_number: int
    sensor: Sensor

    def measure(self, device_id: str, case: PlannedCase) -> Measured:
        watch = Watch(self.sensor)
        with watch():
            result = self.program.measure(self.device_number, case.blanks[0])
        return Measured([result], watch.figures, watch.throttles)

    def close(self) -> None:
        """Every case has had a process of its own already."""


@dataclass(frozen=True)
class _Measurement:
    compiler: Compiler
    assignment: Assignment
    variant: Variant
    terminal: Terminal

    def runs(self) -> Iterator[RunDocument]:
        stage = f"could not be built: {self.compiler.path}"
        try:
            with self.compiler.built(self.terminal) as path:
                stage = "could not list its devices: it"
                program = Program(path, self.compiler.launcher, self.assignment.config.time_limit)
                for target in self._targets(program):
                    if self.assignment.covers(target.device.id, target.driver.name, self.variant.name):
                        yield from self._measure(program, target)
        except SyclError as error:
            # Only the program could name a device, so this goes to the one that every machine has.
            yield self._failure(
                Device("cpu", host.cpu_model()), Driver(self.compiler.implementation), stage, error
            )

    def _targets(self, program: Program) -> list[Target]:
        """A second install of a driver would report to the series of the first."""
        firsts: dict[tuple[str, str], Target] = {}
        for target in targets(self.compiler.implementation, program.devices()):
            first = firsts.setdefault((target.device.id, target.driver.name), target)
            if first.driver.version != target.driver.version:
                self.terminal.warn(
                    f"{target.driver.name} {target.driver.version} is left out, as {first.driver.version} is "
                    "measured on the same device. To track both, give each a [[variant]] that sets "
                    "OCL_ICD_VENDORS."
                )
        if not firsts:
            self.terminal.note(f"{self.compiler.implementation} has no device here.")
        return list(firsts.values())

    def _measure(self, program: Program, target: Target) -> Iterator[RunDocument]:
        try:
            # To list its cases, the program times a kernel by both clocks.
            with device_lock.held(target.device.id, self.terminal):
                listed = program.cases(target.number)
        except SyclError as error:
            yield self._failure(target.device, target.driver, "could not list its cases: it", error)
            return
        if not (blanks := [one for one in listed if _is_chosen(one, self.assignment.filters)]):
            return
        if any(TIMED_BY_HOST.items() <= blank.params.items() for blank in blanks):
            title = f"{target.driver.name} on {target.device.id}"
            self.terminal.warn(clock_warning(title, "they are missing, or disagree with the host's clock"))
        with device_lock.held(target.device.id, self.terminal):
            run = self._empty_run(target.device, target.driver)
            config = self.assignment.config
            rounds = Rounds(config.processes, config.time_budget or _BUDGET, self.terminal)
            cases = [PlannedCase(case_label(blank), [blank]) for blank in blanks]
            watched = _Watched(program, target.number, sensor_for(target.device.id))
            rounds.fill(run, watched, target.device.id, cases)
        yield run

    def _failure(self, device: Device, driver: Driver, stage: str, error: SyclError) -> RunDocument:
        message = f"the SYCL program {stage} {error}"
        self.terminal.warn(f"{driver.name}: {message}")
        run = self._empty_run(device, driver)
        run.results = [Result(_WHOLE_PROGRAM, status="failed", message=message, log=error.log)]
        return run

    def _empty_run(self, device: Device, driver: Driver) -> RunDocument:
        run = self.assignment.empty_run(self.variant, device, driver, datetime.now(UTC))
        run.components = run.components | {"sycl_compiler": self.compiler.version or "unknown"}
        return run
