"""A rewritten query as it would run if its rules were loaded, for a server that lacks them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.backends.prometheus.export.rewriting import Rule
from planner.frontend.promql.building import call
from planner.ir.expr import Expr, walk
from planner.ir.selection import NAME_LABEL, Grouping, Matcher, Matching, MatchOp

_MARK = "planner_passes"
"""A label that is set, and taken off again, to filter what is no selector."""


def inlined(root: Expr, rules: Mapping[str, Sequence[Rule]]) -> Expr:
    """`rules` go by name. Each is evaluated whole and then filtered, as the server would."""
    done: dict[Expr, Expr] = {}

    def writers(read: Expr) -> Sequence[Rule]:
        match read:
            case Expr(op.Latest(window) | op.Range(window), (Expr(op.Scan(selection)),)):
                return () if window.modifiers else rules.get(selection.metric or "", ())
            case _:
                return ()

    for expr in walk(root):
        match expr:
            case Expr(op.Latest()) if writers(expr):
                done[expr] = _selected(expr, writers(expr))
            case Expr(op.Function("last_over_time"), (read,)) if writers(read):
                done[expr] = _selected(read, writers(read))
            case Expr(op.Range(window)) if writers(expr):
                steps = op.Steps(writers(expr)[0].interval)
                recorded = Expr(steps, (_selected(expr, writers(expr)),))
                # Prometheus 2 closes a range at both ends, and would count one evaluation too many.
                shorter = replace(window, length=max(1, window.length - 1))
                done[expr] = Expr(op.Range(shorter), (recorded,))
            case _:
                done[expr] = Expr(expr.operator, tuple(done[operand] for operand in expr.inputs))
    return done[root]


def _selected(read: Expr, writers: Sequence[Rule]) -> Expr:
    (selection,) = selections_in(read)
    either = op.Binary("or", matching=Matching())
    series = reduce(lambda a, b: Expr(either, (a, b)), map(_written, writers))
    return reduce(_filtered, selection.matchers, series)


def literal_pattern(text: str) -> str:
    return re.sub(r"[\\$^*{}[\]+?.()|]", r"\\\g<0>", text)


def _written(rule: Rule) -> Expr:
    labels = {**rule.labels, NAME_LABEL: rule.name}
    return reduce(lambda series, label: _labelled(series, label, labels[label]), labels, rule.expr)


def _labelled(series: Expr, label: str, value: str) -> Expr:
    return call("label_replace", series, label, value.replace("$", "$$"), "", "")


def _filtered(series: Expr, matcher: Matcher) -> Expr:
    exact = matcher.op in (MatchOp.EQUAL, MatchOp.NOT_EQUAL)
    pattern = literal_pattern(matcher.value) if exact else matcher.value
    marked = call("label_replace", series, _MARK, "1", matcher.label, pattern)
    sign = "and" if matcher.op in (MatchOp.EQUAL, MatchOp.REGEX) else "unless"
    test = op.Binary(sign, matching=Matching(Grouping((_MARK,))))
    passing = Expr(test, (marked, _labelled(call("vector", 1.0), _MARK, "1")))
    return _labelled(passing, _MARK, "")
