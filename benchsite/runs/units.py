"""Which units convert into each other, and which way is better.

An explicit table, because general unit libraries read `fps` as feet per second and reject `GFLOPS`.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Literal

Better = Literal["lower", "higher"]


class UnitError(ValueError):
    pass


@dataclass(frozen=True)
class Unit:
    dimension: str
    scale: Fraction
    better: Better | None


_SECONDS = {
    ("ps",): Fraction(1, 10**12),
    ("ns", "nsec", "nanosecond", "nanoseconds"): Fraction(1, 10**9),
    # casefold() turns the micro sign into the Greek letter.
    ("us", "μs", "usec", "microsecond", "microseconds"): Fraction(1, 10**6),
    ("ms", "msec", "millisecond", "milliseconds"): Fraction(1, 10**3),
    ("s", "sec", "secs", "second", "seconds"): Fraction(1),
    ("min", "minute", "minutes"): Fraction(60),
    ("h", "hour", "hours"): Fraction(3600),
}
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "p": 10**15}
_BINARY_PREFIXES = {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_COUNTED = ["flop", "op", "iop", "key", "item", "element", "segment", "pixel", "sample", "token", "frame"]

_AMOUNTS: dict[str, Unit] = {
    **{name: Unit("time", scale, "lower") for names, scale in _SECONDS.items() for name in names},
    **{
        prefix + name: Unit("byte", Fraction(scale, per_byte), "lower")
        for prefix, scale in (_PREFIXES | _BINARY_PREFIXES).items()
        for name, per_byte in {"b": 1, "byte": 1, "bytes": 1, "bit": 8, "bits": 8}.items()
    },
    **{
        prefix + name: Unit(noun, Fraction(scale), None)
        for prefix, scale in _PREFIXES.items()
        for noun, names in (
            {noun: (noun, f"{noun}s") for noun in _COUNTED} | {"hash": ("hash", "hashes")}
        ).items()
        for name in names
    },
    **{name: Unit("cycle", Fraction(1), "lower") for name in ("cycle", "cycles")},
    **{name: Unit("instruction", Fraction(1), "lower") for name in ("instr", "instructions")},
    **{name: Unit("energy", Fraction(1), "lower") for name in ("j", "joules")},
    **{name: Unit("power", Fraction(1), "lower") for name in ("w", "watts")},
}
_RATE_SPELLINGS = {
    "fps": "frames/s",
    **{f"{prefix}bps": f"{prefix}b/s" for prefix in "kmgt"},
    **{f"{prefix}{noun}s": f"{prefix}{noun}/s" for prefix in _PREFIXES for noun in ("flop", "iop")},
    **{f"{prefix}ops": f"{prefix}op/s" for prefix in "kmgt"},
}
# Letter case matters only here: Gb/s counts bits, while GB/s, GBPS and gb/s count bytes.
_BITS = re.compile(r"([KMGT])b(?:/s|ps)")
_PER = re.compile(r"\s*/\s*|[ _]per[ _]")


@lru_cache(maxsize=1024)
def parse(spelling: str) -> Unit:
    """The unit that a spelling stands for. One that the table lacks converts only to itself."""
    spelling = spelling.strip()
    if bits := _BITS.fullmatch(spelling):
        spelling = f"{bits[1]}bit/s"
    name = spelling.casefold()
    amount_name, *per_names = _PER.split(_RATE_SPELLINGS.get(name, name), maxsplit=1)
    amount = _amount(amount_name)
    if not per_names:
        return amount
    per = _amount(per_names[0])
    better: Better | None = amount.better if per.better is None else None
    if (amount.dimension == "time") != (per.dimension == "time"):
        better = "higher" if per.dimension == "time" else "lower"
    return Unit(f"{amount.dimension}/{per.dimension}", amount.scale / per.scale, better)


def _amount(name: str) -> Unit:
    return _AMOUNTS.get(name) or Unit(f"?{name}", Fraction(1), None)


def direction(spelling: str) -> Better | None:
    return parse(spelling).better


@lru_cache(maxsize=1024)
def factor(source: str, target: str) -> float:
    """What to multiply a number in `source` by to have it in `target`."""
    have, want = parse(source), parse(target)
    if have.dimension != want.dimension:
        raise UnitError(f"{source!r} cannot be converted to {target!r}")
    return float(have.scale / want.scale)
