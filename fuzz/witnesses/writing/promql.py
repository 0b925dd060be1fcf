"""An expression over metrics, as PromQL or MetricsQL."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.witnesses.writing.style import PLAIN, Style
from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Selection, format_name, quote
from planner.ir.spelling import spell
from planner.ir.time import Window


def promql(root: Expr, style: Style = PLAIN) -> str:
    """
    >>> from planner.frontend.promql import lower
    >>> expr = lower("max by (a, b) (rate(x{a='1', b='2'}[1m] offset 1h)) > 1")
    >>> print(promql(expr))
    (max by (a, b) (rate(x{a="1",b="2"}[1m] offset 1h))) > 1
    >>> print(promql(expr, Style(unusual=True)))
    (MAX((rate({b="2",a="1",__name__="x"}[60s] offset 3600s))) BY (b, a)) > 1
    """
    texts: dict[Expr, str] = {}
    for expr in walk(root):
        texts[expr] = _write(expr, [texts[each] for each in expr.inputs], style)
    return texts[root]


def _write(expr: Expr, inputs: Sequence[str], style: Style) -> str:
    match operator := expr.operator:
        case op.Scan(selection):
            return _selector(selection, style)
        case op.Steps():
            return f"({inputs[0]})"
        case op.Range(window):
            stream = expr.inputs[0].operator
            step = f":{style.duration(stream.step)}" if isinstance(stream, op.Steps) else ""
            return f"{inputs[0]}[{style.duration(window.length)}{step}]{_modifiers(window, style)}"
        case op.Latest(window, timestamps):
            selector = inputs[0] + _modifiers(window, style)
            return f"timestamp({selector})" if timestamps else selector
        case op.Function(op.NEGATE):
            return f"-({inputs[0]})"
        case op.Function("absent" | "absent_over_time" as name):
            return f"{name}({inputs[0]})"
        case op.Function("info"):
            return f"info({inputs[0]}, {_info_matchers(operator.arguments[2:])})"
        case op.Aggregate(name, grouping, arguments) if style.unusual:
            call = spell(op.Function(name.upper(), arguments), [f"({each})" for each in inputs])
            labels = ", ".join(map(format_name, reversed(grouping.labels)))
            return f"{call} {'WITHOUT' if grouping.without else 'BY'} ({labels})"
        case op.Binary("^", (float(base), None)):
            return f"({base!r}) ^ ({inputs[0]})"  # A bare minus sign would bind last.
        case op.Binary():
            return spell(operator, [f"({each})" for each in inputs])
        case _:
            return spell(operator, inputs)


def _selector(selection: Selection, style: Style) -> str:
    if not style.unusual:
        return str(replace(selection, datasource="", scope=""))
    name = [Matcher(NAME_LABEL, MatchOp.EQUAL, selection.metric)] if selection.metric else []
    branches = (
        ",".join(map(str, reversed([*name, *selection.matchers, *branch])))
        for branch in selection.any_of or [()]
    )
    return f"{{{' or '.join(branches)}}}"


def _modifiers(window: Window, style: Style) -> str:
    offset = f" offset {style.duration(window.offset)}" if window.offset else ""
    return offset + replace(window, offset=0).modifiers


def _info_matchers(parts: Sequence[op.Argument]) -> str:
    labels, tests, values = (map(str, parts[start::3]) for start in range(3))
    matchers = zip(map(format_name, labels), tests, map(quote, values), strict=True)
    return f"{{{','.join(map(''.join, matchers))}}}"
