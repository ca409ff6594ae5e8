"""Which driver libraries are installed, found the way an ICD loader finds them but without loading any."""

import ctypes
import importlib.util
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

SYSTEM_VENDORS = "/etc/OpenCL/vendors"


def libraries(environ: Mapping[str, str], directory: Path) -> list[str]:
    """The installed drivers' libraries, as the loader names them. Relative paths start at `directory`."""
    named = [name for name in environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]
    vendors = environ.get("OCL_ICD_VENDORS")
    system = directory / (environ.get("OPENCL_VENDOR_PATH") or SYSTEM_VENDORS)
    if not vendors:
        named += _listed_in(system) + _listed_in(_bundled_vendors())
    elif (directory / vendors).is_dir():
        named += _listed_in(directory / vendors)
    elif vendors.endswith(".icd"):
        named += _named_by(system / vendors) or _named_by(directory / vendors)
    else:
        named.append(vendors)
    distinct: dict[str, str] = {}
    for name in named:
        # A bare name is for the dynamic linker to search for.
        library = str(directory / name) if os.sep in name else name
        distinct.setdefault(os.path.realpath(library) if os.sep in name else name, library)
    return list(distinct.values())


def only(library: str, environ: Mapping[str, str], vendors: Path) -> dict[str, str]:
    """An environment in which the loader sees just this driver. `vendors` is an empty folder to use."""
    # A folder of ICD files is the one form that every loader understands.
    (vendors / "driver.icd").write_bytes(os.fsencode(library) + b"\n")
    others = {name: value for name, value in environ.items() if name != "OCL_ICD_FILENAMES"}
    return others | {"OCL_ICD_VENDORS": f"{vendors}{os.sep}"}


def stem(library: str) -> str:
    return Path(library).name.partition(".")[0]


def file_behind(platform: int) -> bytes:
    """The library whose code answers for a platform, however it was named or wrapped. Empty if unknown."""
    # Every platform begins with a table of its functions, of which the second is clGetPlatformInfo.
    table = ctypes.cast(platform, ctypes.POINTER(ctypes.POINTER(ctypes.c_size_t)))[0]
    with suppress(OSError):
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            addresses, *_, file = line.split(maxsplit=5)
            start, stop = (int(address, 16) for address in addresses.split(b"-"))
            if start <= table[1] < stop:
                return file
    return b""


def _bundled_vendors() -> Path:
    """Where drivers installed with pip register, for the loader in pyopencl's wheel."""
    package = importlib.util.find_spec("pyopencl")
    assert package
    return Path(package.origin or "").with_name(".libs")


def _listed_in(vendors: Path) -> list[str]:
    return [name for file in sorted(vendors.glob("*.icd")) for name in _named_by(file)]


def _named_by(icd_file: Path) -> list[str]:
    try:
        return os.fsdecode(icd_file.read_bytes()).strip().splitlines()[:1]
    except OSError:
        return []
