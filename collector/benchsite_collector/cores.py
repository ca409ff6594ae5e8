"""Holding a variant to some of the machine's cores, and pinning host-timed cases."""

import os
from collections.abc import Iterator
from collections.abc import Set as AbstractSet
from contextlib import contextmanager, suppress
from pathlib import Path

from benchsite_collector.errors import SettingsError
from benchsite_collector.sensors.sysfs import text_of
from benchsite_collector.sensors.watch import SYSFS

# These runtimes size their pools by the machine, not by the cores that they may use.
_THREAD_COUNTS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "DPCPP_CPU_NUM_CUS", "OMP_NUM_THREADS")
# One for the program, and one for the driver's own threads.
_PINNED = 2
# The PCI classes of display controllers and of processing accelerators.
_GPU_CLASSES = ("0x03", "0x12")
# The efficiency cores of a hybrid CPU reach less than this share of the highest clock.
_FAST = 0.9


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


def on_node_of(device_id: str, root: Path = SYSFS) -> set[int]:
    """Those of this process's cores that are on a device's NUMA node, or all of them if none is."""
    allowed = os.sched_getaffinity(0)
    return _listed(root / "bus/pci/devices" / device_id / "local_cpulist") & allowed or allowed


def near(device_id: str, root: Path = SYSFS) -> set[int]:
    """The cores for a device's host-timed cases: fast ones on its NUMA node, which no other GPU gets.

    There are none for a CPU, since its cores are the device.
    """
    if device_id.startswith("cpu"):
        return set()
    cpus, cards = root / "devices/system/cpu", root / "bus/pci/devices"
    local = _listed(cards / device_id / "local_cpulist")
    clocks = {
        core: int(text_of(cpus / f"cpu{core}/cpufreq/cpuinfo_max_freq") or 0)
        for core in sorted(on_node_of(device_id, root))
    }
    # The threads of one core share its units, so it counts once.
    whole = {
        min(_listed(cpus / f"cpu{core}/topology/thread_siblings_list") & clocks.keys(), default=core)
        for core, clock in clocks.items()
        if clock >= _FAST * max(clocks.values())
    }
    earlier = sum(
        card.name < device_id
        and text_of(card / "class").startswith(_GPU_CLASSES)
        and _listed(card / "local_cpulist") == local
        for card in cards.glob("*")
    )
    # From the last core down, as the first ones handle most interrupts.
    ordered = sorted(whole, reverse=True)
    return {ordered[(_PINNED * earlier + step) % len(ordered)] for step in range(_PINNED)}


def _listed(file: Path) -> set[int]:
    """The cores in a list such as `0-3,8`."""
    spans = (span.split("-") for span in text_of(file).split(",") if span)
    return {core for ends in spans for core in range(int(ends[0]), int(ends[-1]) + 1)}


@contextmanager
def pinned(chosen: AbstractSet[int]) -> Iterator[None]:
    """Holds every thread of this process to these cores, if there are any."""
    allowed = os.sched_getaffinity(0)
    if chosen:
        _move_threads(allowed, chosen)
    try:
        yield
    finally:
        if chosen:
            _move_threads(chosen, allowed)


def _move_threads(source: AbstractSet[int], target: AbstractSet[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            # A thread that the driver has placed itself stays where it is.
            if os.sched_getaffinity(int(thread.name)) == source:
                os.sched_setaffinity(int(thread.name), target)


def pinned_version(version: str) -> str:
    """The version that a benchmark reports when it is pinned, so that the site can explain the step."""
    return f"{version} pinned".lstrip()
