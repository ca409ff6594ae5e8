"""Emptying the spool into the site."""

from contextlib import closing
from pathlib import Path

import platformdirs

from benchsite_collector.config import Config
from benchsite_collector.delivery.client import (
    Client,
    MisdirectedError,
    RefusedError,
    SiteFaultError,
    UnavailableError,
)
from benchsite_collector.delivery.site import Site
from benchsite_collector.delivery.spool import DamagedError, NewerFormatError, Spool
from benchsite_collector.errors import Exit
from benchsite_collector.terminal import Terminal, counted


class Sender:
    def __init__(self, config: Config, terminal: Terminal) -> None:
        self._site = Site.from_config(config)
        self._retry_for = config.retry_for
        self._terminal = terminal
        root = Path(config.spool) if config.spool else platformdirs.user_state_path("benchsite") / "spool"
        self.spool = Spool(root, self._site)

    def flush(self) -> Exit:
        with self.spool.sending(), closing(Client(self._site)) as client:
            outcome = self._send_all(client)
            if left := self.spool.queued():
                self._terminal.note(
                    f"Kept {counted(len(left), 'document')} in {self.spool.queue} "
                    "for the next run or `benchsite-collector flush` to send."
                )
        return outcome

    def _send_all(self, client: Client) -> Exit:
        outcome, retry_for = Exit.OK, self._retry_for
        for path in self.spool.queued():
            try:
                self._send(client, path, retry_for)
            except (RefusedError, DamagedError) as refusal:
                self._terminal.error(f"{refusal}\nKept aside as {self.spool.set_aside(path, str(refusal))}")
                outcome = Exit.SITE_REFUSED
            except MisdirectedError as error:
                self._terminal.error(str(error))
                return Exit.SITE_REFUSED
            except (SiteFaultError, NewerFormatError, OSError) as error:
                self._terminal.warn(f"{path.name} was not sent: {error}")
                outcome = max(outcome, Exit.STILL_QUEUED)
                # The rest get one try each: waiting anew for every one of a backlog would take hours.
                retry_for = 0
            except UnavailableError as error:
                self._terminal.warn(str(error))
                return max(outcome, Exit.STILL_QUEUED)
        return outcome

    def _send(self, client: Client, path: Path, retry_for: float) -> None:
        entry = self.spool.read(path)
        receipt = client.post(entry.route, entry.name, bytes(entry.document), retry_for)
        path.unlink()
        if entry.route == "runs":
            self._terminal.note(f"Sent run {entry.name}: {receipt.page}")
