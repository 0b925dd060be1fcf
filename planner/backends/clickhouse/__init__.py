"""Facts from a ClickHouse server, and the export of materialized views."""
