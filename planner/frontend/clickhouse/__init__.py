"""ClickHouse's queries as they are written, for a plan that ClickHouse itself will run.

`planner.frontend.sql` translates a query, for DuckDB to run. Here nothing is translated, and a
dashboard's macros and variables stay, so that the text can be edited and still be ClickHouse's.

1. `parsing` gives a tree that knows its place in the text, and `printing` writes trees back.
2. `scopes` finds each SELECT's table, whose DDL `storage` reads, and resolves its names.
3. `blocks` says what a rollup must hold to answer the SELECT, with `functions` and `times`, or
   raises `Declined`.
4. `lowering` makes the query's expression of those.
"""
