"""CPUs, and AMD and Intel GPUs, through the files of Linux."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchsite_collector.sensors.base import SensorReading

_CPU_THERMOMETERS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")
# Patterns below a GPU's folder, for amdgpu, i915 and xe, and what to divide by.
_GPU_FIGURES: dict[str, list[tuple[str, float]]] = {
    "clock_mhz": [
        ("hwmon/*/freq1_input", 1e6),
        ("drm/card*/gt_act_freq_mhz", 1),
        ("tile*/gt0/freq0/act_freq", 1),
    ],
    "memory_clock_mhz": [("hwmon/*/freq2_input", 1e6)],
    "temperature_c": [("hwmon/*/temp*_input", 1e3)],
    "power_w": [("hwmon/*/power1_average", 1e6), ("hwmon/*/power1_input", 1e6)],
    "busy_percent": [("gpu_busy_percent", 1)],
}
_GPU_THROTTLES = ["drm/card*/gt/gt*/throttle_reason_status", "tile*/gt*/freq0/throttle/status"]


def text_of(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace").strip()
    return ""


def _numbers(files: Iterable[Path]) -> list[int]:
    return [int(text) for text in map(text_of, files) if re.fullmatch(r"-?[0-9]+", text)]


class Cpu:
    def __init__(self, root: Path) -> None:
        cores, monitors = root / "devices/system/cpu", root.glob("class/hwmon/*")
        self._clocks = list(cores.glob("cpu*/cpufreq/scaling_cur_freq"))
        self._throttle_counts = list(cores.glob("cpu*/thermal_throttle/*_throttle_count"))
        self._thermometers = [
            one / "temp1_input" for one in monitors if text_of(one / "name") in _CPU_THERMOMETERS
        ]
        self._quota = root / "fs/cgroup/cpu.stat"

    def read(self) -> SensorReading:
        reading = SensorReading(throttle_counts={"temperature": sum(_numbers(self._throttle_counts))})
        for name, files in (("clock_mhz", self._clocks), ("temperature_c", self._thermometers)):
            if found := _numbers(files):
                reading.figures[name] = max(found) / 1000
        if held_back := re.search(r"^nr_throttled ([0-9]+)", text_of(self._quota), re.MULTILINE):
            reading.throttle_counts["CPU quota"] = int(held_back[1])
        return reading


class PciDevice:
    def __init__(self, root: Path, address: str) -> None:
        folder = root / "bus/pci/devices" / address
        self._figures = [
            (name, list(folder.glob(pattern)), scale)
            for name, places in _GPU_FIGURES.items()
            for pattern, scale in places
        ]
        self._throttles = [file for pattern in _GPU_THROTTLES for file in folder.glob(pattern)]

    def read(self) -> SensorReading:
        figures = {
            name: max(found) / scale for name, files, scale in self._figures if (found := _numbers(files))
        }
        return SensorReading(figures, {"hardware"} if any(_numbers(self._throttles)) else set())
