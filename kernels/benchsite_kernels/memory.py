"""Memory bandwidth. Modelled on Intel's compute-benchmarks and on BabelStream."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from benchsite_kernels import Bench, Metric, UnsupportedError, benchmark, grid, on_gpu
from benchsite_kernels.harness.arrays import DeviceArray
from benchsite_kernels.harness.layout import Layout, streaming
from benchsite_kernels.harness.programs import Argument

BANDWIDTH = Metric("bandwidth", "GB/s")
MIB = 2**20
ELEMENT_BYTES = 4
# How many arrays of `size` bytes each operation moves.
ARRAYS = {"read": 1, "write": 1, "scale": 2, "triad": 3}
# A fused multiply-add rounds once where numpy rounds twice.
ROUNDING = 1e-6


@dataclass(frozen=True)
class _Stream:
    bench: Bench
    elements: int
    zeros: bool = False
    in_host_memory: bool = False

    def values(self, dtype: DTypeLike, elements: int | None = None) -> NDArray[Any]:
        elements = elements or self.elements
        return np.zeros(elements, dtype) if self.zeros else self.bench.random(elements, dtype)

    def input(self, values: NDArray[Any]) -> DeviceArray:
        return self.bench.input(values, in_host_memory=self.in_host_memory)

    def output(self, dtype: DTypeLike) -> DeviceArray:
        return self.bench.output(self.elements, dtype, in_host_memory=self.in_host_memory)

    def measure(self, kernel: str, layout: Layout, *arguments: Argument, arrays: int) -> None:
        if self.elements % layout.width:
            raise UnsupportedError(f"the size must be a multiple of {layout.width * ELEMENT_BYTES} bytes")
        program = self.bench.build("memory.cl", **layout.defines)
        vectors = np.uint32(self.elements // layout.width)
        launch = program.bind(
            kernel, *arguments, vectors, items=layout.items(self.elements), group=layout.group
        )
        self.bench.measure(launch, work=arrays * self.elements * ELEMENT_BYTES)


def _read(stream: _Stream) -> None:
    layout = streaming(stream.bench, gpu_steps=64)
    a = stream.values(np.uint32)
    digests = stream.bench.output((layout.items(a.size), layout.width), np.uint32)
    stream.measure("stream_read", layout, digests, stream.input(a), arrays=ARRAYS["read"])
    blocks = np.pad(a, (0, -a.size % layout.block)).reshape(-1, layout.steps, layout.group * layout.width)
    stream.bench.expect(digests, np.bitwise_xor.reduce(blocks, axis=1))


def _write(stream: _Stream) -> None:
    layout = streaming(stream.bench)
    factors, out = stream.values(np.uint32, layout.width), stream.output(np.uint32)
    stream.measure("stream_write", layout, out, stream.bench.input(factors), arrays=ARRAYS["write"])
    stream.bench.expect(out, np.outer(np.arange(stream.elements // layout.width, dtype=np.uint32), factors))


def _scale(stream: _Stream) -> None:
    a, factor, out = stream.values(np.float32), _factor(stream.bench), stream.output(np.float32)
    stream.measure(
        "stream_scale", streaming(stream.bench), out, stream.input(a), factor, arrays=ARRAYS["scale"]
    )
    a *= factor
    stream.bench.expect(out, a, rtol=ROUNDING)


def _triad(stream: _Stream) -> None:
    a, b = stream.values(np.float32), stream.values(np.float32)
    factor, out = _factor(stream.bench), stream.output(np.float32)
    inputs = stream.input(a), stream.input(b)
    stream.measure("stream_triad", streaming(stream.bench), out, *inputs, factor, arrays=ARRAYS["triad"])
    b *= factor
    a += b
    stream.bench.expect(out, a, rtol=ROUNDING)


def _factor(bench: Bench) -> np.float32:
    return np.float32(bench.rng.uniform(2, 3))


@benchmark(
    "StreamMemory",
    BANDWIDTH,
    quick=[
        *grid(operation=list(ARRAYS), size=128 * MIB, contents="random", memory="device"),
        # A large GPU is through 128 MiB in 100 us, of which ramping up and down takes a visible part.
        *on_gpu(grid(operation="triad", size=1024 * MIB, contents="random", memory="device")),
    ],
    full=[
        *grid(
            operation=list(ARRAYS),
            size=[10 * 2**10, MIB, 16 * MIB, 128 * MIB],
            contents=["random", "zeros"],
            memory=["device", "host"],
        ),
        *on_gpu(grid(operation=list(ARRAYS), size=1024 * MIB, contents="random", memory="device")),
    ],
    version="1",
)
def stream_memory(bench: Bench, operation: str, size: int, contents: str, memory: str) -> None:
    """Read, write, scale or triad over arrays of `size` bytes."""
    bench.require_memory(*[size] * ARRAYS[operation])
    stream = _Stream(bench, size // ELEMENT_BYTES, contents == "zeros", memory == "host")
    {"read": _read, "write": _write, "scale": _scale, "triad": _triad}[operation](stream)


@benchmark("VectorSum", BANDWIDTH, quick=grid(elements=512 * 256 * 256), version="1")
def vector_sum(bench: Bench, elements: int) -> None:
    """c = a + b in int32: 12 bytes an element."""
    bench.require_memory(*[elements * ELEMENT_BYTES] * 3)
    stream = _Stream(bench, elements)
    a, b, out = stream.values(np.int32), stream.values(np.int32), stream.output(np.int32)
    stream.measure("vector_sum", streaming(bench), out, stream.input(a), stream.input(b), arrays=3)
    a += b
    bench.expect(out, a)
