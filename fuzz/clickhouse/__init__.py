"""Exported views beside the queries that they replace, on ClickHouse in this process."""
