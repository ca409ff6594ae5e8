"""Arrays in device memory, and their comparison with a reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray

from benchsite_kernels.harness.outcomes import BenchmarkError

# Comparing in pieces that fit the cache spares gigabytes of temporaries.
_PIECE = 2**16


@dataclass(frozen=True)
class DeviceArray:
    queue: cl.CommandQueue
    buffer: cl.Buffer
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def read(self) -> NDArray[Any]:
        values = np.empty(self.shape, self.dtype)
        cl.enqueue_copy(self.queue, values, self.buffer)
        return values


def compare(actual: NDArray[Any], expected: ArrayLike, rtol: float, atol: float) -> None:
    """Fail at the first element that differs. NaN equals nothing."""
    found, wanted = actual.ravel(), np.ravel(expected)
    if found.size != wanted.size:
        raise BenchmarkError(f"the output has {found.size} elements and its reference {wanted.size}")
    for start in range(0, found.size, _PIECE):
        have, want = found[start : start + _PIECE], wanted[start : start + _PIECE]
        right = have == want
        if (rtol or atol) and not right.all():
            right = np.isclose(have, want, rtol=rtol, atol=atol)
        if not right.all():
            index = int(right.argmin())
            place = ", ".join(str(axis) for axis in np.unravel_index(start + index, actual.shape))
            raise BenchmarkError(f"wrong answer at [{place}]: {have[index]} instead of {want[index]}")
