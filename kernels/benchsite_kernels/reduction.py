"""Reductions. Modelled on the SYCL 2020 reduction tests."""

import numpy as np

from benchsite_kernels import Bench, Metric, UnsupportedError, benchmark, grid, on_gpu
from benchsite_kernels.harness.layout import streaming
from benchsite_kernels.harness.programs import Launch

OPENCL_TYPES = {"int32": "int", "float32": "float", "float64": "double"}
TERMS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])


@benchmark(
    "Reduction",
    Metric("bandwidth", "GB/s"),
    quick=grid(type="float32", elements=2**25),
    full=[
        *grid(type=list(OPENCL_TYPES), elements=[1_000_003, 2**25]),
        *on_gpu(grid(type="float32", elements=2**28)),
    ],
    recorded=lambda: {"operation": "sum", "start": "identity", "variables": 1, "memory": "buffer"},
    version="1",
)
def sum_reduction(bench: Bench, type: str, elements: int) -> None:
    """The sum of an array, every pass on the device."""
    if type == "float64" and "cl_khr_fp64" not in bench.device.extensions:
        raise UnsupportedError("the device has no double precision")
    bench.require_memory(elements * np.dtype(type).itemsize)
    # Small whole numbers add up exactly in any order, so that even one lost element shows.
    values = TERMS.astype(type)[bench.rng.integers(len(TERMS), size=elements, dtype=np.uint8)]
    layout = streaming(bench, gpu_steps=16)
    program = bench.build("reduction.cl", TYPE=OPENCL_TYPES[type], **layout.defines)

    passes: list[Launch] = []
    remaining, count = bench.input(values), elements
    while count > 1 or not passes:
        sums = bench.output(layout.groups(count), type)
        arguments = sums, remaining, np.uint32(count)
        passes.append(program.bind("sum_blocks", *arguments, items=layout.items(count), group=layout.group))
        remaining, count = sums, layout.groups(count)
    bench.measure(lambda: [launch() for launch in passes], work=values.nbytes)
    bench.expect(remaining, values.sum(dtype=np.float64))
