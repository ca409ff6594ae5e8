"""Measures the OpenCL devices of a lab machine and uploads the results."""
