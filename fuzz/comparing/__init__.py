"""`planner-fuzz compare`: a git ref's planner beside this one, on generated workloads."""
