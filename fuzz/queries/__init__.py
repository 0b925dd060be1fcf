"""Holds each dialect's table of constructs to its real engine.

`tables` are the same rows in each dialect's types. `proofs` are the table's own cases as queries,
`drawing` makes typed queries from its signatures, and a `bench` answers either as `planner run`
does.
"""
