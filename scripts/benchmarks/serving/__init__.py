"""`planner serve` in front of real servers. The CPU and memory figures need Linux."""
