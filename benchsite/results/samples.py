"""Samples are stored as little-endian 64-bit floats. A single sample is just the value."""

import struct
from collections.abc import Mapping, Sequence
from statistics import median

# The other entries of a summary may be counts or ratios, which no change of unit affects.
_IN_THE_UNIT = {"min", "max", "mean", "median", "stddev", "q1", "q3", "iqr"}
# The entry of a summary that says how many samples there were before retention.
THINNED_FROM = "thinned_from"


def pack(samples: Sequence[float]) -> bytes | None:
    return struct.pack(f"<{len(samples)}d", *samples) if len(samples) > 1 else None


def unpack(packed: bytes | memoryview | None) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed) if packed else ()


def quartiles(samples: Sequence[float]) -> tuple[float, float]:
    ordered, quarter = sorted(samples), (len(samples) - 1) // 4
    return ordered[quarter], ordered[-1 - quarter]


def thinned(samples: Sequence[float]) -> list[float]:
    """Five numbers with the same median, quartiles and extremes, which is all that charts and noise use."""
    low, high = quartiles(samples)
    return [min(samples), low, median(samples), high, max(samples)]


def scaled_summary(summary: Mapping[str, float], scale: float) -> dict[str, float]:
    return {name: n * scale if name in _IN_THE_UNIT else n for name, n in summary.items()}
