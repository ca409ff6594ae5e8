"""Keeps a worker process for one driver, and replaces it whenever a case has done it harm."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from benchsite.runs import Result, limits
from benchsite_collector import processes
from benchsite_collector.opencl import icd
from benchsite_collector.opencl.protocol import (
    Clock,
    ClockCheck,
    Measured,
    Order,
    PlannedCase,
    Selection,
    Survey,
)

T = TypeVar("T")

_WORKER_VARIABLES = {
    # With pyopencl's binary cache on, a changed compiler setting goes unnoticed.
    "PYOPENCL_NO_CACHE": "1",
    # The threads of numpy's reference products would spin on the cores being measured.
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
}
# However short the limit for a case, Python and the driver need time to start.
_LEAST_START_SECONDS = 30.0
_EXIT_SECONDS = 5
_LAST_WORDS = 300


class WorkerLostError(Exception):
    def __init__(self, reason: str, log: str) -> None:
        super().__init__(reason)
        self.log = log


class _Worker:
    def __init__(self, library: str, environ: Mapping[str, str], directory: Path) -> None:
        with ExitStack() as cleanup:
            vendors = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="benchsite-icd-")))
            self._log = cleanup.enter_context(tempfile.TemporaryFile())
            self._channel, far_end = Pipe()
            cleanup.enter_context(self._channel)
            with far_end:
                # -P keeps the files of the working directory from shadowing our imports.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "benchsite_collector.opencl.worker", str(far_end.fileno())],
                    env=icd.only(library, environ, vendors) | _WORKER_VARIABLES,
                    cwd=directory,
                    stdin=subprocess.PIPE,
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=[far_end.fileno()],
                    start_new_session=True,
                )
            assert self._process.stdin
            cleanup.enter_context(self._process.stdin)
            cleanup.callback(processes.kill_group, self._process)
            self.close = cleanup.pop_all().close

    def ask(self, request: object, shape: type[T], seconds: float) -> T:
        logged = processes.size_of(self._log)
        try:
            self._channel.send_bytes(msgspec.msgpack.encode(request))
            if self._channel.poll(seconds):
                return msgspec.msgpack.decode(self._channel.recv_bytes(), type=shape)
            reason = f"did not finish within the time limit of {seconds:g} s"
        except (EOFError, OSError):
            reason = "the driver's process stopped answering"
            with suppress(subprocess.TimeoutExpired):
                reason = f"the driver's process {processes.ending(self._process.wait(_EXIT_SECONDS))}"
        except msgspec.DecodeError as error:
            reason = f"gave a result that cannot be stored: {error}"
        log = processes.tail(self._log, logged)
        if self._process.returncode is not None and log:
            reason += f": {log.splitlines()[-1][:_LAST_WORDS]}"
        raise WorkerLostError(reason, log)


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
        self._start = partial(_Worker, library, environ, directory)
        self._selection = selection
        self._time_limit = time_limit
        self._worker: _Worker | None = None
        self._clocks: dict[str, Clock] = {}

    def survey(self) -> Survey:
        """Start a worker and hear what it finds. Raises `WorkerLostError` if the driver fails first."""
        self.close()
        self._worker = self._start()
        return self._worker.ask(self._selection, Survey, max(self._time_limit, _LEAST_START_SECONDS))

    def clock(self, device_id: str) -> Clock:
        """Checked once, so that every process reports to the same series. It needs the device to itself."""
        if device_id not in self._clocks:
            seconds = max(self._time_limit, _LEAST_START_SECONDS)
            try:
                self._clocks[device_id] = self._running().ask(ClockCheck(device_id), Clock, seconds)
            except WorkerLostError as loss:
                self._clocks[device_id] = Clock(unchecked=str(loss))
            if self._clocks[device_id].unchecked:
                self.close()
        return self._clocks[device_id]

    def measure(self, device_id: str, case: PlannedCase) -> Measured:
        clock = self.clock(device_id) if case.uses_device_clock else Clock()
        order = Order(device_id, case.label, host_clock=bool(clock.fault))
        try:
            measured = self._running().ask(order, Measured, self._time_limit)
        except WorkerLostError as loss:
            blanks = case.host_blanks if order.host_clock else case.blanks
            measured = Measured(
                [replace(one, status="failed", message=str(loss), log=loss.log) for one in blanks]
            )
        if clock.unchecked:
            measured.results = [
                _without_number(result, clock) if blank != by_host and result.status == "ok" else result
                for result, blank, by_host in zip(
                    measured.results, case.blanks, case.host_blanks, strict=True
                )
            ]
        # A failed kernel may have written anywhere, and some drivers refuse all further work after a fault.
        if any(result.status == "failed" for result in measured.results):
            self.close()
        return measured

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def _running(self) -> _Worker:
        if not self._worker:
            self.survey()
        assert self._worker
        return self._worker


def _without_number(result: Result, clock: Clock) -> Result:
    message = f"the device's clock could not be checked: {clock.unchecked}"
    return replace(result, status="failed", samples=[], message=message[: limits.MESSAGE_CHARACTERS])
