"""Building the suite's SYCL program with each installed compiler, and measuring with it."""

from benchsite_collector.sycl.compiler import compilers
from benchsite_collector.sycl.measuring import sycl_runs

__all__ = ["compilers", "sycl_runs"]
