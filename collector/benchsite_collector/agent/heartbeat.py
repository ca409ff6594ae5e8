"""Telling the site that the agent lives, and breaking off a job that the site has withdrawn."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from benchsite.client.connection import ApiError, Connection
from benchsite.contract import lab


class Withdrawn(BaseException):
    """The site has taken the job back. Like Ctrl-C, it unwinds everything, and so ends builds and workers."""


class Heartbeat:
    """Calls the site from a thread, and renews `lease` if there is one."""

    def __init__(self, site: Connection, caller: Callable[[], lab.Caller], seconds: float) -> None:
        self.lease: str | None = None
        self._site, self._caller, self._seconds = site, caller, seconds
        self._withdrawn: str | None = None
        self._breakable = False
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        signal.signal(signal.SIGUSR1, self._break_off)
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        # Ignored rather than restored: by default a late one would end the process.
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)

    @contextmanager
    def breakable(self) -> Iterator[None]:
        self._breakable = True
        try:
            yield
        finally:
            self._breakable = False

    def _beat(self) -> None:
        while not self._stopped.wait(self._seconds):
            beat = lab.Heartbeat(self._caller(), self.lease)
            # The main thread reports a site that is down, when it next needs it.
            with suppress(ApiError):
                if self._site.call("POST", "agents/heartbeat/", lab.Standing, body=beat).withdrawn:
                    self._withdrawn = beat.lease
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    def _break_off(self, *_: object) -> None:
        if self._breakable and self.lease and self._withdrawn == self.lease:
            self._breakable = False
            raise Withdrawn
