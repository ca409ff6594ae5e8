"""Ids for devices that a tool knows only by name."""

import re

from benchsite.formats.report import Report

# PoCL renames the same CPU from one version to the next.
_POCL_CPU = re.compile(r"(pthread|cpu|basic|cpu-minimal|cpu-tbb)-")


def name_device(report: Report, model: str, nth: int = 1) -> Report:
    """`nth` tells apart the devices of one name that a single invocation measures."""
    model = " ".join(model.split())
    is_pocl_cpu = bool(_POCL_CPU.match(model))
    key = "cpu" if is_pocl_cpu else model
    report.device = f"{key}-{nth}" if key and nth > 1 else key
    # A changed model would be taken for a card swap.
    report.device_model = "" if is_pocl_cpu else model
    if is_pocl_cpu:
        report.device_properties = {**report.device_properties, "name": model}
    return report
