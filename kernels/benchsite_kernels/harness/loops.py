"""Timers for API calls: the loops of loops.c, or the same in Python where it cannot be compiled."""

import ctypes
import struct
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from benchsite_kernels.harness import native
from benchsite_kernels.harness.arrays import DeviceArray
from benchsite_kernels.harness.declaration import Params
from benchsite_kernels.harness.outcomes import BenchmarkError
from benchsite_kernels.harness.sampling import Timer

Memory = DeviceArray | NDArray[Any]

# In the order of `struct api`.
_ENTRY_POINTS = (
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clReleaseEvent",
    "clFinish",
    "clEnqueueWriteBuffer",
    "clEnqueueReadBuffer",
    "clEnqueueCopyBuffer",
    "clFlush",
    "clCreateBuffer",
    "clReleaseMemObject",
    "clCreateCommandQueue",
    "clReleaseCommandQueue",
)


@cache
def compiled() -> ctypes.CDLL | None:
    return native.load(Path(__file__).with_suffix(".c"))


def language() -> Params:
    """Keeps the slower Python timings on a series of their own."""
    return {"loop": "c" if compiled() else "python"}


def submits(queue: cl.CommandQueue, kernel: cl.Kernel, kernels: int, events: bool, completion: bool) -> Timer:
    """Sets argument 0 of `kernel` to each number below `kernels`, and enqueues one work-item for each."""
    if library := compiled():
        return lambda count: _run(
            library["time_submits"], count, queue.int_ptr, kernel.int_ptr, kernels, events, completion
        )
    # pyopencl takes bytes ten times faster than a numpy scalar. It always asks for an event.
    slots = [struct.pack("I", slot) for slot in range(kernels)]

    def once() -> float:
        started = time.perf_counter()
        for slot in slots:
            kernel.set_arg(0, slot)
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        submitted = time.perf_counter()
        queue.finish()
        return (time.perf_counter() if completion else submitted) - started

    return lambda count: [once() for _ in range(count)]


def copies(
    queue: cl.CommandQueue, source: Memory, target: Memory, size: int, batch: int, completion: bool
) -> Timer:
    """Enqueues `batch` copies and waits once. At least one end is on the device."""
    if library := compiled():
        return lambda count: _run(
            library["time_copies"],
            count,
            queue.int_ptr,
            *_place(source),
            *_place(target),
            size,
            batch,
            completion,
        )
    ends: list[Any] = [end.buffer if isinstance(end, DeviceArray) else end for end in (target, source)]
    options: dict[str, Any] = {} if type(source) is type(target) else {"is_blocking": False}

    def once() -> float:
        started = time.perf_counter()
        # Dropping the event of a transfer would make pyopencl wait for it there and then.
        pending = [cl.enqueue_copy(queue, ends[0], ends[1], **options) for _ in range(batch)]
        submitted = time.perf_counter()
        queue.finish()
        elapsed = (time.perf_counter() if completion else submitted) - started
        pending.clear()
        return elapsed

    return lambda count: [once() for _ in range(count)]


def launches(queue: cl.CommandQueue, kernel: cl.Kernel, only_flush: bool) -> Timer:
    """Enqueues one work-item and waits for it. Times all of that, or just a flush before the wait."""
    if library := compiled():
        return lambda count: _run(library["time_launches"], count, queue.int_ptr, kernel.int_ptr, only_flush)

    def once() -> float:
        started = time.perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        if only_flush:
            started = time.perf_counter()
        (queue.flush if only_flush else queue.finish)()
        elapsed = time.perf_counter() - started
        queue.finish()
        return elapsed

    return lambda count: [once() for _ in range(count)]


def set_arguments(kernel: cl.Kernel, calls: int) -> Timer:
    """Sets argument 0 to each number below `calls`, and gives the time of one call."""
    if library := compiled():
        return lambda count: _run(library["time_set_arguments"], count, kernel.int_ptr, calls)
    slots = [struct.pack("I", slot) for slot in range(calls)]

    def once() -> float:
        started = time.perf_counter()
        for slot in slots:
            kernel.set_arg(0, slot)
        return (time.perf_counter() - started) / calls

    return lambda count: [once() for _ in range(count)]


def creations(context: cl.Context, buffer_bytes: int = 0) -> Timer:
    """Creates a buffer of that size, or without one a queue."""
    device = context.devices[0]
    if library := compiled():
        return lambda count: _run(
            library["time_creations"], count, context.int_ptr, device.int_ptr, buffer_bytes
        )
    if buffer_bytes:
        return on_host(lambda: cl.Buffer(context, cl.mem_flags.READ_WRITE, buffer_bytes))
    return on_host(lambda: cl.CommandQueue(context, device))


def on_host(action: Callable[[], object]) -> Timer:
    """A plain Python loop, for what takes milliseconds. Releasing what `action` returns is not timed."""

    def once() -> float:
        started = time.perf_counter()
        _made = action()
        return time.perf_counter() - started

    return lambda count: [once() for _ in range(count)]


def _place(memory: Memory) -> tuple[int, bool]:
    """The handle or address, and whether it is on the host."""
    return (memory.buffer.int_ptr, False) if isinstance(memory, DeviceArray) else (memory.ctypes.data, True)


def _run(loop: Any, count: int, *arguments: int) -> NDArray[np.float64]:
    addresses = [ctypes.cast(native.opencl()[name], ctypes.c_void_p) for name in _ENTRY_POINTS]
    api = (ctypes.c_void_p * len(addresses))(*addresses)
    seconds = np.empty(count)
    # Every parameter in loops.c is a pointer or a size_t.
    status = loop(api, *map(ctypes.c_size_t, (*arguments, count, seconds.ctypes.data)))
    if status:
        raise BenchmarkError(f"the driver answered with OpenCL error {status}")
    return seconds
