"""One definition of each function, aggregation and binary operator."""
