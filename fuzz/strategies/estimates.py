"""Queries that compute with estimates, by every operator that can be written over one."""

import re
from functools import cache

from hypothesis import strategies as st

from fuzz.case import Case, Language
from fuzz.files.dice import Dice
from fuzz.files.queries import accepted
from fuzz.strategies.generator import Aim, Generator
from planner.functions import AGGREGATIONS, BINARY_OPERATORS, FUNCTIONS
from planner.sketches import FAMILIES

METRICS = ("m0", "m1", "m2")
CASES, COPIES = 2 ** len(METRICS), 2
"""A metric has a series for each value of `case` and of `copy`."""

_NO_STORES = {"ingestion": False, "keep_results": False}
_CARRYING = (
    *("{a} * {b}", "{a} / {b}") * 3,
    *(
        "{a} + {b}",
        "{a} or {b}",
        "{a} and {b}",
        "2 / {a}",
        "{a} / 2",
        "-3 * {a}",
        "{a} + 1",
        "-{a}",
    ),
    *(f"{name} without (copy) ({{a}})" for name in ("sum", "max", "avg")),
    "max_over_time({a}[2m:1m])",
    "{a} * {a}",
    "{a} * {b} + -1 * {b} * {a} * 0.9",
    "sum without (copy) ({a} or -0.9 * label_replace({b}, 'copy', 'x$1', 'copy', '(.*)'))",
)


@cache
def _every_form() -> list[str]:
    """Most carry no error. One that claims to, and should not, then gets a plan."""
    calls = ("{}(a)", "{}(a[2m:1m])", "{}(a, 1.5)", "{}(0.5, a[2m:1m])", "{}(a, 1, 1.5)")
    kinds = [(template, tuple(FUNCTIONS)) for template in calls]
    kinds += [(f"{{}} without (copy) ({p}a)", tuple(AGGREGATIONS)) for p in ("", "1, ")]
    kinds += [(template, tuple(BINARY_OPERATORS)) for template in ("a {} b", "a {} 0.9", "3 {} a")]
    return [
        re.sub(r"\b[ab]\b", r"{\g<0>}", template.format(name))
        for template, names in kinds
        for name in accepted(template, names)
    ]


def _query(dice: Dice, depth: int, form: str = "") -> str:
    if not depth and not form:
        return f"quantile_over_time(0.5, {dice.among(METRICS)}[30m])"
    form = form or dice.among(_CARRYING)
    operands = {
        name: _query(dice, dice.among(range(depth or 1))) for name in "ab" if f"{{{name}}}" in form
    }
    return f"({form.format(**operands)})"


@st.composite
def _cases(draw: st.DrawFn, aim: Aim) -> Case:
    dice, forms = Dice(draw), _every_form()
    texts = [_query(dice, dice.pick(1, 2, 2)) for _ in range(5)]
    texts += [_query(dice, 0, forms[(12 * aim.turn + n) % len(forms)]) for n in range(12)]
    facts = {"series": CASES * COPIES, "labels": {"case": CASES, "copy": COPIES}}
    # At these prices a query takes a sketch wherever it may, and the smallest that will do.
    costs = {"sort_comparison": 1, "merge_item": 0.01}
    workload = {
        "source_defaults": {**facts, "non_negative": True, "sample_interval": "1s"},
        "deployment": {"families": ["ddsketch"], "unit_costs": costs, **_NO_STORES},
        "defaults": {"accuracy": {"max_error": dice.pick(0.9, 0.23, 0.21, 0.11, 0.05)}},
        "queries": [{"promql": text} for text in texts],
    }
    return Case(workload)


@st.composite
def _full_sketches(draw: st.DrawFn, aim: Aim) -> Case:
    """The families take turns."""
    dice, names = Dice(draw), sorted(FAMILIES)
    family = FAMILIES[aim.focus if aim.focus in names else names[aim.turn % len(names)]]
    material = {
        "family": family.name,
        "values": dice.pick("rising", "flat", "skewed", "one dominates"),
        "count": dice.pick(60, 600) if family.has_heap else dice.pick(12_000, 60, 1200),
        "panes": dice.pick(1, 4),
        "seed": draw(st.integers(0, 2**16)),
    }
    return Case({"queries": []}, extra=material)


FULL_SKETCHES = Generator(
    "full-sketches", _full_sketches, share=2, topics=lambda: FAMILIES, paths=("planner/sketches",)
)
ESTIMATES = Generator(
    "estimates",
    _cases,
    Language.PROMQL,
    share=0.6,
    topics=lambda: ("ddsketch",),
    paths=("planner/optimizer/accuracy", "planner/ir/contract.py"),
)
