"""What recording rules write, and how it reaches the queries that read it."""
