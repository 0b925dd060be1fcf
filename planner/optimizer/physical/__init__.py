"""Stage 2: timings, lifetimes and demands, and the edges between physical candidates."""
