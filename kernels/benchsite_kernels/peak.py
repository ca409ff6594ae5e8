"""The most arithmetic that the device can do."""

import numpy as np

from benchsite_kernels import Bench, Metric, benchmark, grid, on_cpu, on_gpu
from benchsite_kernels.harness.declaration import Case

CHAINS = 8


def _cases(operation: str | list[str], width: list[int]) -> list[Case]:
    return [
        *on_cpu(grid(operation=operation, width=width, elements=2**13, steps=2048)),
        *on_gpu(grid(operation=operation, width=width, elements=2**23, steps=2048)),
    ]


def _steps_a_turn(bench: Bench, width: int) -> int:
    """As long as still fits the instruction cache."""
    return 4 if bench.is_cpu or width > 4 else 64 if width == 1 else 16


@benchmark(
    "Peak",
    Metric("throughput", "GFLOP/s"),
    quick=_cases("fma", [1, 16]) + _cases("mad", [16]),
    full=_cases(["fma", "mad"], [1, 2, 4, 8, 16]),
    recorded=lambda: {"type": "float32"},
    version="1",
)
def peak(bench: Bench, operation: str, width: int, elements: int, steps: int) -> None:
    """Independent chains of x = x * a + b, on vectors of `width` floats."""
    seeds, out = bench.random(elements), bench.output(elements)
    # So near 1 that x is still far from its limit at the end: a kernel that skipped steps would show.
    factor = np.float32(1 - bench.rng.uniform(0.5, 1) / steps)
    addend = np.float32(bench.rng.uniform(20, 40) / steps)
    vector = f"float{width}" if width > 1 else "float"
    program = bench.build(
        "peak.cl", VECTOR=vector, OPERATION=operation, STEPS_A_TURN=_steps_a_turn(bench, width)
    )
    group = min(16 if bench.is_cpu else 128, bench.device.max_work_group_size)
    arguments = out, bench.input(seeds), factor, addend, np.uint32(steps)
    launch = program.bind("peak", *arguments, items=elements // width, group=group)
    bench.measure(launch, work=2 * CHAINS * steps * elements)

    decay = float(factor) ** steps
    gained = float(addend) * (1 - decay) / (1 - float(factor))
    starts = CHAINS * seeds.astype(np.float64) + sum(range(CHAINS))
    bench.expect(out, starts * decay + CHAINS * gained, rtol=steps * float(np.finfo(np.float32).eps))
