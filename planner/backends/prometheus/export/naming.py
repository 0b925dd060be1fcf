"""Names for new rules, by Prometheus's convention: `level:metric:operations`."""

import re
from collections.abc import Container, Iterator
from hashlib import blake2b
from itertools import count

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.analysis.statistics import window_of
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr, postorder, walk
from planner.ir.selection import HISTOGRAM_KEY, Grouping, Matcher, MatchOp, Selection
from planner.ir.time import format_duration

MAX_PART = 90
"""The most characters of the metric, and of the operations."""

_RATES = ("rate", "irate", "increase")
_JOINS = {"/": "ratio", "*": "product", "+": "total", "-": "difference"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ARITHMETIC = {"/": "div", "*": "times", "+": "plus", "-": "minus", "%": "mod", "^": "pow"}
_MATCHER_WORDS = {"": ("no", "with"), ".+": ("with", "no"), ".*": ("any", "none")}
"""For a value that only asks whether the label is there: the word to match it, and not to."""


def rule_name(recorded: Expr, interval: int, taken: Container[str]) -> str:
    """A name that says what is recorded, and stays with it from one export to the next.

    >>> from planner.frontend.promql import lower
    >>> rule_name(lower("sum by (path, job) (rate(requests_total[5m]))"), 60_000, ())
    'job_path:requests:rate5m'
    >>> rule_name(lower("max(queue{kind=~'mail|sms'} offset 1d)"), 60_000, ())
    'global:queue_kind_mail_or_sms:max_offset1d'
    """
    exprs = list(walk(recorded))
    rated = any(_name(expr) in _RATES for expr in exprs)
    metrics = dict.fromkeys(_metric(read, rated=rated) for read in selections_in(recorded))
    operations = list(dict.fromkeys(word for expr in reversed(exprs) for word in _words(expr)))
    if "sum" in operations and any(isinstance(expr.operator, op.Range) for expr in exprs):
        operations.remove("sum")
    joint = "_per_" if len(metrics) == 2 and "ratio" in operations else "_"
    parts = [_level(recorded), joint.join(metrics), "_".join(operations)]
    parts = [re.sub(r"[\W_]+", "_", part, flags=re.ASCII).strip("_") or "x" for part in parts]
    cut = [part[:MAX_PART].rpartition("_")[0] if part[MAX_PART:] else part for part in parts]
    words = ":".join(short or part[:MAX_PART] for short, part in zip(cut, parts, strict=True))
    words = "_" * words[0].isdigit() + words
    names = _alternatives(words, promql(recorded), interval, whole=cut == parts)
    return next(name for name in names if name not in taken)


def tick_name(interval: int, taken: Container[str]) -> str:
    """For the rule that marks each evaluation of a group."""
    words = f"planner:evaluation:every{format_duration(interval)}"
    names = (f"{words}_{number}" if number > 1 else words for number in count(1))
    return next(name for name in names if name not in taken)


def _alternatives(words: str, text: str, interval: int, *, whole: bool) -> Iterator[str]:
    """A hash is the last resort. Unlike a running number, it never passes to another rule."""
    if whole:
        yield words
        yield f"{words}_every{format_duration(interval)}"
    for attempt in count():
        identity = text + f" {interval}" * attempt
        yield f"{words}_{blake2b(identity.encode(), digest_size=3).hexdigest()}"


def _level(recorded: Expr) -> str:
    """The labels that are left. Where nothing aggregates, that is all of each series's."""

    def shaped_by(expr: Expr) -> tuple[Expr, ...]:
        if isinstance(expr.operator, op.Binary):
            return tuple(operand for operand in expr.inputs if operand.reads_data)[:1]
        return expr.inputs[-1:]

    left: Grouping | None = None
    for expr in postorder([recorded], shaped_by):
        match expr.operator:
            case op.Aggregate(_, grouping) as call if not call.definition.selects:
                left = left.then(grouping) if left else grouping
            case op.Function("histogram_quantile" | "histogram_fraction"):
                left = left.then(HISTOGRAM_KEY) if left else HISTOGRAM_KEY
            case _:
                pass
    if left is None:
        return "series"
    return "_".join(["without"] * left.without + list(left.labels)) or "global"


def _metric(selection: Selection, *, rated: bool) -> str:
    """With what its matchers ask for. A recorded metric gives its middle part."""
    name = selection.metric or ""
    parts = name.split(":")
    name = parts[1] if len(parts) == 3 and parts[1] else name
    name = name.removesuffix("_total") if rated else name
    return "_".join([name, *map(_matcher, selection.matchers)])


def _matcher(matcher: Matcher) -> str:
    negated = matcher.op in (MatchOp.NOT_EQUAL, MatchOp.NOT_REGEX)
    value = matcher.value
    if matcher.op in (MatchOp.REGEX, MatchOp.NOT_REGEX) or not value:
        if value in _MATCHER_WORDS:
            return f"{_MATCHER_WORDS[value][negated]}_{matcher.label}"
        value = re.sub(r"\\\.|\.[*+]", "_", value)
        value = re.sub(r"\.|\\d|\[0-9]", "x", value).replace("|", "_or_")
    return f"{matcher.label}_{'not_' * negated}{'root' if value == '/' else value}"


def _words(expr: Expr) -> Iterator[str]:
    match expr.operator:
        case op.Binary("-", (None, None)) if _name(expr.inputs[0]) == "time":
            yield "age"
        case op.Binary("or") if not expr.inputs[1].reads_data:
            yield "defaulted"
        case op.Function("histogram_quantile", (float(phi), None)):
            yield f"p{_number(phi * 100)}"
        case op.Aggregate("quantile", _, (float(phi), None)):
            yield f"p{_number(phi * 100)}"
        case op.Function(name, arguments) if window := window_of(expr):
            numbers = "".join(f"_{_number(a)}" for a in arguments if isinstance(a, float))
            yield name.removesuffix("_over_time") + format_duration(window.length) + numbers
        case op.Binary(sign, _, matching) if matching:
            yield _JOINS.get(sign) or _sign(sign)
        case op.Binary(sign, (None, float(number))):
            yield _sign(sign) + _number(number)
        case op.Binary(sign, (float(number), None)):
            yield _number(number) + _sign(sign)
        case op.Binary(sign):
            yield _sign(sign)
        case op.Range(window) | op.Latest(window) if window.offset:
            yield f"offset{format_duration(window.offset)}"
        case op.Latest(timestamps=True):
            yield "timestamp"
        case op.Function(name) | op.Aggregate(name) if name not in ("vector", "scalar", "time"):
            yield name
        case _:
            pass


def _sign(sign: str) -> str:
    return _COMPARISONS.get(sign) or _ARITHMETIC.get(sign, sign)


def _number(value: float) -> str:
    return f"{value:.9g}".replace("-", "neg").replace("+", "")


def _name(expr: Expr) -> str:
    return expr.operator.name if isinstance(expr.operator, op.Function | op.Aggregate) else ""
