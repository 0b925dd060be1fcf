"""Execution: Prometheus 3's semantics for float samples, on NumPy."""
