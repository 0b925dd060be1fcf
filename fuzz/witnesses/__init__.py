"""Witnesses: plans built by hand, outside the search, for a workload with one more query."""
