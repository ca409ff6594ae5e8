"""The drivers that a config names, and a variant for each install of one beyond the first."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from benchsite.runs import limits
from benchsite_collector.opencl import icd
from benchsite_collector.opencl.protocol import Target


def libraries(named: Sequence[str], environ: Mapping[str, str], directory: Path) -> list[str]:
    """Each is a folder of ICD files, one such file or a library. With none, those that are installed."""
    if not named:
        return icd.libraries(environ, directory)
    places = (directory / Path(name).expanduser() for name in named)
    found = (one for place in places for one in icd.libraries({"OCL_ICD_VENDORS": str(place)}, directory))
    return list(dict.fromkeys(found))


class Installs:
    """A second install of a driver would otherwise report to the series of the first."""

    def __init__(self) -> None:
        self._variants: dict[tuple[str, str], dict[str, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._variants)

    def variant_of(self, target: Target, library: str) -> str | None:
        """Empty for the first install, and None for one that was only listed twice.

        Later ones go by their folder, which unlike their version stays the same through an upgrade.
        """
        seen = self._variants.setdefault((target.device.id, target.driver.name), {})
        if target.driver.version in seen:
            return None
        folders = [
            part for part in Path(library).parts[1:-1] if not part.startswith("lib") and "-linux-" not in part
        ]
        name = (
            next((one for one in (*folders[-1:], library) if one not in seen.values()), library)
            if seen
            else ""
        )
        seen[target.driver.version] = name[-limits.NAME_CHARACTERS // 2 :]
        return seen[target.driver.version]
