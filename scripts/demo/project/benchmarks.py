"""The benchmarks of the demo's little image library."""

import numpy as np

from benchsite_kernels import Bench, Metric, benchmark, grid


@benchmark("Blur", Metric("time", "ms"), quick=grid(side=2048))
def blur(bench: Bench, side: int) -> None:
    image, blurred = bench.random((side + 2, side + 2)), bench.output((side, side))
    arguments = blurred, bench.input(image), np.int32(side)
    bench.measure(bench.build("blur.cl").bind("blur", *arguments, items=(side, side), group=(128, 1)))
    shifted = [image[y : y + side, x : x + side] for y in range(3) for x in range(3)]
    bench.expect(blurred, np.mean(shifted, axis=0), rtol=1e-4)


@benchmark("Invert", Metric("time", "ms"), quick=grid(side=2048))
def invert(bench: Bench, side: int) -> None:
    image, inverted = bench.random(side * side), bench.output(side * side)
    bench.measure(bench.build("blur.cl").bind("invert", inverted, bench.input(image), items=side * side))
    bench.expect(inverted, 1 - image, rtol=1e-4)
