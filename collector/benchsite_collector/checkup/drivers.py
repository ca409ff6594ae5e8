"""Whether each driver loads, builds a kernel and gets it right."""

import os
import shlex
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from benchsite_collector import device_lock
from benchsite_collector.checkup.check import Check
from benchsite_collector.config import Config
from benchsite_collector.errors import SettingsError
from benchsite_collector.measuring import NO_DRIVER, require_measurable, unbuilt
from benchsite_collector.opencl.measuring import OpenclMeasurement, clock_warning
from benchsite_collector.sensors.nvml import Nvml
from benchsite_collector.terminal import Terminal

_TRIAL = "VectorSum"


def checks(config: Config, terminal: Terminal) -> Iterator[Check]:
    try:
        require_measurable(config)
    except SettingsError as error:
        yield Check("problem", str(error))
        return
    if not config.needs_opencl:
        return
    assignment = unbuilt(replace(config, suite="quick"), [_TRIAL], {"elements": ["4096"]})
    opencl = OpenclMeasurement(assignment, terminal)
    for variant in config.variants:
        for driver, target, name in opencl.surveyed(variant):
            title = " ".join(
                filter(None, [target.driver.name, target.driver.version, name, "on", target.device.model])
            )
            # Asked before the trial, which would count as a process itself.
            if (gpu := Nvml.at(target.device.id)) and (others := gpu.process_count()):
                yield Check(
                    "warning",
                    f"{target.device.model} has other processes ({others}). `nvidia-smi` shows which.",
                )
            with device_lock.held(target.device.id, terminal):
                (result,) = driver.measure(target.device.id, target.cases[0]).results
                clock = driver.clock(target.device.id)
            if result.status == "ok":
                yield Check("ok", f"{title} runs a kernel.")
            else:
                yield Check("problem", f"{title} cannot run a kernel: {result.message}")
            if clock.fault:
                yield Check("warning", clock_warning(title, clock.fault))
    yield from (Check("problem", problem) for problem in sorted(opencl.problems))
    if not opencl.found_device:
        yield Check("problem", f"{NO_DRIVER[0].upper()}{NO_DRIVER[1:]}.")
    if not shutil.which(shlex.split(os.environ.get("CC") or "cc")[0]):
        yield Check("warning", "There is no C compiler, so API calls are timed from Python. Install gcc.")
