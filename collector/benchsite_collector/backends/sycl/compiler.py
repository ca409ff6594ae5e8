"""Finding the SYCL compilers, and building the program with one."""

import hashlib
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs

import benchsite_kernels
from benchsite_collector.backends.sycl.program import Launcher, SyclError
from benchsite_collector.terminal import Terminal

SOURCES = Path(benchsite_kernels.__file__).with_name("sycl")
_VERSION_SECONDS = 60
_BUILD_SECONDS = 1800


class _Implementation(NamedTuple):
    name: str
    flags: tuple[str, ...]


_IMPLEMENTATIONS = {
    # Left alone, icpx relaxes floating point, which the OpenCL builds do not. And it puts all kernels in one
    # module, so that a fresh context would compile every one of them.
    "icpx": _Implementation("DPC++", ("-fsycl", "-fp-model=precise", "-fsycl-device-code-split=per_kernel")),
    "acpp": _Implementation("AdaptiveCpp", ()),
}


def compilers(environ: Mapping[str, str], directory: Path = Path()) -> list[Path]:
    """The first `icpx` and the first `acpp` on the PATH, whose relative entries start at `directory`."""
    folders = os.pathsep.join(str(directory.absolute() / entry) for entry in os.get_exec_path(environ))
    return [Path(found) for name in _IMPLEMENTATIONS if (found := shutil.which(name, path=folders))]


class Compiler:
    def __init__(self, path: Path, environ: Mapping[str, str], directory: Path) -> None:
        self.path = path
        self.implementation, flags = _IMPLEMENTATIONS[path.name]
        self.version = ""
        self.launcher = Launcher(_with_runtime(path, environ), directory)
        self._flags = ("-std=c++17", "-O2", *flags)

    def built(self, terminal: Terminal) -> Path:
        """The program, compiled on first use. `version` is then known. Raises `SyclError`."""
        banner = self.launcher.output(self.path, "--version", seconds=_VERSION_SECONDS)
        self.version = next((line.strip() for line in banner.splitlines() if re.search(r"\d\.\d", line)), "")
        program = platformdirs.user_cache_path("benchsite") / f"sycl-{self._key(banner)}"
        if not os.access(program, os.X_OK):
            terminal.note(f"Building the SYCL program with {self.path}, which may take minutes")
            try:
                self._compile(program)
            except OSError:
                # The cache may be read-only, which is no reason to measure nothing.
                program = Path(_scratch_folder().name, program.name)
                self._compile(program)
        return program

    def _key(self, banner: str) -> str:
        sources = [(file.name, file.read_bytes()) for file in sorted(SOURCES.glob("*.[ch]pp"))]
        targets = self.launcher.environ.get("ACPP_TARGETS")
        # Home directories are often shared between unlike machines.
        recipe = sources, banner, self._flags, targets, platform.machine(), platform.libc_ver()
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def _compile(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Built aside and renamed, so that another collector never starts half a file.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            partial = Path(scratch, target.name)
            arguments = *self._flags, "-o", str(partial), str(SOURCES / "main.cpp")
            self.launcher.output(self.path, *arguments, seconds=_BUILD_SECONDS)
            if not partial.exists():
                raise SyclError("wrote no program")
            partial.replace(target)


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder that lasts until the collector ends."""
    return tempfile.TemporaryDirectory()


def _with_runtime(compiler: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Adds the compiler's libraries, last, so that a variant can put a runtime under test first."""
    folders = environ.get("LD_LIBRARY_PATH"), str(compiler.resolve().parent.parent / "lib")
    return {**environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
