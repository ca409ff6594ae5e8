"""Matrix multiplication."""

import uuid

import numpy as np
import pyopencl as cl

from benchsite_kernels import Bench, Metric, benchmark, grid, on_cpu, on_gpu
from benchsite_kernels.harness.programs import Launch


@benchmark(
    "MatMul",
    Metric("kernel time", "ms"),
    Metric("total time", "ms", clock="host"),
    # One product of 1024 takes a small CPU several seconds.
    quick=on_cpu(grid(size=512, group=8)) + on_gpu(grid(size=1024, group=8)),
    full=grid(size=[256, 512, 1024], group=8),
    recorded=lambda: {"algorithm": "naive", "type": "float32"},
    version="1",
)
def naive_matmul(bench: Bench, size: int, group: int) -> None:
    """One work-item for each element. The total adds a first build, the uploads and the download."""
    shape = (size, size)
    a, b = bench.random(shape), bench.random(shape)
    c, downloaded = bench.output(shape), np.full(shape, np.nan, np.float32)

    def prepare(name: str) -> Launch:
        arguments = c, bench.input(a), bench.input(b), np.int32(size)
        return bench.build("matmul.cl", NAME=name).bind(name, *arguments, items=shape, group=(group, group))

    def from_scratch() -> cl.Event:
        # Under a name that the driver's cache has never seen, every build is a first build.
        launch = prepare(f"multiply_{uuid.uuid4().hex}")
        multiplied = launch()
        cl.enqueue_copy(bench.queue, downloaded, c.buffer)
        return multiplied

    product = a.astype(np.float64) @ b
    bench.measure(prepare("multiply"), metric="kernel time")
    bench.expect(c, product, rtol=1e-4)
    c = bench.output(shape)
    bench.measure(from_scratch, metric="total time")
    bench.expect(downloaded, product, rtol=1e-4)
