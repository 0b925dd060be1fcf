"""Expressions as PromQL that lowers back to them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from planner import operators as op
from planner.analysis.panel_windows import PanelWindow
from planner.backends.prometheus.export.arithmetic import arithmetic_in
from planner.backends.prometheus.quoting import label_name, matcher_text, string
from planner.ir.expr import Expr, walk
from planner.ir.selection import (
    EVERY_LABEL,
    NAME_LABEL,
    ONE_GROUP,
    Matcher,
    Matching,
    MatchOp,
    Selection,
)
from planner.ir.time import format_duration

_LEVELS = [
    ["or"],
    ["and", "unless"],
    sorted(op.COMPARISONS),
    ["+", "-"],
    ["*", "/", "%", "atan2", op.NEGATE],
    ["^"],
]
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_MODIFIED, _CLOSED = len(_LEVELS), len(_LEVELS) + 1
"""A selector with `offset` or `@` can be any operand, but cannot take a subquery's brackets."""

_KEYWORDS = re.compile(
    "and|or|unless|atan2|by|without|on|ignoring|group_left|group_right|bool|offset|inf|nan"
    "|start|end|step|range|smoothed|anchored|fill(_left|_right)?|sum|avg|count|min|max|group"
    "|stddev|stdvar|topk|bottomk|count_values|quantile|limitk|limit_ratio",
    re.IGNORECASE,
)


class _Text(NamedTuple):
    text: str
    binding: int = _CLOSED

    def at_least(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def promql(root: Expr, originals: Iterable[str] = ()) -> str:
    """One line of printable text. A dashboard's variables are written `${name}`.

    The datasource and the look-back are not part of a query's text, and are left out. A number
    that lowering worked out is written as `originals`, the texts that it came from, wrote it.

    >>> from planner.frontend.promql import lower
    >>> print(promql(lower("((a) - (b - c)) * ((-2) ^ max(x{k='1'} offset 60s) by (k))")))
    (a - (b - c)) * (-2) ^ max by (k) (x{k="1"} offset 1m)
    """
    numbers = {value: _Text(text, 0) for value, text in arithmetic_in(originals).items()}
    texts: dict[Expr, _Text] = {}
    for expr in walk(root):
        texts[expr] = _write(expr, [texts[each] for each in expr.inputs], numbers)
    return texts[root].text


def _write(expr: Expr, inputs: Sequence[_Text], numbers: Mapping[op.Argument, _Text]) -> _Text:
    def filled(arguments: Sequence[op.Argument]) -> list[_Text]:
        rest = iter(inputs)
        return [next(rest) if a is None else numbers.get(a) or _literal(a) for a in arguments]

    def call(arguments: Sequence[op.Argument]) -> str:
        return f"({', '.join(each.text for each in filled(arguments))})"

    match expr.operator:
        case op.Scan(selection):
            return _Text(_selector(selection))
        case op.Steps():
            return _Text(inputs[0].at_least(_CLOSED))
        case op.Range(window):
            stream = expr.inputs[0].operator
            step = f":{format_duration(stream.step)}" if isinstance(stream, op.Steps) else ""
            follows_step = isinstance(window, PanelWindow) and f"${window.variable}"
            length = follows_step or format_duration(window.length)
            return _Text(f"{inputs[0].text}[{length}{step}]{window.modifiers}")
        case op.Latest(window, timestamps):
            selector = inputs[0].text + window.modifiers
            if timestamps:
                return _Text(f"timestamp({selector})")
            return _Text(selector, _MODIFIED if window.modifiers else _CLOSED)
        case op.Constant(value):
            return _literal(value)
        case op.Function(op.NEGATE):
            return _Text(f"-{inputs[0].at_least(_MODIFIED)}", _BINDING[op.NEGATE])
        case op.Function("absent" | "absent_over_time" as name, (_, *labels)):
            return _Text(f"{name}({_missing(expr.inputs[0], inputs[0], labels[::2])})")
        case op.Function("info", (_, _, *parts)):
            triples = zip(*(map(str, parts[start::3]) for start in range(3)), strict=True)
            matchers = (Matcher(label, MatchOp(test), value) for label, test, value in triples)
            return _Text(f"info({inputs[0].text}, {_braces(matchers)})")
        case op.Function(name, arguments):
            return _Text(name + call(arguments))
        case op.Aggregate(name, grouping, arguments):
            clause = f" {'without' if grouping.without else 'by'} {_labels(grouping.labels)} "
            return _Text(name + clause * (grouping != ONE_GROUP) + call(arguments))
        case op.Binary(sign, arguments, matching, returns_bool):
            (left, right), binding = filled(arguments), _BINDING[sign]
            # Only `^` groups to the right.
            first, second = (binding + 1, binding) if sign == "^" else (binding, binding + 1)
            middle = sign + " bool" * returns_bool + (_matching(matching) if matching else "")
            return _Text(f"{left.at_least(first)} {middle} {right.at_least(second)}", binding)
        case _:
            raise ValueError(f"PromQL cannot say {expr.text}")


def _missing(values: Expr, written: _Text, labels: Collection[op.Argument]) -> str:
    """`absent` gives a label whose first `=` is also its last matcher, so their order counts."""
    match values:
        case Expr(op.Latest(timestamps=False) | op.Range(), (Expr(op.Scan(selection)),)):
            pass
        case _:
            return written.text
    matchers = sorted(
        selection.matchers, key=lambda m: (m.label, (m.op is MatchOp.EQUAL) == (m.label in labels))
    )
    return _write(values, [_Text(_selector(selection, matchers))], {}).text


def _selector(selection: Selection, order: Sequence[Matcher] = ()) -> str:
    metric, matchers = selection.metric or "", order or selection.matchers
    bare = re.fullmatch(r"[a-zA-Z_:][\w:]*", metric, re.ASCII) and not _KEYWORDS.fullmatch(metric)
    if bare and all(each.label != NAME_LABEL for each in matchers):
        return metric + (_braces(matchers) if matchers else "")
    # Prometheus 2 reads this form too, and has no quoted names.
    name = [Matcher(NAME_LABEL, MatchOp.EQUAL, metric)] if metric else []
    return _braces([*name, *matchers])


def _braces(matchers: Iterable[Matcher]) -> str:
    return f"{{{', '.join(map(matcher_text, matchers))}}}"


def _matching(matching: Matching) -> str:
    key, text = matching.key, ""
    if matching.many or key != EVERY_LABEL:
        text += f" {'ignoring' if key.without else 'on'} {_labels(key.labels)}"
    if matching.many:
        text += f" {matching.many} {_labels(matching.include)}"
    for side, fill in (("left", matching.fill_left), ("right", matching.fill_right)):
        text += "" if fill is None else f" fill_{side}({_literal(fill).text})"
    return text


def _labels(labels: Iterable[str]) -> str:
    return f"({', '.join(map(label_name, labels))})"


def _literal(value: float | str) -> _Text:
    if isinstance(value, str):
        return _Text(string(value))
    if math.isnan(value):
        return _Text("NaN")
    text = repr(value).removesuffix(".0").replace("inf", "Inf")
    return _Text(text, _BINDING[op.NEGATE] if text[0] == "-" else _CLOSED)
