"""Measures the devices of a lab machine and sends the runs to a benchsite."""
