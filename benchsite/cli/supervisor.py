"""Keeping a few child processes running until SIGTERM or Ctrl-C."""

import ctypes
import logging
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import click

log = logging.getLogger(__name__)

_GRACE_SECONDS = 12
# A child that ends sooner than this, this many times running, is misconfigured and not just unlucky.
_HEALTHY_SECONDS = 20
_QUICK_DEATHS = 3
_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """Makes a child end when its parent is killed, so that it frees the port. For `preexec_fn`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _obey_parent_alone() -> None:
    """Shields a child from Ctrl-C, which would cut short the orderly stop that SIGTERM starts."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    end_with_parent()


@dataclass
class Child:
    name: str
    command: Sequence[str]
    inherited_fds: Sequence[int] = ()
    quick_deaths: int = 0

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, pass_fds=self.inherited_fds, preexec_fn=_obey_parent_alone
        )

    def restart_if_ended(self) -> None:
        if self.process.poll() is None:
            return
        self.quick_deaths = (
            self.quick_deaths + 1 if time.monotonic() - self.started_at < _HEALTHY_SECONDS else 0
        )
        if self.quick_deaths == _QUICK_DEATHS:
            raise click.ClickException(f"the {self.name} keeps ending as it starts; its output is above")
        log.warning("the %s ended with status %s; starting it again", self.name, self.process.returncode)
        self.start()


def supervise(children: Sequence[Child]) -> None:
    received: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: received.append(number))
    for child in children:
        child.start()
    try:
        while not received:
            for child in children:
                child.restart_if_ended()
            time.sleep(0.2)
    finally:
        for child in children:
            child.process.terminate()
        _wait(children, _GRACE_SECONDS)
        for child in children:
            child.process.kill()


def _wait(children: Sequence[Child], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
