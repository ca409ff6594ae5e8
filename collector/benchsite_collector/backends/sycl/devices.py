"""Naming the SYCL program's devices and their drivers."""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from benchsite.runs import Device, Driver
from benchsite_collector import host
from benchsite_collector.backends.devices import clean_name, device_id, format_pci_address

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
    seen: dict[int, Counter[str]] = defaultdict(Counter)
    found = []
    for listing in listings:
        name = device_id(
            listing.is_cpu, _pci_address(listing), listing.vendor_id, seen[listing.platform_index]
        )
        # AdaptiveCpp names each platform after its back end.
        backend = _BACKENDS.get(listing.backend, listing.backend) or listing.platform
        driver = Driver(clean_name(f"{implementation} over {backend}"), clean_name(listing.driver_version))
        found.append(Target(listing.index, _device(name, listing), driver))
    testbeds = Counter((target.device.id, target.driver.name) for target in found)
    for target, listing in zip(found, listings, strict=True):
        if testbeds[target.device.id, target.driver.name] > 1:
            target.driver.name = clean_name(f"{target.driver.name} ({clean_name(listing.platform)})")
    return found


def _device(name: str, listing: Listing) -> Device:
    has_serial = not listing.is_cpu and any(listing.uuid)
    return Device(
        id=name,
        model=clean_name(host.cpu_model() if listing.is_cpu else listing.name),
        serial=str(uuid.UUID(bytes=bytes(listing.uuid))) if has_serial else "",
        properties={
            "name": clean_name(listing.name),
            "vendor": clean_name(listing.vendor),
            "platform": clean_name(listing.platform),
            "compute_units": listing.compute_units,
            "memory_bytes": listing.memory_bytes,
        },
    )


def _pci_address(listing: Listing) -> str | None:
    """The PCI address in one spelling. Back ends differ in their case and their leading zeros."""
    if not (parts := _PCI_ADDRESS.match(listing.pci_address)):
        return None
    return format_pci_address(*(int(part, 16) for part in parts.groups()))
