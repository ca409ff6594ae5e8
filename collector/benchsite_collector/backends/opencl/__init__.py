"""Finding OpenCL drivers and measuring on each in a process of its own."""
