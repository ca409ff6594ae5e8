"""Keeps a worker process for one driver, and replaces it whenever a case has done it harm."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from benchsite.runs import Result, limits
from benchsite_collector.backends.base import PlannedCase, Reading
from benchsite_collector.backends.opencl import icd
from benchsite_collector.backends.opencl.protocol import Clock, ClockCheck, Order, Selection, Survey
from benchsite_collector.backends.workers import WorkerLostError, WorkerProcess

# However short the limit for a case, Python and the driver need time to start.
_LEAST_START_SECONDS = 30.0


class Supervisor:
    def __init__(
        self,
        library: str,
        selection: Selection,
        environ: Mapping[str, str],
        directory: Path,
        time_limit: float,
    ) -> None:
        self.library = library
        # With pyopencl's binary cache on, a changed compiler setting goes unnoticed.
        self._environ = {**environ, "PYOPENCL_NO_CACHE": "1"}
        self._directory = directory
        self._cleanup = ExitStack()
        self._selection = selection
        self._time_limit = time_limit
        self._worker: WorkerProcess | None = None
        self._clocks: dict[str, Clock] = {}

    def survey(self) -> Survey:
        """Start a worker and hear what it finds. Raises `WorkerLostError` if the driver fails first."""
        self.close()
        vendors = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="benchsite-icd-"))
        environ = icd.only(self.library, self._environ, Path(vendors))
        self._worker = WorkerProcess("benchsite_collector.backends.opencl.worker", environ, self._directory)
        self._cleanup.callback(self._worker.close)
        return self._worker.ask(self._selection, Survey, max(self._time_limit, _LEAST_START_SECONDS))

    def clock(self, device_id: str) -> Clock:
        """Checks the device's clock, once, so that every process reports to the same series."""
        if device_id not in self._clocks:
            seconds = max(self._time_limit, _LEAST_START_SECONDS)
            try:
                self._clocks[device_id] = self._running().ask(ClockCheck(device_id), Clock, seconds)
            except WorkerLostError as loss:
                self._clocks[device_id] = Clock(unchecked=str(loss))
            if self._clocks[device_id].unchecked:
                self.close()
        return self._clocks[device_id]

    def measure(self, device_id: str, case: PlannedCase) -> Reading:
        clock = self.clock(device_id) if case.uses_device_clock else Clock()
        order = Order(device_id, case.label, host_clock=bool(clock.fault))
        try:
            measured = self._running().ask(order, Reading, self._time_limit)
        except WorkerLostError as loss:
            placeholders = case.host_placeholders if order.host_clock else case.placeholders
            measured = Reading(
                [replace(one, status="failed", message=str(loss), log=loss.log) for one in placeholders]
            )
        if clock.unchecked:
            measured.results = [
                _without_number(result, clock) if placeholder != by_host and result.status == "ok" else result
                for result, placeholder, by_host in zip(
                    measured.results, case.placeholders, case.host_placeholders, strict=True
                )
            ]
        # A failed kernel may have written anywhere, and some drivers refuse all further work after a fault.
        if any(result.status == "failed" for result in measured.results):
            self.close()
        return measured

    def close(self) -> None:
        self._cleanup.close()
        self._worker = None

    def _running(self) -> WorkerProcess:
        if not self._worker:
            self.survey()
        assert self._worker
        return self._worker


def _without_number(result: Result, clock: Clock) -> Result:
    message = f"the device's clock could not be checked: {clock.unchecked}"
    return replace(result, status="failed", samples=[], message=message[: limits.MESSAGE_CHARACTERS])
