"""Expressions as PromQL, or MetricsQL where they need it, that lowers back to them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from planner import operators as op
from planner.frontend.promql.arithmetic import arithmetic_in
from planner.functions.binary import POWER, PRODUCT
from planner.functions.histograms import LE_BUCKETS
from planner.ir.expr import Expr, walk
from planner.ir.selection import (
    EVERY_LABEL,
    NAME_LABEL,
    ONE_GROUP,
    Grouping,
    Matcher,
    Matching,
    MatchOp,
    quote,
)
from planner.ir.time import PanelWindow, Window, format_duration

_MODIFIED, _CLOSED = POWER + 1, POWER + 2
"""A selector with `offset` or `@` can be any operand, but cannot take a subquery's brackets."""

NOT_IN_GROUPINGS = ("inf", "nan", "without")
"""Valid label names that the parser takes for something else after `by`, unless they are quoted."""
_KEYWORDS = re.compile(
    "and|or|unless|atan2|by|without|on|ignoring|group_left|group_right|bool|offset|inf|nan"
    "|start|end|step|range|smoothed|anchored|fill(_left|_right)?|sum|avg|count|min|max|group"
    "|stddev|stdvar|topk|bottomk|count_values|quantile|limitk|limit_ratio",
    re.IGNORECASE,
)


def promql(root: Expr, originals: Iterable[str] = ()) -> str:
    """One line of printable text. A dashboard's variables are written `${name}`.

    The datasource and the look-back are not part of a query's text, and are left out. A number
    that lowering worked out is written as `originals`, the texts that it came from, wrote it.

    >>> from planner.frontend.promql import lower
    >>> print(promql(lower("((a) - (b - c)) * ((-2) ^ max(x{k='1'} offset 60s) by (k))")))
    (a - (b - c)) * (-2) ^ max by (k) (x{k="1"} offset 1m)
    """
    return Printer(originals).text(root)


class _Text(NamedTuple):
    text: str
    precedence: int = _CLOSED

    def at_least(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


class Printer:
    """A subclass may write `duration`, `selector` and `aggregation` in other ways."""

    def __init__(self, originals: Iterable[str] = ()) -> None:
        self._numbers = {value: _Text(text, 0) for value, text in arithmetic_in(originals).items()}

    def text(self, root: Expr) -> str:
        texts: dict[Expr, _Text] = {}
        for expr in walk(root):
            texts[expr] = self._write(expr, [texts[operand] for operand in expr.inputs])
        return texts[root].text

    def duration(self, length: int) -> str:
        return format_duration(length)

    def selector(self, metric: str | None, branches: Sequence[Sequence[Matcher]]) -> str:
        name, tested = metric or "", {test.label for branch in branches for test in branch}
        bare = re.fullmatch(r"[a-zA-Z_:][\w:]*", name, re.ASCII) and not _KEYWORDS.fullmatch(name)
        if bare and NAME_LABEL not in tested:
            return name + (_braces(branches) if tested else "")
        # Prometheus 2 reads this form too, and has no quoted names.
        named = [Matcher(NAME_LABEL, MatchOp.EQUAL, name)] if name else []
        return _braces([*named, *branch] for branch in branches)

    def aggregation(self, name: str, grouping: Grouping, arguments: Sequence[str]) -> str:
        clause = f" {'without' if grouping.without else 'by'} {label_list(grouping.labels)} "
        return f"{name}{clause * (grouping != ONE_GROUP)}({', '.join(arguments)})"

    def _write(self, expr: Expr, inputs: Sequence[_Text]) -> _Text:
        def filled(arguments: Sequence[op.Argument]) -> list[_Text]:
            rest, known = iter(inputs), self._numbers
            return [next(rest) if a is None else known.get(a) or _literal(a) for a in arguments]

        def listed(arguments: Sequence[op.Argument]) -> list[str]:
            return [argument.text for argument in filled(arguments)]

        match operator := expr.operator:
            case op.Scan(selection):
                branches = [selection.matchers + branch for branch in selection.any_of or [()]]
                return _Text(self.selector(selection.metric, branches))
            case op.Steps():
                return _Text(inputs[0].at_least(_CLOSED))
            case op.Range(window):
                stream = expr.inputs[0].operator
                step = f":{self.duration(stream.step)}" if isinstance(stream, op.Steps) else ""
                follows_step = isinstance(window, PanelWindow) and f"${window.variable}"
                length = follows_step or self.duration(window.length)
                return _Text(f"{inputs[0].text}[{length}{step}]{self._modifiers(window)}")
            case op.Latest(window, timestamps):
                selector = inputs[0].text + self._modifiers(window)
                if timestamps:
                    return _Text(f"timestamp({selector})")
                return _Text(selector, _MODIFIED if window.modifiers else _CLOSED)
            case op.Constant(value):
                return _literal(value)
            case op.Function(op.NEGATE):
                return _Text(f"-{inputs[0].at_least(_MODIFIED)}", PRODUCT)
            case op.Function(name) if name == LE_BUCKETS:
                return inputs[0]  # MetricsQL's functions of buckets imply it.
            case op.Function(name, (_, *labels)) if operator.definition.labels.absence:
                return _Text(f"{name}({self._missing(expr.inputs[0], inputs[0], labels[::2])})")
            case op.Function("info", (_, _, *parts)):
                triples = zip(*(map(str, parts[start::3]) for start in range(3)), strict=True)
                matchers = [Matcher(label, MatchOp(test), value) for label, test, value in triples]
                return _Text(f"info({inputs[0].text}, {_braces([matchers])})")
            case op.Function(name, arguments):
                return _Text(f"{name}({', '.join(listed(arguments))})")
            case op.Aggregate(name, grouping, arguments):
                return _Text(self.aggregation(name, grouping, listed(arguments)))
            case op.Binary(sign, arguments, matching, returns_bool):
                (left, right), level = filled(arguments), operator.definition.precedence
                first, second = (level + 1, level) if level == POWER else (level, level + 1)
                middle = sign + " bool" * returns_bool + (_matching(matching) if matching else "")
                return _Text(f"{left.at_least(first)} {middle} {right.at_least(second)}", level)
            case _:
                raise ValueError(f"PromQL cannot say {expr.text}")

    def _modifiers(self, window: Window) -> str:
        offset = f" offset {self.duration(window.offset)}" if window.offset else ""
        return offset + Window(window.length, 0, window.at).modifiers

    def _missing(self, values: Expr, written: _Text, labels: Collection[op.Argument]) -> str:
        """`absent` gives a label whose first `=` is also its last matcher, so order counts."""
        match values:
            case Expr(op.Latest(timestamps=False) | op.Range(), (Expr(op.Scan(selection)),)) if (
                not selection.any_of
            ):
                matchers = sorted(
                    selection.matchers,
                    key=lambda m: (m.label, (m.op is MatchOp.EQUAL) == (m.label in labels)),
                )
                selector = Printer.selector(self, selection.metric, [matchers])
                return self._write(values, [_Text(selector)]).text
            case _:
                return written.text


def string(text: str) -> str:
    r"""One line of printable text. Prometheus takes a bare U+FFFD for broken UTF-8.

    >>> print(string('é"\n\u2028\ufffd'))
    "é\"\n\U00002028\U0000fffd"
    """
    return "".join(
        char if char.isprintable() and char != "\ufffd" else f"\\U{ord(char):08x}"
        for char in quote(text)
    )


def matchers_text(matchers: Iterable[Matcher]) -> str:
    r"""In one order and with no spaces, as a file of facts has them.

    >>> print(matchers_text([Matcher("a:b", MatchOp.REGEX, '\\d"\n')]))
    {"a:b"=~"\\d\"\n"}
    """
    return _braces([sorted(matchers)], ",")


def label_list(labels: Iterable[str]) -> str:
    names = (string(name) if name.lower() in NOT_IN_GROUPINGS else _name(name) for name in labels)
    return f"({', '.join(names)})"


def _name(label: str) -> str:
    return label if label.isascii() and label.isidentifier() else string(label)


def _braces(branches: Iterable[Iterable[Matcher]], comma: str = ", ") -> str:
    texts = (comma.join(_name(m.label) + m.op + string(m.value) for m in one) for one in branches)
    return f"{{{' or '.join(texts)}}}"


def _matching(matching: Matching) -> str:
    key, text = matching.key, ""
    if matching.many or key != EVERY_LABEL:
        text += f" {'ignoring' if key.without else 'on'} {label_list(key.labels)}"
    if matching.many:
        text += f" {matching.many} {label_list(matching.include)}"
    for side, fill in (("left", matching.fill_left), ("right", matching.fill_right)):
        text += "" if fill is None else f" fill_{side}({_literal(fill).text})"
    return text


def _literal(value: float | str) -> _Text:
    if isinstance(value, str):
        return _Text(string(value))
    if math.isnan(value):
        return _Text("NaN")
    text = repr(value).removesuffix(".0").replace("inf", "Inf")
    return _Text(text, PRODUCT if text[0] == "-" else _CLOSED)
