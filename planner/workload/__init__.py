"""Workload files, rule files and dashboards, read into one workload."""

from planner.workload.durations import parse_duration
from planner.workload.expectation import Expectation
from planner.workload.loader import Case, load_case, load_document, load_workload

__all__ = ["Case", "Expectation", "load_case", "load_document", "load_workload", "parse_duration"]
