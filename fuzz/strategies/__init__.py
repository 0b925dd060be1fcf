"""Hypothesis strategies for cases. Each shrinks towards one plain query on plain data."""

from collections.abc import Sequence

from hypothesis import strategies as st

from fuzz.case import Case
from fuzz.strategies.data import recipes
from fuzz.strategies.workloads import workloads

__all__ = ["cases"]

_CHOICES = st.binary(min_size=6, max_size=6).map(tuple)


def cases(seed_queries: Sequence[str] = ()) -> st.SearchStrategy[Case]:
    """`seed_queries` are PromQL texts, to be mixed in among the generated ones."""
    return st.builds(Case, workloads(seed_queries), _CHOICES, recipes())
