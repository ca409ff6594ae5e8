"""Measuring with the built-in and declared benchmarks, under one API."""

from abc import abstractmethod
from collections.abc import Iterator

from benchsite_collector.backends.base import Backend, PlannedCase, Reading, Turns
from benchsite_collector.backends.cuda import availability
from benchsite_collector.backends.declared.protocol import Selection, Target
from benchsite_collector.backends.declared.supervisor import CaseUnderWay, Supervisor
from benchsite_collector.backends.devices import DeviceSession
from benchsite_collector.backends.workers import WorkerLostError
from benchsite_collector.config import Api, Variant
from benchsite_collector.errors import SettingsError

# Seconds after which no more repeats begin.
_QUICK_BUDGET, _FULL_GPU_BUDGET, _FULL_CPU_BUDGET = 20, 270, 480
# NVRTC compiles every program anew in each process.
_QUICK_CUDA_BUDGET = 30


class DeclaredSession(DeviceSession):
    def __init__(
        self,
        backend: "DeclaredBackend",
        variant: Variant,
        supervisor: Supervisor,
        target: Target,
        install: str,
    ) -> None:
        super().__init__(backend, variant, target.device, target.driver, install)
        self.supervisor, self.cases, self.components = supervisor, target.cases, target.components
        full = _FULL_CPU_BUDGET if target.device.id.startswith("cpu") else _FULL_GPU_BUDGET
        quick = _QUICK_CUDA_BUDGET if backend.api == "cuda" else _QUICK_BUDGET
        self.time_budget = full if backend.assignment.config.suite == "full" else quick

    def start(self) -> None:
        """Checks the device's clock, whose time would otherwise count as that of the first case."""
        super().start()
        is_needed = any(case.uses_device_clock for case in self.cases)
        if is_needed and (fault := self.supervisor.clock(self.device.id).fault):
            self.warn_of_clock(fault)

    def measure(self, case: PlannedCase) -> Reading:
        return self.supervisor.measure(self.device.id, case)

    def in_turns(self, case: PlannedCase) -> Turns:
        return CaseUnderWay(self.supervisor, self.device.id, case, in_turns=True)

    def inspect(self) -> None:
        # The disassemblers take a tenth of a second to import, which most commands can save.
        from benchsite_collector.backends.declared import inspection

        self.close()
        try:
            self.code = inspection.generated_code(self.supervisor, self.device.id, self.backend.warn)
        except Exception as error:
            # A driver under development may write anything, and that must not cost the measurements.
            self.backend.warn(f"the generated code of {self.title} is not recorded: {error!r}")

    def close(self) -> None:
        self.supervisor.close()


class DeclaredBackend(Backend):
    api: Api
    no_device: str
    """What to say if it finds none."""
    found_device = False

    @property
    def is_required(self) -> bool:
        """Whether finding no device is a fault, whatever the other API finds."""
        return True

    @abstractmethod
    def sessions(self, variant: Variant) -> Iterator[DeclaredSession]:
        """One for each device under each driver, even if it has no cases."""

    @property
    def selection(self) -> Selection:
        assignment, config = self.assignment, self.assignment.config
        in_use = config.apis or (
            ["opencl", "cuda"] if availability.is_used(config, config.variants) else ["opencl"]
        )
        return Selection(
            config.suite,
            config.benchmarks,
            assignment.filters,
            assignment.params,
            config.pin,
            self.api,
            in_use,
        )

    def survey(self, driver: Supervisor, expected: bool) -> list[Target]:
        """The driver's devices. Having none is a problem only if the config `expected` some."""
        try:
            survey = driver.survey()
        except WorkerLostError as loss:
            self.report(f"{driver.library} could not be used: {loss}")
            return []
        if survey.refusal:
            raise SettingsError(survey.refusal)
        if not survey.targets:
            say = self.report if expected else self.terminal.note
            say(survey.absence or f"{driver.library} did not load, or has no device here.")
        for problem in survey.problems:
            self.report(problem)
        for warning in survey.warnings:
            self.warn(warning)
        return survey.targets
