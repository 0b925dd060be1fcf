"""Workloads that are ready to plan."""

from hypothesis.strategies import SearchStrategy

from fuzz.case import Language
from fuzz.strategies import cases
from planner.importers import load_document
from planner.ir.workload import Workload


def workloads(language: Language | str | None = None) -> SearchStrategy[Workload]:
    """Those of `cases`. Some have no plan, as when an exact quantile has no raw data."""
    return cases(language=language).map(lambda case: load_document(case.workload))
