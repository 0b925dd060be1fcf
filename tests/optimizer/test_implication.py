"""What matchers are said to imply, against trying every value with RE2."""

from itertools import product

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from planner.ir.implication import implies, narrowing, splitting_label
from planner.ir.selection import Matcher, MatchOp, Selection

VALUES = ["", "a", "b", "ab", "a.b", "axb", "a|b", "c", "\n"]
PATTERNS = [
    "",
    "a",
    "b",
    "a|b",
    "(a|b)",
    "(a)|(c)",
    "a|",
    r"a\.b",
    "a.b",
    r"a\|b",
    ".*",
    ".+",
    "a.*",
]
matchers = st.builds(Matcher, st.just("l"), st.sampled_from(MatchOp), st.sampled_from(PATTERNS))
selections = st.lists(matchers, max_size=2).map(lambda each: Selection("x", tuple(each)))


def passing(selection):
    return {v for v in VALUES if all(m.matches(v) for m in selection.matchers)}


@seed(1)
@settings(max_examples=500, deadline=None, database=None)
@given(selections, selections)
def test_a_filter_on_the_wide_selection_gives_the_narrow_one(narrow, wide):
    if (rest := narrowing(narrow, wide)) is not None:
        assert passing(Selection("x", wide.matchers + rest)) == passing(narrow)


def test_parts_that_split_a_selection_have_each_series_once():
    singles = [Selection("x", (Matcher("l", o, p),)) for o, p in product(MatchOp, PATTERNS)]
    splits = [
        (whole, parts)
        for whole in (Selection("x"), *singles[::3])
        for parts in product(singles, repeat=2)
        if splitting_label(whole, parts)
    ]
    assert len(splits) > 50
    for whole, (first, second) in splits:
        assert passing(first) | passing(second) == passing(whole)
        assert not passing(first) & passing(second)


def test_everyday_implications_are_seen():
    def code(op, value):
        return Matcher("code", MatchOp(op), value)

    assert implies([code("=", "500")], code("=~", "5.."))
    assert implies([code("=~", "5..")], code("!=", "200"))
    assert implies([code("=~", "500|200"), code("!=", "200")], code("=", "500"))
    assert not implies([code("!=", "200")], code("=~", ".+"))
