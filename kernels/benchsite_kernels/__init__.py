"""The built-in OpenCL benchmark suite."""
