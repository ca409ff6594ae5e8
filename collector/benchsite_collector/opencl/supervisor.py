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

from benchsite_collector import processes
from benchsite_collector.opencl import icd
from benchsite_collector.opencl.protocol import Measured, Order, PlannedCase, Selection, Survey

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

    def survey(self) -> Survey:
        """Start a worker and hear what it finds. Raises `WorkerLostError` if the driver fails first."""
        self.close()
        self._worker = self._start()
        return self._worker.ask(self._selection, Survey, max(self._time_limit, _LEAST_START_SECONDS))

    def measure(self, device_id: str, case: PlannedCase) -> Measured:
        try:
            if not self._worker:
                self.survey()
            assert self._worker
            measured = self._worker.ask(Order(device_id, case.label), Measured, self._time_limit)
        except WorkerLostError as loss:
            measured = Measured(
                [replace(one, status="failed", message=str(loss), log=loss.log) for one in case.blanks]
            )
        # A failed kernel may have written anywhere, and some drivers refuse all further work after a fault.
        if any(result.status == "failed" for result in measured.results):
            self.close()
        return measured

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None
