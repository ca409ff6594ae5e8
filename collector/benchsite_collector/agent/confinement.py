"""Keeping the agent's variables and token from the code of a pull request."""

import ctypes
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchsite_collector import host, processes, redaction
from benchsite_collector.config import Config

# What finds the tools and steers a compiler or runtime, so that a pull request is built like its base.
_PASSED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|XDG_(CACHE|CONFIG|DATA|STATE)_HOME"
    r"|CC|CXX|(C|CXX|CPP|LD|MAKE)FLAGS|CPATH|(LD_)?LIBRARY_PATH|LD_PRELOAD|PKG_CONFIG_PATH|PYTHONPATH"
    r"|(CMAKE|CCACHE|OMP|KMP|MKL|OPENBLAS|TBB|ACPP|DPCPP|HIP|ROCM|NVIDIA|INTEL|VK)_\w+"
    r"|(LP|GALLIUM|DRI|PYOPENCL)_\w+"
)
# From linux/prctl.h and linux/landlock.h. The system calls have these numbers on x86, Arm, POWER and RISC-V.
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 444, 446
_LANDLOCK_SCOPE_SIGNAL = 2


def variables(config: Config) -> dict[str, str]:
    """Those of the agent's variables that a pull request's build and programs get."""
    return {
        name: value
        for name, value in processes.child_environment().items()
        if name in config.agent.pull_request_variables
        or ((_PASSED.fullmatch(name) or host.steers_a_driver(name)) and not redaction.is_secret(name, value))
    }


def obstacle(config: Config, config_file: Path | None) -> str:
    """Why no pull request may be built here, or an empty string."""
    if config.agent.pull_requests_as_root and os.geteuid() == 0:
        return ""
    if os.geteuid() == 0:
        return (
            "the agent runs as root, and so would a pull request's code: "
            "run it as a user of its own, or set `pull_requests_as_root = true`"
        )
    token = os.fsencode(config.token.strip())
    for place in _readable_places(config_file) if token else ():
        with suppress(OSError):
            if token in place.read_bytes():
                return (
                    f"a pull request's code could read the token in {place}: "
                    "give it to the agent alone, in BENCHSITE_TOKEN"
                )
    return ""


def _readable_places(config_file: Path | None) -> Iterator[Path]:
    """The config, every command line that led to this process, and the variables of those processes."""
    if config_file and config_file.is_file():
        yield config_file
    yield Path(f"/proc/{os.getpid()}/cmdline")
    ancestor = os.getppid()
    while ancestor:
        yield from (Path(f"/proc/{ancestor}/{name}") for name in ("cmdline", "environ"))
        ancestor = _parent_of(ancestor)


def _parent_of(process_id: int) -> int:
    """The parent's id, or 0 if the process has none, has gone or is hidden."""
    try:
        return int(Path(f"/proc/{process_id}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def isolate_from_other_processes() -> None:
    """Keeps this thread, and all that it starts, from gaining privileges or looking into other processes.

    The second takes Landlock's scopes, which Linux has had since 6.12.
    """
    processes.prctl(_PR_SET_NO_NEW_PRIVS, 1)
    call, long = ctypes.CDLL(None).syscall, ctypes.c_long
    # Any Landlock domain denies the variables and memory of processes outside it. One that handles no
    # access to files or the network still lets a build mount, as a sandbox does.
    attributes = (ctypes.c_uint64 * 3)(0, 0, _LANDLOCK_SCOPE_SIGNAL)
    ruleset = call(long(_LANDLOCK_CREATE_RULESET), attributes, long(ctypes.sizeof(attributes)), long(0))
    if ruleset >= 0:
        call(long(_LANDLOCK_RESTRICT_SELF), long(ruleset), long(0))
        os.close(ruleset)


@contextmanager
def leaving_no_process() -> Iterator[None]:
    """Ends every process that was started in the block, even one that has left its session.

    One that stayed could read the variables of the next build of a branch.
    """
    earlier = _children()
    processes.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        yield
    finally:
        # The children of each one that ends become ours in turn.
        while left := _children() - earlier:
            for child in left:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(child, signal.SIGKILL)
            earlier |= {child for child in left if not processes.reap(child)}
        processes.prctl(_PR_SET_CHILD_SUBREAPER, 0)


def _children() -> set[int]:
    running = (int(path.name) for path in Path("/proc").iterdir() if path.name.isdecimal())
    return {one for one in running if _parent_of(one) == os.getpid()}
