"""Typed SQL from each dialect's table of constructs, and its real engine's verdict on it.

`tables` are the same rows in each dialect's types, and `proofs` the constructs' own cases on them.
`drawing` makes expressions from their signatures, and `changing` near copies of one. A `tour` packs
many into a few queries, and `selects` puts a few into windowed aggregates. `rows` suit the queries,
and `judging` asks the engine.
"""
