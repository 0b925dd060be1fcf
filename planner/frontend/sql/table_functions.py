"""The table functions that a query may call, when it is planned and when it is run."""

TABLE_FUNCTIONS = frozenset(
    {"unnest", "range", "generate_series", "repeat", "json_each", "json_tree"}
)
"""DuckDB's others read files, run text as SQL, or change its own state."""
