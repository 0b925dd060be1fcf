"""Times the runtime, and fits the cost model's unit costs to it."""
