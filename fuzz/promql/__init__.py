"""PromQL and MetricsQL, drawn from the planner's tables of functions and operators."""
