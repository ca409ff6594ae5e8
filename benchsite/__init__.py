"""Results database and trend tracking for GPU and compute-driver benchmarks."""
