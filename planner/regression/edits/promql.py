"""A PromQL or MetricsQL expression as a tree of what its author wrote."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.selection import Matching, Selection
from planner.ir.time import Window, format_duration
from planner.operators.leaves import format_literal
from planner.regression.edits.trees import Part


def promql_tree(root: Expr) -> Part:
    """Spellings of one expression, such as `60s` and `1m`, give one tree."""
    parts: dict[Expr, Part] = {}
    for expr in walk(root):
        parts[expr] = _part(expr, parts)
    return parts[root]


def _part(expr: Expr, parts: Mapping[Expr, Part]) -> Part:
    inputs = [parts[operand] for operand in expr.inputs]
    match operator := expr.operator:
        case op.Scan():
            return _selector(operator.selection)
        case op.Steps():
            (inner,) = inputs
            text = f"({inner.text})" if inner.kind == "binary" else inner.text
            return Part(text, (inner,), "subquery")
        case op.Range() | op.Latest():
            (inner,), below = inputs, expr.inputs[0].operator
            step = f":{format_duration(below.step)}" if isinstance(below, op.Steps) else ""
            length = f"[{format_duration(operator.window.length)}{step}]"
            window = [Part(length, role="window")] if isinstance(operator, op.Range) else []
            text = inner.text + (length if window else "") + operator.window.modifiers
            own = Part(text, (*inner.children, *window, *_modifiers(operator.window)), inner.kind)
            if isinstance(operator, op.Latest) and operator.timestamps:
                return Part(f"timestamp({text})", (Part("timestamp", role="name"), own), "call")
            return own
        case op.Function() | op.Aggregate() | op.Binary():
            rest = iter(inputs)
            arguments = [
                next(rest) if value is None else Part(format_literal(value))
                for value in operator.arguments
            ]
            binary = isinstance(operator, op.Binary)
            texts = [f"({i.text})" if binary and i.kind == "binary" else i.text for i in inputs]
            children = (*_head(operator), *arguments)
            return Part(operator.format(texts), children, "binary" if binary else "call")
        case _:
            return Part(expr.text)


def _selector(selection: Selection) -> Part:
    metric = [Part(selection.metric, role="metric")] if selection.metric else []
    matchers = (Part(str(m), role="matcher", key=m.label) for m in selection.matchers)
    branches = (Part(",".join(map(str, branch)), role="branch") for branch in selection.any_of)
    text = str(replace(selection, datasource=""))
    return Part(text, (*metric, *matchers, *branches), "selector")


def _modifiers(window: Window) -> list[Part]:
    return [Part(window.modifiers.strip(), role="modifier")] if window.modifiers else []


def _head(call: op.Function | op.Aggregate | op.Binary) -> Iterator[Part]:
    yield Part(
        call.name + " bool" * (isinstance(call, op.Binary) and call.returns_bool), role="name"
    )
    if isinstance(call, op.Aggregate) and call.grouping.without:
        yield Part(str(call.grouping), role="grouping")
    elif isinstance(call, op.Aggregate):
        yield from _labels(call.grouping.labels)
    elif isinstance(call, op.Binary) and call.matching not in (None, Matching()):
        yield Part(str(call.matching).strip(), role="matching")


def _labels(names: Iterable[str]) -> Iterator[Part]:
    return (Part(name, role="label", key=name) for name in names)
