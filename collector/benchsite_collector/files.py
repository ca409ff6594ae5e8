"""Writing a file so that a crash or a power cut leaves the old contents or the new, never a part."""

import errno
import os
import tempfile
import uuid
from pathlib import Path

from benchsite_collector.errors import CollectorError, SettingsError

_PROBE_BYTES = 2**20


def write_durably(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def require_writable(directory: Path) -> None:
    """Raises unless the folder takes files. Call it before measuring, when nothing can be lost."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise SettingsError(f"cannot write in {directory}: {error.strerror}") from None


def require_room(directory: Path | None = None) -> None:
    """Raises if the disk is full, since output that was cut short would pass for a failure.

    It writes, in the temporary folder by default, since the free space that is reported ignores quotas.
    """
    try:
        with tempfile.TemporaryFile(dir=directory) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            where = directory or tempfile.gettempdir()
            raise CollectorError(
                f"the disk of {where} is full, so nothing can be measured reliably"
            ) from None
