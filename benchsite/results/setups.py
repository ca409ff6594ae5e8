"""Comparing the setups of runs. A fact that either side does not know is no difference."""

from benchsite.contract.alerts import Difference
from benchsite.results.models import Run, Setup

SERIAL = ("machine", "card serial")
_HARDWARE = (("machine", "card model"), ("machine", "cpu"))


def is_known(value: str) -> bool:
    return value not in ("", "unknown")


def known_facts(setup: Setup) -> dict[tuple[str, str], str]:
    facts = {
        ("commit" if setup.driver_from_commit else "driver", "driver version"): setup.driver_version,
        ("machine", "card model"): setup.model,
        SERIAL: setup.serial,
        **{("machine", name): value for name, value in setup.environment.items()},
        **{(f"component:{name}", name): value for name, value in setup.components.items()},
    }
    return {name: value for name, value in facts.items() if is_known(value)}


def differences(one: Run, other: Run) -> list[Difference]:
    if one.setup_id == other.setup_id:
        return []
    before, after = known_facts(one.setup), known_facts(other.setup)
    if one.host and other.host and one.host != other.host:
        # In a pool of like hosts each has its own card, and none was swapped.
        before.pop(SERIAL, None)
    return [
        Difference(name[0], name[1], before[name], after[name])
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    ]


def same_setup(one: Run, other: Run) -> bool:
    """A driver that is built from the commit is part of the commit, not of the setup."""
    return all(difference.suspect == "commit" for difference in differences(one, other))


def hardware(setup: Setup) -> dict[str, str]:
    """The models of the card and of the host's CPU, as far as they are known."""
    return {name[1]: value for name, value in known_facts(setup).items() if name in _HARDWARE}


def same_hardware(one: Setup, other: Setup) -> bool:
    """Whether the two have the same models of card and CPU. One machine name may cover several."""
    theirs = hardware(other)
    return all(theirs.get(name, value) == value for name, value in hardware(one).items())
