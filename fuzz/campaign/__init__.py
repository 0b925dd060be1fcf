"""Campaigns: many cases, each put to every relation.

The controller hands jobs to pytest-xdist workers. A worker draws and shrinks cases, and runs their
checks in a process of its own, the checker, which is all that a hang or a crash can take down.
"""

DEFAULT_CASES = 100
"""Where there is no time budget."""
