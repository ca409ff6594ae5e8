"""Which way is better, for a number from another tool."""

import re
from functools import lru_cache

from benchsite.runs import units
from benchsite.runs.units import Better

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LOWER = re.compile(
    r"time|runtime|duration|latency|elapsed|overhead|cycles|instructions|miss(es)?|faults?|stalls?|spills?"
    r"|allocs?|allocations?|errors?|failures|mispredict\w*|energy|loss|used|allocated|rss"
)
_HIGHER = re.compile(
    r"throughput|bandwidth|bw|speedup|score|utili[sz]ation|efficiency|accuracy|hits?|ipc|fom"
)


def direction(unit: str, claimed: Better | None, *names: str) -> Better | None:
    """The unit decides, then the file's claim, then a telling word in the unit or in one of the names."""
    return units.direction(unit) or claimed or next(filter(None, map(_by_its_words, (unit, *names))), None)


@lru_cache(maxsize=1024)
def _by_its_words(name: str) -> Better | None:
    words = [word.lower() for word in _WORD.findall(name)]
    lower, higher = any(map(_LOWER.fullmatch, words)), any(map(_HIGHER.fullmatch, words))
    if lower != higher:
        return "lower" if lower else "higher"
    return None
