"""The order of driver versions."""

import re
from collections import defaultdict
from collections.abc import Sequence

# Dotted numbers, or one number too short to be a commit's hash, between a name and a suffix.
_VERSION = re.compile(
    r"(?P<name>\D*?)v?(?P<numbers>\d{1,20}(?:\.\d{1,20})+|\d{1,6}\Z)(?P<suffix>.*)", re.I | re.S
)
_STAGES = ("dev", "devel", "pre", "a", "alpha", "b", "beta", "rc")
_PRERELEASE = re.compile(
    rf"[-~._ ]?(?P<stage>{'|'.join(_STAGES)})(?![a-z])[-._]?(?P<number>\d{{0,20}})", re.I
)
_BUILD = re.compile(r"[-+_ ](?P<number>\d{1,6})(?![0-9a-f])")


def in_order(versions: Sequence[str]) -> list[str]:
    """Sorts those that look like versions of one thing. The rest keep the order of first use, as given."""
    families = defaultdict(list)
    for place, version in enumerate(versions):
        if parts := _VERSION.fullmatch(version):
            families[parts["name"].strip().lower()].append((_rank(parts), place))
    ordered = list(versions)
    for family in families.values():
        for (_, place), (_, source) in zip(family, sorted(family), strict=True):
            ordered[place] = versions[source]
    return ordered


def _rank(parts: re.Match[str]) -> tuple[list[int], int, int]:
    numbers = [int(number) for number in re.sub(r"(\.0+)+\Z", "", parts["numbers"]).split(".")]
    if early := _PRERELEASE.match(parts["suffix"]):
        return numbers, _STAGES.index(early["stage"].lower()), int(early["number"] or 0)
    build = _BUILD.match(parts["suffix"])
    return numbers, len(_STAGES), int(build["number"]) if build else 0
