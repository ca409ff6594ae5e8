"""An NVIDIA GPU, through the management library that comes with its driver."""

from collections.abc import Callable
from contextlib import suppress

import pynvml

from benchsite_collector.sensors.base import SensorReading

# Bits of the reasons for a lower clock. The others say that the GPU is idle, or that someone set its clocks.
_THROTTLES = {0x4: "power", 0x8: "hardware", 0x20: "temperature", 0x40: "temperature", 0x80: "power"}


class Nvml:
    def __init__(self, handle: object) -> None:
        self._handle = handle

    @classmethod
    def at(cls, pci_address: str) -> "Nvml | None":
        try:
            pynvml.nvmlInit()
            return cls(pynvml.nvmlDeviceGetHandleByPciBusId(pci_address))
        except pynvml.NVMLError:
            return None

    def read(self) -> SensorReading:
        gpu, reading = self._handle, SensorReading()
        probes: dict[str, Callable[[], float]] = {
            "clock_mhz": lambda: pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_SM),
            "memory_clock_mhz": lambda: pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_MEM),
            "temperature_c": lambda: pynvml.nvmlDeviceGetTemperature(gpu, pynvml.NVML_TEMPERATURE_GPU),
            "power_w": lambda: pynvml.nvmlDeviceGetPowerUsage(gpu) / 1000,
            "busy_percent": lambda: pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu,
        }
        with suppress(pynvml.NVMLError):
            reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(gpu)
            reading.throttles = {name for bit, name in _THROTTLES.items() if reasons & bit}
        for name, probe in probes.items():
            with suppress(pynvml.NVMLError):
                reading.figures[name] = probe()
        return reading

    def process_count(self) -> int:
        with suppress(pynvml.NVMLError):
            return len(pynvml.nvmlDeviceGetComputeRunningProcesses(self._handle))
        return 0
