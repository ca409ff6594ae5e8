"""Keeps two collectors on one machine from measuring one device at once, whoever runs them."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from benchsite_collector.errors import CollectorError
from benchsite_collector.terminal import Terminal

# Not $TMPDIR, which batch systems make private to each job.
_FOLDER = "/tmp/benchsite-locks"


@contextmanager
def held(device_id: str | None, terminal: Terminal) -> Iterator[None]:
    """Locks a device, or with no id all of them. The kernel frees the locks of a dead process."""
    if device_id and device_id.startswith("vendor-"):
        # A GPU without a PCI address could be any card that another driver knows by its address.
        device_id = None
    wanted = [("machine", fcntl.LOCK_SH if device_id else fcntl.LOCK_EX)]
    if device_id:
        wanted.append((f"device-{quote(device_id, safe='')[:200]}", fcntl.LOCK_EX))
    with ExitStack() as files:
        for name, mode in wanted:
            descriptor = _open(name)
            files.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                terminal.note(f"Waiting for another collector to finish with {device_id or 'this machine'}.")
                fcntl.flock(descriptor, mode)
        yield


@contextmanager
def exclusive_name(name: str, otherwise: str) -> Iterator[None]:
    """Holds a name for this process alone, and raises at once if another has it."""
    descriptor = _open(f"sole-{hashlib.sha256(name.encode()).hexdigest()[:24]}")
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CollectorError(otherwise) from None
        yield
    finally:
        os.close(descriptor)


def _open(name: str) -> int:
    folder = Path(os.environ.get("BENCHSITE_LOCK_DIR") or _FOLDER)
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o1777)
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    # In a folder that all may write to, Linux refuses O_CREAT on another user's file even though it exists.
    try:
        descriptor = os.open(folder / name, flags | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(folder / name, flags)
    os.fchmod(descriptor, 0o444)
    return descriptor
