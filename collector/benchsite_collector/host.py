"""Facts about this machine. One that cannot be read is left out."""

import os
import platform
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchsite.runs import limits
from benchsite.runs.document import Facts
from benchsite_collector import redaction

_DRIVER_VARIABLE = re.compile(
    r"(POCL|CL|OCL|OPENCL|CUDA|__NV|IGC|NEO|ZE|ZES|UR|SYCL|ONEAPI|AMD|GPU|HSA|ROC|ROCR|RUSTICL|MESA|OCLGRIND)_"
    r"|(HIP|RADV|ACO|ANV|NVK|VK|__GL)_|INTEL_DEBUG$|NEOReadDebugKeys$|PYOPENCL_BUILD_OPTIONS$"
)
# These say where things are or which card a job was given. They vary without changing what is measured.
_INCIDENTAL = re.compile(r"OCL_ICD_|.*(_(DIR|PATH|HOME|ROOT|VISIBLE_DEVICES|DEVICE_ORDINAL|AFFINITY_MASK))$")


@cache
def cpu_model(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    """The operating system's name for the CPU. Each driver, and each version of one, has another."""
    fields: dict[str, str] = {}
    with suppress(OSError):
        for line in cpuinfo.read_text(errors="replace").splitlines():
            name, _, value = line.partition(":")
            fields.setdefault(name.strip(), " ".join(value.split()))
    arm_part = " ".join(fields[name] for name in ("CPU implementer", "CPU part") if name in fields)
    return fields.get("model name") or f"{platform.machine()} {arm_part}".strip()


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in sorted(environ.items()) if not redaction.is_secret(name, value)}


def steers_a_driver(variable: str) -> bool:
    return bool(_DRIVER_VARIABLE.match(variable))


def driver_variables(environ: Mapping[str, str], chosen: Collection[str] = ()) -> str:
    """Those that steer a driver, and the `chosen` ones of a variant.

    They are one fact, because the site takes a fact that was absent as unknown, not as changed.
    """
    settings = [
        f"{name}={value}"
        for name, value in without_secrets(environ).items()
        if name in chosen or (steers_a_driver(name) and not _INCIDENTAL.match(name))
    ]
    return os.fsencode(" ".join(settings)).decode(errors="replace")[: limits.MESSAGE_CHARACTERS] or "none"


def environment(environ: Mapping[str, str], chosen: Collection[str] = ()) -> Facts:
    """The machine's stable facts. The site offers any change in them as the cause of a regression."""
    facts: Facts = {
        "kernel": platform.release(),
        "cpu": cpu_model(),
        "driver_variables": driver_variables(environ, chosen),
    }
    with suppress(OSError):
        facts["os"] = platform.freedesktop_os_release()["PRETTY_NAME"]
    if hasattr(os, "sched_getaffinity"):
        facts["cpu_count"] = len(os.sched_getaffinity(0))
    return facts


def telemetry() -> Facts:
    facts: Facts = {"python": platform.python_version()}
    with suppress(OSError):
        facts["load_average"] = round(os.getloadavg()[0], 2)
    return facts
