"""Operators and expressions as text for people. Identity never depends on it."""

from collections.abc import Sequence

from planner import operators as op
from planner.ir.selection import ONE_GROUP, quote
from planner.ir.time import format_duration
from planner.ir.wire import wire_name


def spell(operator: op.Operator, inputs: Sequence[str]) -> str:
    """The operator over its inputs' texts, close to how PromQL would write it."""
    match operator:
        case op.Scan(selection):
            return str(selection)
        case op.Steps(step):
            return f"steps({inputs[0]}, {format_duration(step)})"
        case op.Range(window):
            return f"{inputs[0]}{window}"
        case op.Latest(window, named=True):
            return f"timestamp_with_name({inputs[0]}{window.modifiers})"
        case op.Latest(window, timestamps):
            selector = inputs[0] + window.modifiers
            return f"timestamp({selector})" if timestamps else selector
        case op.Constant(value):
            return _literal(value)
        case op.Function(name, arguments):
            return f"{name}({', '.join(_fill(arguments, inputs))})"
        case op.Aggregate(name, grouping, arguments):
            head = name if grouping == ONE_GROUP else f"{name} {grouping} "
            return f"{head}({', '.join(_fill(arguments, inputs))})"
        case op.Binary(name, arguments, matching, returns_bool):
            left, right = _fill(arguments, inputs)
            return f"{left} {name}{' bool' if returns_bool else ''}{matching or ''} {right}"
        case op.SummaryAgg(summary, keys):
            return f"{summary} state{f' {keys}' if keys else ''} of {inputs[0]}"
        case op.ResidualQuery(sql):
            return f"{sql} over ({', '.join(inputs)})" if inputs else sql
        case op.Panes(summary, keys, instants):
            kind = "instants" if instants else "panes"
            return f"{summary} {kind}{f' {keys}' if keys else ''} of {inputs[0]}"
        case op.KeptSteps():
            return f"kept steps of {inputs[0]}"
        case op.Recorded(series):
            return f"{series or 'new'} recording of {inputs[0]}"
        case _:
            return f"{describe(operator)} of {', '.join(inputs)}"


def describe(operator: op.Operator) -> str:
    """The operator alone: its kind, then its parameters, with `_` for each input.

    >>> describe(op.Function("quantile_over_time", (0.5, None)))
    'Function(quantile_over_time(0.5, _))'
    """
    match operator:
        case op.Steps(step):
            detail = format_duration(step)
        case op.Range(window) | op.SummaryMerge(window):
            detail = str(window)
        case op.Latest(window, timestamps):
            detail = f"{window}{', timestamps' if timestamps else ''}"
        case op.SummaryAgg(summary, keys) | op.Panes(summary, keys):
            detail = f"{summary} {keys}" if keys else str(summary)
            detail += ", instants" if isinstance(operator, op.Panes) and operator.instants else ""
        case op.InnerMerge(window, layout) | op.RaggedMerge(window, layout):
            detail = f"{window}, panes of {layout}"
        case op.KeyFilter(matchers):
            detail = ",".join(map(str, matchers))
        case op.Regroup(grouping):
            detail = str(grouping)
        case op.Recorded(series):
            detail = str(series or "new")
        case op.ReadRecorded(matchers, regroup):
            selected = f"_{{{','.join(map(str, matchers))}}}" if matchers else "_"
            detail = spell(regroup, [selected]) if regroup else selected
        case op.Union(combine) if combine:
            detail = combine
        case op.FinalizeExactAccumulator(statistic) | op.SummaryEstimate(statistic):
            detail = (
                _blank(statistic) if not isinstance(statistic, op.Latest) else describe(statistic)
            )
        case op.KeptSteps() | op.ReadKept() | op.PanesFromStates() | op.Union():
            return wire_name(type(operator))
        case _:
            detail = _blank(operator)
    return f"{wire_name(type(operator))}({detail})"


def _blank(operator: op.Operator) -> str:
    return spell(operator, "_" * len(getattr(operator, "arguments", ())))


def _fill(arguments: Sequence[op.Argument], inputs: Sequence[str]) -> list[str]:
    rest = iter(inputs)
    return [next(rest) if argument is None else _literal(argument) for argument in arguments]


def _literal(value: float | str) -> str:
    return quote(value) if isinstance(value, str) else repr(value).removesuffix(".0")
