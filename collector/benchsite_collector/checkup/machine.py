"""Whether this machine is quiet enough to measure on."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchsite_collector.checkup.check import Check
from benchsite_collector.sensors.sysfs import text_of

_WATCH_SECONDS = 0.5
_BUSY_CORES = 0.25
_STOLEN_SHARE = 0.02


def governor(sysfs: Path) -> Iterator[Check]:
    governors = set(map(text_of, sysfs.glob("devices/system/cpu/cpu*/cpufreq/scaling_governor"))) - {""}
    if slow := sorted(governors - {"performance"}):
        advice = "so its clock varies. As root: cpupower frequency-set -g performance"
        yield Check("warning", f"The CPU governor is {', '.join(slow)}, {advice}")
    else:
        yield Check("ok", "The CPU governor is performance." if governors else "The CPU shows no governor.")


def neighbours(
    stat: Path = Path("/proc/stat"), pause: Callable[[float], None] = time.sleep
) -> Iterator[Check]:
    before = _ticks(stat)
    pause(_WATCH_SECONDS)
    spent = [later - earlier for earlier, later in zip(before, _ticks(stat), strict=True)]
    if not (total := sum(spent)):
        return
    _, _, _, idle, waiting, _, _, stolen = spent
    cores = sum(line.startswith("cpu") for line in text_of(stat).splitlines()) - 1
    busy = cores * (total - idle - waiting - stolen) / total
    if busy > _BUSY_CORES:
        yield Check("warning", f"Other programs keep {busy:.1f} of {cores} cores busy. `top` shows which.")
    else:
        yield Check("ok", "No other program is using the CPU.")
    if stolen / total > _STOLEN_SHARE:
        yield Check("warning", f"Other virtual machines take {stolen / total:.0%} of this one's CPU time.")


def _ticks(stat: Path) -> list[int]:
    """User, nice, system, idle, waiting, two kinds of interrupt, and stolen."""
    return [int(field) for field in text_of(stat).partition("\n")[0].split()[1:9]]
