"""Measuring the harness: plant a fault in a copy of the source, and see what catches it.

mutmut and Cosmic Ray are built around running a test suite, and neither swaps operands or drops
one of several conditions. What is left to write is the four edits in `faults`.
"""
