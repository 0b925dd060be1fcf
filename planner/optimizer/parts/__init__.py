"""Independent parts of a workload, and the quick way to plan them: each shape once, in time."""
