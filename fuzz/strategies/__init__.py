"""Hypothesis strategies for cases. Each shrinks towards one plain query on plain data."""

from collections.abc import Sequence

from hypothesis import strategies as st

from fuzz.case import Case, Document, Language
from fuzz.strategies.promql import promql_cases, promql_near_misses
from fuzz.strategies.sql import sql_cases, sql_near_misses

__all__ = ["cases", "near_miss_cases"]

_MIX = st.sampled_from((*[Language.PROMQL] * 3, Language.SQL))


@st.composite
def cases(
    draw: st.DrawFn, seed_queries: Sequence[Document] = (), language: Language | str | None = None
) -> Case:
    """`seed_queries` are mixed in among the generated ones. Each has the keys that give a query's
    text, and one in SQL also has the `sources` of its tables."""
    language = Language(language or draw(_MIX))
    seeds = [seed for seed in seed_queries if Language.of(seed) is language]
    if language is Language.PROMQL:
        return draw(promql_cases(seeds))
    return draw(sql_cases(seeds))


def near_miss_cases(turn: int, language: Language | None = None) -> st.SearchStrategy[Case]:
    """Wide workloads of one query and its near copies. One in six is SQL."""
    if language is not None:
        return sql_near_misses(turn) if language is Language.SQL else promql_near_misses(turn)
    rounds, place = divmod(turn, 6)
    return promql_near_misses(turn - rounds) if place < 5 else sql_near_misses(rounds)
