"""Finding the PCI domain of AMD's GPUs, which their OpenCL driver does not tell.

The four GPUs of an MI300A machine, or those of a cloud's virtual machine, differ in nothing else.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchsite_collector.sensors.sysfs import text_of

ROOT = Path("/")
_VENDOR, _GPU_CLASSES = "0x1002", ("0x03", "0x12")


class _Gpu(NamedTuple):
    address: str
    uuid: str = ""


def with_domains(addresses: Sequence[str], environ: Mapping[str, str]) -> list[str | None]:
    """Put the true domain in addresses of domain 0, given in the driver's order.

    An address is None if it could be that of several cards, and stays as it is if Linux shows no such card.
    """
    if not addresses:
        return []
    installed = _compute_nodes() or _pci_devices()
    # The HSA runtime applies the first, and the OpenCL driver the second to what is left.
    visible = _chosen(
        _chosen(installed, environ.get("ROCR_VISIBLE_DEVICES")), environ.get("GPU_DEVICE_ORDINAL")
    )
    found: list[str | None] = []
    for index, address in enumerate(addresses):
        cards = _at(address, visible)
        if len(cards) == addresses.count(address):
            found.append(cards[addresses[:index].count(address)])
        else:
            possible = set(_at(address, installed)) or {address}
            found.append(possible.pop() if len(possible) == 1 else None)
    return found


def _at(address: str, gpus: Sequence[_Gpu]) -> list[str]:
    return [gpu.address for gpu in gpus if gpu.address.partition(":")[2] == address.partition(":")[2]]


def _compute_nodes() -> list[_Gpu]:
    """The GPUs in ROCm's order, without those that a container or a batch job may not open."""
    nodes = (ROOT / "sys/class/kfd/kfd/topology/nodes").glob("[0-9]*")
    gpus = []
    for node in sorted(nodes, key=lambda node: int(node.name)):
        lines = (line.partition(" ") for line in text_of(node / "properties").splitlines())
        facts = {name: int(value) for name, _, value in lines if value.isdecimal()}
        if facts.get("simd_count") and "domain" in facts and _can_open(facts.get("drm_render_minor")):
            bus, rest = divmod(facts["location_id"], 256)
            address = f"{facts['domain']:04x}:{bus:02x}:{rest // 8:02x}.{rest % 8:x}"
            gpus.append(_Gpu(address, f"gpu-{facts.get('unique_id', 0):016x}"))
    return gpus


def _can_open(render_minor: int | None) -> bool:
    with suppress(OSError):
        os.close(os.open(ROOT / f"dev/dri/renderD{render_minor}", os.O_RDWR))
        return True
    return False


def _pci_devices() -> list[_Gpu]:
    """AMD's GPUs on the PCI bus, for drivers that do not run on ROCm."""
    return [
        _Gpu(device.name)
        for device in sorted((ROOT / "sys/bus/pci/devices").glob("*"))
        if text_of(device / "vendor") == _VENDOR and text_of(device / "class").startswith(_GPU_CLASSES)
    ]


def _chosen(gpus: Sequence[_Gpu], choice: str | None) -> Sequence[_Gpu]:
    """The GPUs that a list of indices or UUID prefixes names, up to the first entry that names none."""
    if not choice:
        return gpus
    indices: list[int] = []
    for word in (word.strip().lower() for word in choice.split(",")):
        named = [
            index
            for index, gpu in enumerate(gpus)
            if word == str(index) or (word.startswith("gpu-") and gpu.uuid.startswith(word))
        ]
        if len(named) != 1:
            break
        indices += named
    return [gpus[index] for index in dict.fromkeys(indices)]
