"""The ways of measuring. Each folder implements the interface in `base`, and `measuring` lists them.

The other modules here serve them all: repeating cases, keeping a worker process, and naming devices.
"""
