"""A plan for `engine: prometheus`, as recording rules and rewritten queries."""
