"""Running the compiler or the program once, under a time limit."""

import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchsite_collector import processes

_MOST_BYTES = 2**20
_LAST_WORDS = 300


class SyclError(Exception):
    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.log = log


@dataclass(frozen=True)
class Launcher:
    environ: Mapping[str, str]
    directory: Path

    def output(self, *command: str | Path, seconds: float) -> str:
        """The end of its standard output. Raises `SyclError` unless it exits with 0 in time."""
        # Files, as a pipe would stay open in whatever the command leaves behind.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                process = subprocess.Popen(
                    command,
                    env=self.environ,
                    cwd=self.directory,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise SyclError(f"could not be started: {error.strerror}") from None
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                reason = f"did not finish within the time limit of {seconds:g} s"
                raise SyclError(reason, processes.tail(stderr)) from None
            finally:
                processes.kill_group(process)
            if status:
                log = processes.tail(stderr) or processes.tail(stdout)
                raise SyclError(": ".join(filter(None, [processes.ending(status), _gist(log)])), log)
            stdout.seek(max(0, processes.size_of(stdout) - _MOST_BYTES))
            return stdout.read().decode(errors="replace")


def _gist(log: str) -> str:
    """A compiler's first error says more than its last line, which only counts them."""
    lines = log.splitlines() or [""]
    return next((line for line in lines if "error:" in line), lines[-1])[-_LAST_WORDS:]
