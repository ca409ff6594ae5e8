"""Doing an assignment: for each variant, the OpenCL benchmarks and then the external tools."""

from collections.abc import Iterator

from benchsite.runs import RunDocument
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Variant
from benchsite_collector.errors import CollectorError
from benchsite_collector.external.measuring import external_runs
from benchsite_collector.opencl.measuring import OpenclMeasurement
from benchsite_collector.terminal import Terminal

_NO_DRIVER = (
    "no OpenCL driver with a device was found. Install your GPU's driver, or PoCL to measure the CPU "
    "(on Debian and Ubuntu: apt-get install pocl-opencl-icd), or point OCL_ICD_VENDORS at one"
)


class Measurement:
    """Iterate for the runs, each as it ends. `complete` then says whether all that was asked for passed."""

    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.complete = True
        self._assignment = assignment
        self._terminal = terminal
        self._opencl = OpenclMeasurement(assignment, terminal)
        self._needs_opencl = assignment.config.suite != "none" or bool(assignment.config.benchmarks)

    def __iter__(self) -> Iterator[RunDocument]:
        measured = False
        for run in self._runs():
            measured = True
            self.complete &= all(result.status in ("ok", "skipped") for result in run.results)
            yield run
        self.complete &= not self._opencl.problems
        if self._needs_opencl and not self._opencl.found_device:
            if not measured:
                raise CollectorError(_NO_DRIVER)
            self.complete = False
            self._terminal.warn(f'{_NO_DRIVER}. For external tools alone, set suite = "none"')
        if not measured:
            filters = " or ".join(self._assignment.filters)
            raise CollectorError(
                f"no benchmark matches {filters}" if filters else "there is nothing to measure"
            )

    def _runs(self) -> Iterator[RunDocument]:
        for variant in self._assignment.config.variant or [Variant(name="")]:
            if self._needs_opencl:
                yield from self._opencl.runs(variant)
            yield from external_runs(self._assignment, variant, self._terminal)
