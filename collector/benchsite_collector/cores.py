"""Holding a variant to some of the machine's cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from benchsite_collector.errors import SettingsError

# These runtimes size their pools by the machine, not by the cores that they may use.
_THREAD_COUNTS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "DPCPP_CPU_NUM_CUS", "OMP_NUM_THREADS")


def variables(count: int | None) -> dict[str, str]:
    return dict.fromkeys(_THREAD_COUNTS, str(count)) if count else {}


def require(count: int | None) -> None:
    if count and count > (available := len(os.sched_getaffinity(0))):
        raise SettingsError(f"a variant asks for {count} cores, and the collector may use only {available}")


@contextmanager
def limited_to(count: int | None) -> Iterator[None]:
    """Holds this process, and all that it starts meanwhile, to that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
