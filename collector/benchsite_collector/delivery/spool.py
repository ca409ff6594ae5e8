"""Documents on disk, waiting for the site.

    SPOOL/PROJECT-DIGEST/queued/ROUTE-TIME-RANDOM.json
    SPOOL/PROJECT-DIGEST/refused/the same, with the reason in a .txt beside it

DIGEST stands for the site's URL and the project, so nothing is ever sent to another.
"""

import hashlib
import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from benchsite.runs import BranchDocument, RunDocument, encode
from benchsite_collector import files
from benchsite_collector.delivery.poster import Route
from benchsite_collector.delivery.site import Site

FORMAT = 1
# How long the remote's word on a head holds. After that, the branch may have been rewritten again.
_CONFIRMED_SECONDS = 300

Document = RunDocument | BranchDocument


class _Header(msgspec.Struct):
    format: int


class Entry(_Header):
    url: str
    project: str
    route: Route
    name: str
    document: msgspec.Raw


class NewerFormatError(Exception):
    pass


class DamagedError(Exception):
    pass


def addressed(document: Document) -> tuple[Route, str]:
    return ("runs", document.id) if isinstance(document, RunDocument) else ("commits", document.branch)


class Spool:
    def __init__(self, root: Path, site: Site) -> None:
        digest = hashlib.sha256(f"{site.url}\n{site.project}".encode()).hexdigest()[:16]
        self._root = root
        self._site = site
        self._home = root / f"{site.project[:100]}-{digest}"
        self.queue = self._home / "queued"
        files.require_writable(self.queue)

    def add(self, document: Document) -> None:
        route, name = addressed(document)
        entry = Entry(FORMAT, self._site.url, self._site.project, route, name, msgspec.Raw(encode(document)))
        files.write_durably(
            self.queue / f"{route}-{time.time_ns():020}-{uuid.uuid4().hex[:8]}.json", encode(entry)
        )

    def sending(self) -> FileLock:
        """The lock that makes collectors take turns to send. Adding a document needs none."""
        return FileLock(self._home / "sending.lock")

    def queued(self) -> list[Path]:
        """The waiting files: branches first, as they give the runs their order, and then oldest first."""
        return sorted(self.queue.glob("*.json"))

    def holds(self, run_ids: Collection[str]) -> bool:
        for path in self.queued():
            # Another collector may have sent it meanwhile.
            with suppress(FileNotFoundError, DamagedError, NewerFormatError):
                if self.read(path).name in run_ids:
                    return True
        return False

    def queued_elsewhere(self) -> list[Path]:
        """The queues of other sites and projects that hold something."""
        return sorted({path.parent for path in self._root.glob("*/queued/*.json")} - {self.queue})

    def read(self, path: Path) -> Entry:
        data = path.read_bytes()
        try:
            if msgspec.json.decode(data, type=_Header).format > FORMAT:
                raise NewerFormatError("it was written by a newer collector")
            entry = msgspec.json.decode(data, type=Entry)
            if entry.route == "commits" and abs(time.time() - path.stat().st_mtime) > _CONFIRMED_SECONDS:
                branch = msgspec.json.decode(entry.document, type=BranchDocument)
                entry.document = msgspec.Raw(encode(msgspec.structs.replace(branch, pushed=False)))
            return entry
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedError(f"the file is damaged: {error}") from None

    def set_aside(self, path: Path, reason: str) -> Path:
        kept = self._home / "refused" / path.name
        kept.parent.mkdir(exist_ok=True)
        # On a full disk the terminal's copy of the reason must do.
        with suppress(OSError):
            files.write_durably(kept.with_suffix(".txt"), f"{reason}\n".encode(errors="replace"))
        return path.replace(kept)
