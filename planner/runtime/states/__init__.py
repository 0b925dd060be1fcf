"""Mergeable states: exact accumulators and sketches, many to an array."""
