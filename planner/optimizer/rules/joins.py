"""Dashboard variables that can be applied after a join, so that a rule can record it without them.

a{job="$job"} / b{job="$job"}  =>  R{job="$job"}, where R records a / b
"""

from dataclasses import replace
from functools import lru_cache

from planner import operators as op
from planner.analysis.chains import Chain
from planner.analysis.labels import may_have
from planner.analysis.selections import map_selections, selections_in
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.selection import (
    EVERY_LABEL,
    METADATA_LABELS,
    NAME_LABEL,
    Grouping,
    Many,
    Matcher,
    Selection,
)

Matchers = frozenset[Matcher]


@lru_cache(maxsize=4096)
def without_variables(root: Expr) -> Expr:
    def widened(selection: Selection) -> Selection:
        return replace(selection, matchers=tuple(m for m in selection.matchers if not m.parameters))

    return map_selections(root, widened)


@lru_cache(maxsize=4096)
def variable_filter(root: Expr) -> tuple[Matcher, ...] | None:
    """What picks the result's series out of `without_variables(root)`, if anything does."""
    found: dict[Expr, Matchers] = {}
    for expr in walk(root):
        if (matchers := _passed_on(expr, [found[operand] for operand in expr.inputs])) is None:
            return None
        found[expr] = matchers
    return tuple(sorted(found[root], key=str))


def _passed_on(expr: Expr, inputs: list[Matchers]) -> Matchers | None:
    match expr.operator, inputs:
        case op.Scan(selection), _:
            own = frozenset(matcher for matcher in selection.matchers if matcher.parameters)
            return None if any(matcher.label in METADATA_LABELS for matcher in own) else own
        case _ if not any(inputs):
            return frozenset()
        case op.Binary(), [left, right]:
            return _through_join(expr, left, right)
        case operator, [only] if expr.type is not ValueType.SCALAR:
            step = Chain((operator,), Selection(None), "")
            return only if all(step.keeps(matcher.label) for matcher in only) else None
        case _:
            return None


def _through_join(join: Expr, left: Matchers, right: Matchers) -> Matchers | None:
    assert isinstance(join.operator, op.Binary)
    sign, matching = join.operator.name, join.operator.matching
    if not matching or sign == "or" or (matching.fill_left, matching.fill_right) != (None, None):
        return None
    order = -1 if matching.many is Many.RIGHT else 1
    (main, other), (own, others) = join.inputs[::order], (left, right)[::order]
    key = matching.key
    if not all(key.keeps(matcher.label) for matcher in others):
        return None
    if any(matcher.label in matching.include for matcher in own | others):
        return None
    if sign in ("and", "unless"):
        return own | others if sign == "and" or others <= own else None
    # Two series with one key fail the whole rule, even for a value that no panel has selected.
    if matching.many:
        # A side with no variable is the same in the rule, and would fail the panel too.
        safe = not others or _is_unique(other, key)
    else:
        kept = all(key.keeps(matcher.label) for matcher in own)
        safe = kept and _is_unique(main, key) and _is_unique(other, key)
    return own | others if safe else None


def _is_unique(side: Expr, key: Grouping) -> bool:
    """Whether no two of its series agree on the key, whatever the data."""
    while isinstance(side.operator, op.Binary) and len(side.inputs) == 1:
        (side,) = side.inputs
    match side.operator:
        case op.Aggregate("topk" | "bottomk", grouping, (1.0, _)) if key.refines(grouping):
            return True
        case op.Aggregate(_, grouping, picks_series=False):
            return key.refines(grouping)
        case _:
            # Only series of two metrics can differ in nothing but their names.
            one_metric = len(selections_in(side)) == 1 or not may_have(side, NAME_LABEL)
            return key == EVERY_LABEL and one_metric
