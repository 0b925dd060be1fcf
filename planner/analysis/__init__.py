"""What can be told of an expression with no data."""
