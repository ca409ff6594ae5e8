"""A worker process that keeps a driver loaded and answers one request at a time.

A crash or a hang in the driver then costs one reading, and not the collector.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import msgspec

from benchsite_collector import processes

T = TypeVar("T")

_VARIABLES = {
    # The threads of numpy's reference products would spin on the cores being measured.
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
}
_EXIT_SECONDS = 5
_LAST_WORDS = 300
_PR_SET_PDEATHSIG = 1


class WorkerLostError(Exception):
    def __init__(self, reason: str, log: str) -> None:
        super().__init__(reason)
        self.log = log


class WorkerProcess:
    """The collector's end. `module` is run as a program, and calls `connect`."""

    def __init__(self, module: str, environ: Mapping[str, str], directory: Path) -> None:
        self._logged = 0
        with ExitStack() as cleanup:
            self._log = log = cleanup.enter_context(tempfile.TemporaryFile())
            self._channel, far_end = Pipe()
            cleanup.enter_context(self._channel)
            with far_end:
                # -P keeps the files of the working directory from shadowing our imports.
                command = [sys.executable, "-P", "-m", module, str(far_end.fileno())]
                options = {"stdin": subprocess.PIPE, "pass_fds": [far_end.fileno()]}
                self._process = cleanup.enter_context(
                    processes.supervised(command, directory, {**environ, **_VARIABLES}, log, log, **options)
                )
            assert self._process.stdin
            cleanup.enter_context(self._process.stdin)
            self.close = cleanup.pop_all().close

    def ask(self, request: object, shape: type[T], seconds: float) -> T:
        """Sends a request and waits for its answer. Raises `WorkerLostError`."""
        self.send(request)
        return self.receive(shape, seconds)

    def send(self, request: object) -> None:
        """Wakes the worker and sends it a request. If it has died, `receive` says so."""
        self._logged = processes.size_of(self._log)
        self._process.send_signal(signal.SIGCONT)
        with suppress(OSError):
            self._channel.send_bytes(msgspec.msgpack.encode(request))

    def freeze(self) -> None:
        """Stops the worker until the next request, so that none of its threads disturbs another's turn."""
        self._process.send_signal(signal.SIGSTOP)

    def receive(self, shape: type[T], seconds: float) -> T:
        """Waits for the answer to the last request. Raises `WorkerLostError`."""
        try:
            if self._channel.poll(seconds):
                return msgspec.msgpack.decode(self._channel.recv_bytes(), type=shape)
            reason = f"did not finish within the time limit of {seconds:g} s"
        except (EOFError, OSError):
            reason = "the driver's process stopped answering"
            with suppress(subprocess.TimeoutExpired):
                reason = f"the driver's process {processes.ending(self._process.wait(_EXIT_SECONDS))}"
        except msgspec.DecodeError as error:
            reason = f"gave a result that cannot be stored: {error}"
        log = processes.tail(self._log, self._logged)
        if self._process.returncode is not None and log:
            reason += f": {log.splitlines()[-1][:_LAST_WORDS]}"
        raise WorkerLostError(reason, log)


def connect() -> Connection:
    """The worker's end. From now on the process ends when the collector does."""
    descriptor = int(sys.argv[1])
    # A compiler that the driver starts must not hold the socket open after a crash.
    os.set_inheritable(descriptor, False)
    # A frozen worker must wake to see that the collector has gone.
    processes.prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)
    threading.Thread(target=_die_with_collector, daemon=True).start()
    return Connection(descriptor)


def _die_with_collector() -> None:
    # Nothing is ever written to our input, so it ends when the collector does, even by SIGKILL.
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)
