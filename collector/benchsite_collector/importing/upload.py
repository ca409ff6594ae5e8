"""Sending converted runs. The files stay where they are, so there is nothing to spool."""

from pathlib import Path

from benchsite.formats.assembly.documents import has_derived_id
from benchsite.runs import RunDocument, encode
from benchsite_collector.config import Config
from benchsite_collector.delivery.poster import ConflictError, Poster
from benchsite_collector.delivery.site import Site
from benchsite_collector.source.ancestry import Ancestry
from benchsite_collector.source.git import Git
from benchsite_collector.source.revision import clone_of


class Uploader:
    def __init__(self, config: Config) -> None:
        site = Site.from_config(config)
        self.page = f"{site.url}/projects/{site.project}/"
        self._poster = Poster(site, own_clock=False)
        self._retry_for = config.retry_for
        self._redactor = config.redactor()
        repository = config.repository
        git = clone_of(repository) if repository else Git(Path.cwd())
        self._ancestry = Ancestry(git) if git.answer("rev-parse", "--git-dir") else None

    def close(self) -> None:
        self._poster.close()

    def send(self, run: RunDocument) -> bool:
        """Whether the run was new to the site. Raises the client's errors."""
        base = run.pull_request.base if run.pull_request else None
        if links := self._ancestry and self._ancestry.document(run.commit, base, not run.only_compared):
            self._poster.post("commits", links.branch, encode(links), self._retry_for)
        derived = has_derived_id(run)
        self._redactor.clean(run)
        try:
            return self._poster.post("runs", run.id, encode(run), self._retry_for).is_new
        except ConflictError:
            # The same measurement from another copy of the file, whose modification time differed.
            if derived:
                return False
            raise
