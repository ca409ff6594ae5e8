"""Small whole programs, after the workloads of Velocity-Bench."""
