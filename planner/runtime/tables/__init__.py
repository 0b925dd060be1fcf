"""Tables: DuckDB holds them, evaluates expressions over their rows, and runs residual queries."""
