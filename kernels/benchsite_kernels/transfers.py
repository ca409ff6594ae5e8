"""The bandwidth of the driver's own copies, fills and mappings."""

from typing import Any, cast

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from benchsite_kernels import EVERY_API, Bench, Metric, UnsupportedError, benchmark, grid
from benchsite_kernels.harness import loops
from benchsite_kernels.harness.arrays import PERIOD, page_aligned, repeated
from benchsite_kernels.harness.opencl.arrays import mapped

ON_HOST = Metric("bandwidth", "GB/s", clock="host")
ON_DEVICE = Metric("bandwidth", "GB/s")
SIZES = [2**16, 2**20, 2**26]
WITH_HOST = grid(size=SIZES, pinned=[False, True])
AFTER = "The test of that name in Intel's compute-benchmarks."
_PATTERN_BYTES = 16


def _bytes(bench: Bench, size: int) -> NDArray[np.uint8]:
    bench.require_memory(size, size)
    return repeated(bench.random(min(size, PERIOD), np.uint8), size)


def _host_memory(bench: Bench, values: NDArray[np.uint8], pinned: bool) -> NDArray[np.uint8]:
    return bench.pinned(values) if pinned else page_aligned(values)


@benchmark(
    "ReadBuffer",
    ON_HOST,
    suite="transfers",
    quick=[],
    full=WITH_HOST,
    version="2",
    recorded=loops.language,
    after=AFTER,
    apis=EVERY_API,
)
def read_buffer(bench: Bench, size: int, pinned: bool) -> None:
    """From a buffer to host memory, with the wait."""
    values = _bytes(bench, size)
    target = _host_memory(bench, ~values, pinned)
    bench.measure_loop(bench.loops.copies(bench.input(values), target), work=size)
    bench.expect(target, values)


@benchmark(
    "WriteBuffer",
    ON_HOST,
    suite="transfers",
    quick=[],
    full=WITH_HOST,
    version="2",
    recorded=loops.language,
    after=AFTER,
    apis=EVERY_API,
)
def write_buffer(bench: Bench, size: int, pinned: bool) -> None:
    """From host memory to a buffer, with the wait."""
    values = _bytes(bench, size)
    source, target = _host_memory(bench, values, pinned), bench.input(~values)
    bench.measure_loop(bench.loops.copies(source, target), work=size)
    bench.expect(target, values)


@benchmark(
    "CopyBuffer", ON_DEVICE, suite="transfers", quick=[], full=grid(size=SIZES), after=AFTER, apis=EVERY_API
)
def copy_buffer(bench: Bench, size: int) -> None:
    """From one buffer to another. Each byte counts once."""
    values = _bytes(bench, size)
    source, target = bench.input(values), bench.input(~values)
    bench.measure(lambda: bench.copy(target, source), work=size)
    bench.expect(target, values)


@benchmark(
    "FillBuffer", ON_DEVICE, suite="transfers", quick=[], full=grid(size=SIZES), after=AFTER, apis=EVERY_API
)
def fill_buffer(bench: Bench, size: int) -> None:
    """Filling a buffer with a pattern of 16 bytes, or under CUDA of 4, the longest that it takes."""
    if size % _PATTERN_BYTES:
        raise UnsupportedError(f"the size must be a multiple of {_PATTERN_BYTES}")
    bench.require_memory(size)
    pattern = bench.random(min(_PATTERN_BYTES, bench.longest_pattern), np.uint8)
    filled = np.tile(pattern, size // pattern.size)
    target = bench.input(~filled)
    bench.measure(lambda: bench.fill(target, pattern), work=size)
    bench.expect(target, filled)


@benchmark(
    "MapBuffer",
    ON_HOST,
    suite="transfers",
    quick=[],
    full=WITH_HOST,
    version="2",
    after=f"{AFTER} Ours also reads the bytes, since a mapping alone need move none.",
)
def map_buffer(bench: Bench, size: int, pinned: bool) -> None:
    """Mapping a buffer, copying it out on the host, and unmapping it."""
    values = _bytes(bench, size)
    source, target = bench.input(values, in_host_memory=pinned), ~values

    def read_through_a_mapping() -> None:
        mapping = mapped(source, cl.map_flags.READ)
        target[:] = mapping
        cast(Any, mapping.base).release().wait()

    bench.measure_loop(loops.on_host(read_through_a_mapping), work=size)
    bench.expect(target, values)


@benchmark(
    "SvmCopy",
    ON_DEVICE,
    suite="transfers",
    quick=[],
    full=grid(size=SIZES),
    after="UsmCopy in Intel's compute-benchmarks.",
    apis=EVERY_API,
)
def svm_copy(bench: Bench, size: int) -> None:
    """From one allocation of coarse-grained shared virtual memory to another. Each byte counts once.

    Under CUDA, it is managed memory.
    """
    values = _bytes(bench, size)
    source, target = bench.shared(values), bench.shared(~values)
    bench.measure(lambda: bench.copy(target, source), work=size)
    bench.expect(target, values)
