"""Plans repeating query workloads at the least modelled cost."""
