"""Building two revisions, each in its own tree."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchsite_collector.backends.opencl import installs
from benchsite_collector.config import Config
from benchsite_collector.errors import BuildError, SettingsError
from benchsite_collector.source import revision
from benchsite_collector.source.revision import Revision, Wanted
from benchsite_collector.terminal import Terminal

_ABSOLUTE_PATH = re.compile(r"(?<![\w./$})-])(?:~|\$HOME|\$\{HOME\})?/[\w.+/-]+")
_BELOW_A_PREFIX = ("*", "bin/*", "lib*/*", "lib/*-linux-*/*")
_SYSTEM_PREFIXES = ("/usr", "/usr/local", "~/.local")


class BaseBuildError(BuildError):
    pass


class SharedInstallError(SettingsError):
    """The head's build has replaced what the base's build made."""


@contextmanager
def both_built(
    base: Wanted, head: Wanted, config: Config, terminal: Terminal, variables: Mapping[str, str] | None = None
) -> Iterator[tuple[Revision, Revision]]:
    """Builds the base and then the head. Raises `BaseBuildError`, or `BuildError` for the head."""
    repository, base = config.repository, dataclasses.replace(base, base_of=head)
    with ExitStack() as trees:
        try:
            old = trees.enter_context(revision.prepared(base, repository, terminal, variables))
        except BuildError as error:
            raise BaseBuildError(error.reason, error.log) from None
        before = _installed(config)
        new = trees.enter_context(revision.prepared(head, repository, terminal, variables))
        if replaced := sorted(path for path, _ in _installed(config).items() - before.items()):
            raise SharedInstallError(
                f"the build wrote {replaced[0]}, outside its tree, so both sides would run the head. "
                "Have it install into the tree, and name what is measured by relative paths"
            )
        yield old, new


def _installed(config: Config) -> dict[Path, int]:
    """When each program and library last changed, among those that both sides would load from one place."""
    if not (config.repository and config.repository.build):
        return {}
    settings = [os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH")]
    settings += [*_SYSTEM_PREFIXES, *config.drivers]
    settings += [text for tool in config.external for text in (tool.command, tool.directory)]
    settings += [text for one in (*config.external, *config.variant) for text in one.variables.values()]
    for variant in config.variants if config.needs_opencl else ():
        named = variant.drivers or config.drivers
        settings += installs.libraries(named, os.environ | variant.variables, Path(os.devnull))
    found = {}
    for name in {name for text in settings for name in _ABSOLUTE_PATH.findall(text)}:
        place = Path(os.path.expandvars(name)).expanduser()
        for file in _files_below(place):
            with suppress(OSError):
                if file.is_file() and (".so" in file.suffixes or os.access(file, os.X_OK)):
                    found[file] = file.stat().st_ctime_ns
    return found


def _files_below(place: Path) -> Iterator[Path]:
    """The place itself, and what an installation would put below it, as far as this user may look."""
    yield place
    with suppress(OSError):
        for pattern in _BELOW_A_PREFIX:
            yield from place.glob(pattern)
