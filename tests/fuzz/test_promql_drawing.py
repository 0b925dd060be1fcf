"""The PromQL generator reaches all that the tables list, and its data makes each change matter."""

import re
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from fuzz.campaign.drawing import draw
from fuzz.case import Recipe, text_of
from fuzz.promql.copies import Change, near_copies
from fuzz.promql.drawing import Grammar, Taste
from fuzz.promql.tree import Call, LabelList, Selector, text
from fuzz.promql.tree import Test as Matcher
from fuzz.relations.running import Rehearsal
from fuzz.relations.second_opinion import questions
from fuzz.strategies.promql import promql_near_misses
from planner.frontend.promql import lower
from planner.frontend.promql.metricsql import EXTENSIONS
from planner.functions import FUNCTIONS, definitions
from planner.functions.definition import Language
from planner.importers import load_document
from planner.runtime.values import Vector
from tests.fuzz.trials import case

TURNS = 144
"""Enough for each name to have had its turn."""
CONSTRUCTS = (
    *(r"\[\w+\]", r"\[\w+:\w+\]", r"\[\w+:\]", r" offset \d", " offset -", r"@ -?\d", r"@ start\("),
    *(r"@ end\(", " bool ", r" by \(", r" without \(", r" on \(", r" ignoring \(", "group_left"),
    *(
        "group_right",
        r"group_\w+ \(\w",
        " fill",
        r'\w="',
        '!="',
        '=~"',
        '!~"',
        '" or ',
        r"(^|\()-\D",
    ),
    *("{__name__=~", r"histogram_quantile\(.*_bucket", "size_bucket", "NaN|Inf"),
)


@pytest.fixture(scope="module")
def drawn():
    return [draw(promql_near_misses(turn), 1, turn) for turn in range(TURNS)]


def texts_of(cases):
    return [text_of(query) for one in cases for query in one.workload["queries"]]


def test_everything_in_the_tables_is_drawn(drawn):
    words = Counter(
        re.findall(r"\w+(?= ?\(| by | without )|(?<= )\S+(?= )", "\n".join(texts_of(drawn)))
    )
    written = {one.name for one in definitions() if one.language is not Language.NONE}
    assert {*written, *EXTENSIONS} - set(words) == set()


def test_every_construct_is_drawn(drawn):
    everything = "\n".join(texts_of(drawn))
    assert [one for one in CONSTRUCTS if not re.search(one, everything, re.MULTILINE)] == []


def test_a_new_function_is_drawn_with_no_change_to_the_fuzzer(monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "peak_of", replace(FUNCTIONS["mad_over_time"], name="peak_of"))
    cases = (draw(promql_near_misses(turn), 1, turn) for turn in range(1, TURNS, 4))
    found = next(one for one in cases if "peak_of(" in "".join(texts_of([one])))
    assert any("peak_of(" in query.expr.text for query in load_document(found.workload).queries)


@pytest.mark.parametrize("taste", Taste)
def test_queries_and_their_copies_are_well_typed(taste):
    chance = Random(1)
    for number in range(150):
        grammar = Grammar(chance.choice, taste, metricsql=number % 2 == 0)
        for copy in near_copies(grammar, grammar.query(number % 3), list(Change), 6):
            lower(text(copy), metricsql=grammar.metricsql)


def test_copies_have_their_changes_in_every_combination():
    selector = Selector("x", (Matcher("job", "=", "a"),), length="5m")
    root = Call("sum", (Call("rate", (selector,)),), LabelList("by", ("job",)))
    first = Grammar(lambda options: options[0])
    copies = near_copies(first, root, [Change.RANGE, Change.GROUPING], 4)
    assert list(map(text, copies)) == [
        'sum by (job) (rate(x{job="a"}[5m]))',
        'sum by (job) (rate(x{job="a"}[1m]))',
        'sum by (job, zone) (rate(x{job="a"}[5m]))',
        'sum by (job, zone) (rate(x{job="a"}[1m]))',
    ]


def answers(tried):
    workload = load_document(tried.workload)
    return [one.baseline.result for one in questions(workload, Rehearsal(workload, tried.data, 1))]


def test_most_results_are_not_empty(drawn):
    vectors = [
        result for one in drawn[:48] for result in answers(one) if isinstance(result, Vector)
    ]
    assert sum(bool(vector.labels) for vector in vectors) > 0.75 * len(vectors) > 150


@pytest.mark.parametrize(
    "matchers",
    [
        ('job=~"a|b"', 'job="a|b"', 'job=~"a.*|b"'),
        ('job=~"a"', 'job=~".*a"'),
        ('job=~".+"', r'job=~"[^\\n]+"', 'job=~".*"'),
        ('path="/x",job="q"', 'path=~"/y|/z"'),
    ],
)
def test_the_data_tells_near_matchers_apart(matchers):
    selected = [vector.labels for vector in answers(case(*(f"x{{{one}}}" for one in matchers)))]
    assert all(selected)
    assert len(set(selected)) == len(matchers)


def test_buckets_are_cumulative_and_some_series_tie():
    recipe = Recipe((("1", "2", "7"),))
    buckets, gauge = answers(case('x_bucket{job="a",zone="a"}', "x", data=recipe))
    counts = {dict(own)["le"]: n for own, (n,) in zip(buckets.labels, buckets.values, strict=True)}
    assert 0 <= counts["0.5"] <= counts["2"] < counts["+Inf"]
    assert 1 < len(np.unique(gauge.values)) < len(gauge.labels)
