"""DuckDB's table of constructs. Most translate to themselves, and DuckDB says what type they have.

Two types are held otherwise than DuckDB would: a TIMESTAMPTZ as a TIMESTAMP in UTC, and an enum as
its label. `identity` gives a call its arguments in their own types, and holds its result again.
The rest of the rules only bring a spelling to the one that the planner sees through.
"""
