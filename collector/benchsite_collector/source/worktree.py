"""The collector's own copy of a repository, where revisions are checked out and built."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from benchsite.runs import limits
from benchsite_collector import files, processes
from benchsite_collector.config import Repository
from benchsite_collector.errors import BuildError
from benchsite_collector.redaction import Redactor
from benchsite_collector.source import git
from benchsite_collector.source.git import Git, GitError
from benchsite_collector.source.remote import remote_of

_LOG_BYTES = 30_000
_DOWNLOAD_SECONDS = 2 * 3600
_FILTERING_UPLOAD = "--upload-pack=git -c uploadpack.allowFilter=true upload-pack"


@contextmanager
def checked_out(repository: Repository | Path, commit: str, pull_request: bool = False) -> Iterator[Path]:
    """The tree at that commit, for this process alone. Ignored files stay, so builds are incremental.

    Pull requests have a tree of their own, so that what they build is never measured as the branch's.
    """
    if isinstance(repository, Path):
        repository = Repository(path=str(repository))
    clone = Git(Path(repository.path).resolve(), repository.remote or "")
    digest = hashlib.sha256(os.fsencode(clone.directory)).hexdigest()[:12]
    trees = platformdirs.user_cache_path("benchsite") / "worktrees"
    files.require_writable(trees)
    tree = trees / f"{clone.directory.name}-{digest}{'-pulls' * pull_request}"
    with FileLock(f"{tree}.lock"):
        try:
            _check_out(clone, tree, commit, repository.submodules)
        except GitError:
            # A killed collector may have left half a clone or a stale lock. The copy is disposable.
            shutil.rmtree(tree, ignore_errors=True)
            _check_out(clone, tree, commit, repository.submodules)
        yield tree


def _check_out(clone: Git, tree: Path, commit: str, submodules: bool) -> None:
    """Commits come from the clone. What that lacks comes from its remote, which is the tree's `origin`."""
    remote, source = remote_of(clone), str(clone.directory)
    # A partial clone can only hand over what its own filter lets through.
    partial = [f"--filter={remote.partial_filter}", _FILTERING_UPLOAD] if remote.partial_filter else []
    if not tree.exists():
        # `git worktree add` would leave records in the user's clone.
        options = "--quiet", "--no-checkout", "--origin=origin", *partial
        Git(tree.parent).run("clone", *options, "--", source, str(tree))
    copy = Git(tree)
    # Were our .git damaged, git would look further up and clean whatever repository it found there.
    if copy.run("rev-parse", "--git-dir") != ".git":
        raise GitError(f"{tree} is not a repository")
    _reset_settings(copy, source, remote.partial_filter)
    # In a partial clone a plain look for the commit would fetch it.
    if partial or not copy.resolve(commit):
        options = "--quiet", "--force", "--tags", "--update-shallow", "--no-recurse-submodules", *partial
        copy.run("fetch", *options, "origin", commit)
    copy.run("config", "remote.origin.url", remote.url)
    # With this, git and Git LFS look in the clone before they ask the remote.
    objects = clone.run("rev-parse", "--path-format=absolute", "--git-path", "objects")
    borrowing = Git(tree, variables=remote.variables | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"'})
    borrowing.run("checkout", "--quiet", "--force", "--detach", commit, seconds=_DOWNLOAD_SECONDS)
    copy.run("clean", "--quiet", "-ffd")
    if submodules:
        logged_in = Git(tree, variables=remote.variables)
        logged_in.run("submodule", "--quiet", "sync", "--recursive")
        update = "submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout"
        logged_in.run(*update, seconds=_DOWNLOAD_SECONDS)


def _reset_settings(copy: Git, source: str, partial_filter: str) -> None:
    """An earlier build's settings and hooks must not run with the remote's login.

    It also makes git work out the addresses of submodules anew.
    """
    object_format, own = copy.run("rev-parse", "--show-object-format"), copy.directory / ".git"
    (own / "config").unlink(missing_ok=True)
    shutil.rmtree(own / "hooks", ignore_errors=True)
    copy.run("init", "--quiet", "--template=", f"--object-format={object_format}")
    copy.run("remote", "add", "origin", source)
    if partial_filter:
        copy.run("config", "remote.origin.promisor", "true")
        copy.run("config", "remote.origin.partialclonefilter", partial_filter)


def build(
    repository: Repository, tree: Path, pull_request: bool = False, variables: Mapping[str, str] | None = None
) -> None:
    """`variables` replace the collector's own. Only a branch's build can log in to the remote."""
    if variables is None:
        clone = Git(Path(repository.path), repository.remote or "")
        variables = git.environment() | ({} if pull_request else remote_of(clone).variables)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            repository.build,
            shell=True,
            cwd=tree,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            if process.wait(repository.build_time_limit) == 0:
                return
            reason = processes.ending(process.returncode)
        except subprocess.TimeoutExpired:
            reason = f"did not finish within {repository.build_time_limit:g} s"
        finally:
            processes.kill_group(process)
        files.require_room()
        files.require_room(tree)
        # Only this knows the remote's login.
        text = Redactor(variables=[variables]).text(
            processes.tail(log, most=_LOG_BYTES), limits.LOG_CHARACTERS
        )
        raise BuildError(f"the build in {tree} {reason}", text)
