"""Sending converted runs. The files stay where they are, so there is nothing to spool."""

from benchsite.formats.ids import has_derived_id
from benchsite.runs import RunDocument, encode
from benchsite_collector.config import Config
from benchsite_collector.delivery.client import Client, ConflictError
from benchsite_collector.delivery.site import Site


class Uploader:
    def __init__(self, config: Config) -> None:
        site = Site.from_config(config)
        self.page = f"{site.url}/projects/{site.project}/"
        self._client = Client(site)
        self._retry_for = config.retry_for

    def close(self) -> None:
        self._client.close()

    def send(self, run: RunDocument) -> bool:
        """Whether the run was new to the site. Raises the client's errors."""
        try:
            return self._client.post("runs", run.id, encode(run), self._retry_for).is_new
        except ConflictError:
            # The same measurement from another copy of the file, whose modification time differed.
            if has_derived_id(run):
                return False
            raise
