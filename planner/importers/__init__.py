"""Workload files, rule files and dashboards, read into one workload.

`loader` has the steps: `gathering` finds the files and tells their kinds; a reader for each kind
gives `drafts`; `naming` gives them ids and `lowering` expressions; `facts` adds what they read.
"""

from planner.importers.durations import parse_duration
from planner.importers.expectation import Expectation
from planner.importers.loader import Case, load_case, load_document, load_workload

__all__ = ["Case", "Expectation", "load_case", "load_document", "load_workload", "parse_duration"]
