"""The states of the exact accumulators, many to an array."""
