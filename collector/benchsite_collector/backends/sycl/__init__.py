"""Building the suite's SYCL program with each installed compiler, and measuring with it."""
