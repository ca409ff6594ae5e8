"""Doing an assignment: for each variant, the OpenCL benchmarks and then the external tools."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchsite.runs import Device, Driver, RunDocument
from benchsite_collector import cores, files
from benchsite_collector.assignment import Assignment
from benchsite_collector.config import Config
from benchsite_collector.errors import CollectorError, NoMatchError, SettingsError
from benchsite_collector.external.measuring import external_runs
from benchsite_collector.opencl.measuring import OpenclMeasurement
from benchsite_collector.source.revision import Revision
from benchsite_collector.sycl import sycl_runs
from benchsite_collector.terminal import Terminal

NO_DRIVER = (
    "no OpenCL driver with a device was found. Install your GPU's driver, or PoCL to measure the CPU "
    "(on Debian and Ubuntu: apt-get install pocl-opencl-icd), or point OCL_ICD_VENDORS at one"
)


def require_measurable(config: Config) -> None:
    """With a repository, the files may come of its build, and are looked for later."""
    if not config.needs_opencl and not config.external:
        raise SettingsError(
            "there is nothing to measure: the suite is none, with no `benchmarks` and no [[external]]"
        )
    for variant in config.variant:
        cores.require(variant.cores)
    if config.repository:
        return
    for place in [*config.drivers, *(place for variant in config.variant for place in variant.drivers)]:
        if not Path(place).exists():
            raise SettingsError(f"drivers: {place} does not exist")
    for file in config.benchmarks:
        if not Path(file).is_file():
            raise SettingsError(f"benchmarks: {file} is not a file")


class Measurement:
    """Iterate for the runs, each as it ends. `complete` then says whether all that was asked for passed."""

    def __init__(self, assignment: Assignment, terminal: Terminal) -> None:
        self.complete = True
        self._assignment = assignment
        self._terminal = terminal
        self._opencl = OpenclMeasurement(assignment, terminal)
        self._needs_opencl = assignment.config.needs_opencl

    def __iter__(self) -> Iterator[RunDocument]:
        measured, redactor = False, self._assignment.config.redactor()
        files.require_room()
        for run in self._runs():
            measured = True
            redactor.clean(run)
            if any(result.status not in ("ok", "skipped") for result in run.results):
                files.require_room()
                self.complete = False
            yield run
        self.complete &= not self._opencl.problems
        if self._needs_opencl and not self._opencl.found_device:
            if not measured:
                raise CollectorError(NO_DRIVER)
            self.complete = False
            self._terminal.warn(f'{NO_DRIVER}. For external tools alone, set suite = "none"')
        if not measured:
            filters = " or ".join(self._assignment.filters)
            hint = ". `--suite full` has more" if self._assignment.config.suite == "quick" else ""
            raise NoMatchError(
                f"no benchmark matches {filters}{hint}" if filters else "there is nothing to measure"
            )

    def _runs(self) -> Iterator[RunDocument]:
        assignment, measured = self._assignment, False
        for run in self._runs_as_remembered():
            measured = True
            yield run
        # A tool's benchmarks come and go along the history that reruns and bisections move through.
        if not measured and assignment.purpose in ("confirm", "bisect"):
            for variant in assignment.config.variants:
                with cores.limited_to(variant.cores):
                    yield from external_runs(assignment, variant, self._terminal, all_tools=True)

    def _runs_as_remembered(self) -> Iterator[RunDocument]:
        for variant in self._assignment.config.variants:
            with cores.limited_to(variant.cores):
                if self._needs_opencl:
                    yield from self._opencl.runs(variant)
                # The SYCL program's cases are fixed when it is compiled.
                if self._assignment.config.suite == "full" and not self._assignment.params:
                    yield from sycl_runs(self._assignment, variant, self._terminal)
                yield from external_runs(self._assignment, variant, self._terminal)


class Found(NamedTuple):
    device: Device
    driver: Driver
    variant: str
    library: str


def unbuilt(config: Config, filters: list[str], params: dict[str, list[str]]) -> Assignment:
    """For a look at the machine as it is, without building the repository or loading benchmarks from it."""
    directory = config.unbuilt_directory
    benchmarks = [] if config.repository else config.benchmarks
    return Assignment(
        replace(config, benchmarks=benchmarks), filters, "experiment", Revision(directory), params
    )


def found_devices(config: Config, terminal: Terminal) -> list[Found]:
    require_measurable(config)
    opencl = OpenclMeasurement(unbuilt(replace(config, suite="none"), [], {}), terminal)
    return [
        Found(target.device, target.driver, name, driver.library)
        for variant in config.variants
        for driver, target, name in opencl.surveyed(variant)
    ]
