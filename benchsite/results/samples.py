"""Samples are stored as little-endian 64-bit floats. A single sample is just the value."""

import struct
from collections.abc import Sequence


def pack(samples: Sequence[float]) -> bytes | None:
    return struct.pack(f"<{len(samples)}d", *samples) if len(samples) > 1 else None


def unpack(packed: bytes | memoryview | None) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed) if packed else ()
