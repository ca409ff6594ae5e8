"""Naming the program's devices as opencl/devices.py names them, and naming their drivers."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from benchsite.runs import Device, Driver, limits
from benchsite_collector import host

_BACKENDS = {
    "opencl": "OpenCL",
    "ext_oneapi_level_zero": "Level Zero",
    "ext_oneapi_cuda": "CUDA",
    "ext_oneapi_hip": "HIP",
    "ext_oneapi_native_cpu": "Native CPU",
}
_PCI_ADDRESS = re.compile(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.([0-7])", re.IGNORECASE)


class Listing(msgspec.Struct):
    """What the program says of a device. Only some implementations tell the last three."""

    index: int
    name: str
    vendor: str
    vendor_id: int
    is_cpu: bool
    platform: str
    platform_index: int
    driver_version: str
    compute_units: int
    memory_bytes: int
    backend: str = ""
    pci_address: str = ""
    uuid: list[int] = []


class Target(NamedTuple):
    number: int
    device: Device
    driver: Driver


def targets(implementation: str, listings: Sequence[Listing]) -> list[Target]:
    seen: Counter[tuple[int, str]] = Counter()
    found = []
    for listing in listings:
        name = "cpu" if listing.is_cpu else _pci_address(listing) or f"vendor-{listing.vendor_id:04x}"
        seen[listing.platform_index, name] += 1
        count = seen[listing.platform_index, name]
        # AdaptiveCpp names each platform after its back end.
        backend = _BACKENDS.get(listing.backend, listing.backend) or listing.platform
        driver = Driver(_label(f"{implementation} over {backend}"), _label(listing.driver_version))
        found.append(
            Target(listing.index, _device(name if count == 1 else f"{name}-{count}", listing), driver)
        )
    lines = Counter((target.device.id, target.driver.name) for target in found)
    for target, listing in zip(found, listings, strict=True):
        if lines[target.device.id, target.driver.name] > 1:
            target.driver.name = _label(f"{target.driver.name} ({_label(listing.platform)})")
    return found


def _device(name: str, listing: Listing) -> Device:
    has_serial = not listing.is_cpu and any(listing.uuid)
    return Device(
        id=name,
        model=_label(host.cpu_model() if listing.is_cpu else listing.name),
        serial=str(uuid.UUID(bytes=bytes(listing.uuid))) if has_serial else "",
        properties={
            "name": _label(listing.name),
            "vendor": _label(listing.vendor),
            "platform": _label(listing.platform),
            "compute_units": listing.compute_units,
            "memory_bytes": listing.memory_bytes,
        },
    )


def _pci_address(listing: Listing) -> str | None:
    """Back ends differ in their case and their leading zeros."""
    if not (parts := _PCI_ADDRESS.match(listing.pci_address)):
        return None
    domain, bus, slot, function = (int(part, 16) for part in parts.groups())
    return f"{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"


def _label(text: str) -> str:
    return " ".join(text.replace("\0", "").split())[: limits.NAME_CHARACTERS]
