"""Recipes for data that is hard to get right."""

from hypothesis import strategies as st

from fuzz.case import GAP, RESET, STALE, Recipe
from planner.ir.time import DAY, MINUTE, SECOND

_PLAIN = ("1", "2", "0", "7", "0.1", "-3", "250", "1e9", "-0.7", "1e-9", RESET, GAP)
_ODD = ("-0.0", STALE, "NaN", "+Inf", "-Inf")

TODAY = 20_000 * DAY
"""4 October 2024."""
_STARTS = (0, TODAY, TODAY + 7 * MINUTE + 30 * SECOND, TODAY + 12_345)
_SHIFTS = (0, 1, -1, 3_700)
"""At 0 the samples lie on the edges of windows and panes, and at ±1 just beside them."""


CHOICES = st.binary(min_size=6, max_size=6).map(tuple)


def recipes() -> st.SearchStrategy[Recipe]:
    # One NaN hides every other fault in a sum, so some series must have none.
    patterns = _patterns(_PLAIN) | _patterns(_PLAIN + _ODD)
    return st.builds(
        Recipe,
        st.lists(patterns, min_size=1, max_size=3).map(tuple),
        st.sampled_from(_STARTS),
        st.sampled_from(_SHIFTS),
    )


def _patterns(items: tuple[str, ...]) -> st.SearchStrategy[tuple[str, ...]]:
    return st.lists(st.sampled_from(items), min_size=1, max_size=7).map(tuple)
