"""The collector's own copy of a repository, where revisions are checked out and built."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from benchsite_collector import files, processes
from benchsite_collector.config import Repository
from benchsite_collector.errors import BuildError
from benchsite_collector.source import git
from benchsite_collector.source.git import Git, GitError

_LOG_BYTES = 30_000


@contextmanager
def checked_out(clone: Path, commit: str, pull_request: bool = False) -> Iterator[Path]:
    """The tree at that commit, for this process alone. Ignored files stay, so builds are incremental.

    Pull requests have a tree of their own, so that what they build is never measured as the branch's.
    """
    clone = clone.resolve()
    trees = platformdirs.user_cache_path("benchsite") / "worktrees"
    files.require_writable(trees)
    tree = (
        trees / f"{clone.name}-{hashlib.sha256(os.fsencode(clone)).hexdigest()[:12]}{'-pulls' * pull_request}"
    )
    with FileLock(f"{tree}.lock"):
        try:
            _check_out(clone, tree, commit)
        except GitError:
            # A killed collector may have left half a clone or a stale lock. The copy is disposable.
            shutil.rmtree(tree, ignore_errors=True)
            _check_out(clone, tree, commit)
        yield tree


def _check_out(clone: Path, tree: Path, commit: str) -> None:
    if not tree.exists():
        # `git worktree add` would leave records in the user's clone.
        Git(tree.parent).run(
            "clone", "--quiet", "--no-checkout", "--origin=origin", "--", str(clone), str(tree)
        )
    copy = Git(tree)
    # Were our .git damaged, git would look further up and clean whatever repository it found there.
    if copy.run("rev-parse", "--git-dir") != ".git":
        raise GitError(f"{tree} is not a repository")
    if not copy.resolve(commit):
        copy.run("fetch", "--quiet", "--force", "--tags", "--update-shallow", "origin", commit)
    copy.run("checkout", "--quiet", "--force", "--detach", commit)
    copy.run("clean", "--quiet", "-ffd")


def build(repository: Repository, tree: Path) -> None:
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            repository.build,
            shell=True,
            cwd=tree,
            env=git.environment(),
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
        raise BuildError(f"the build in {tree} {reason}", processes.tail(log, most=_LOG_BYTES))
