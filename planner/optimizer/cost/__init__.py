"""The cost model. All costs are per second, where 1 is one CPU millisecond."""
