"""Measuring with the built-in and declared benchmarks, on every CUDA device."""

from collections.abc import Iterator
from contextlib import closing

from benchsite_collector.backends.cuda import availability
from benchsite_collector.backends.declared.backend import DeclaredBackend, DeclaredSession
from benchsite_collector.backends.declared.supervisor import Supervisor
from benchsite_collector.backends.workers import WorkerProcess
from benchsite_collector.config import Variant


class CudaSupervisor(Supervisor):
    def _new_worker(self) -> WorkerProcess:
        return WorkerProcess("benchsite_collector.backends.cuda.worker", self.environ, self._directory)


class CudaBackend(DeclaredBackend):
    api = "cuda"
    no_device = "no CUDA device was found"

    @property
    def is_required(self) -> bool:
        return bool(self.assignment.config.apis)

    def sessions(self, variant: Variant) -> Iterator[DeclaredSession]:
        assignment, config = self.assignment, self.assignment.config
        if not availability.is_used(config, [variant]):
            return
        if not availability.has_bindings():
            self.report(f"CUDA cannot be used: {availability.INSTALL}")
            return
        environ, directory = assignment.environ(variant), assignment.revision.directory
        with closing(CudaSupervisor("CUDA", self.selection, environ, directory, config.time_limit)) as driver:
            for target in self.survey(driver, expected=bool(config.apis)):
                self.found_device = True
                session = DeclaredSession(self, variant, driver, target, "")
                if assignment.covers(*session.place):
                    yield session
