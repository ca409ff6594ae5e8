"""How benchmarks are declared, found, timed and verified."""
