"""From the conjuncts of a WHERE to a window and matchers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from planner.frontend.sql.rounding import furthest_back, rounded_down
from planner.frontend.sql.rows import OtherShape, TableRows
from planner.frontend.sql.syntax import Node, bare, call, column, grouped, operands, sql, varies
from planner.frontend.sql.times import Moment, as_moment, duration, moment, shifted
from planner.ir.selection import Matcher, MatchOp, Parameter
from planner.ir.tables import holds, label_value
from planner.ir.time import ALL_TIME, NO_END, Window

_MIRRORED: dict[type[Node], type[Node]] = {
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.EQ: exp.EQ,
    exp.NEQ: exp.NEQ,
}
_VARIABLE = re.compile(r"\$\{(.+)\}")
_PLAIN_WORD = re.compile(
    r"(?!(?:t|f|y|n|true|false|yes|no|nan|inf|infinity|epoch)$)[a-z_][^-]*", re.I
)
"""Text that only a text column could equal, since it is no number, time, truth value or UUID."""
_SPECIAL = re.compile(r"[^\w\-:/ @=,\s\x00-\x1f\x7f-\U0010ffff]")


@dataclass(frozen=True, slots=True)
class Filter:
    time: str
    """The time column, as SQL."""
    window: Window
    matchers: tuple[Matcher, ...]


def variable(node: Node, parameters: Mapping[str, Parameter]) -> Parameter | None:
    found = _VARIABLE.fullmatch(node.name) if node.is_string else None
    return parameters.get(found[1]) if found else None


def filter_of(rows: TableRows, parameters: Mapping[str, Parameter], offset: int) -> Filter:
    tests = [each for conjunct in rows.conjuncts for each in _comparisons(conjunct)]
    time = rows.table.time_column or ("" if rows.table.columns else _compared_with_time(tests))
    bounds = {id(each): found for each in tests if (found := _bound(each, time))}
    relative = any(at.relative for at, _, _ in bounds.values()) or not any(
        ends for _, _, ends in bounds.values()
    )
    used = {key: each for key, each in bounds.items() if each[0].relative == relative}
    others = (_absolute(each, bounds.get(id(each))) for each in tests if id(each) not in used)
    matchers = list(matchers_of(others, rows, parameters))

    new_ends = [at.time - ends.excluded for at, _, ends in used.values() if ends]
    endless = bool(time) and not new_ends and not rows.table.hides_later_rows
    until = offset + NO_END if endless else min(new_ends, default=0)
    after = max(
        (at.time - 1 + start.excluded for at, start, _ in used.values() if start), default=None
    )
    length = ALL_TIME + NO_END * endless if after is None else until - after
    if after is None and used and rows.nullable(column(time)):
        matchers.append(not_null(column(time)))  # Rows with no time are taken to be very old.
    if length <= 0:
        length = 1
        matchers.append(holds("FALSE"))
    window = Window(length, offset - until) if relative else Window(length, at=until)
    return Filter(sql(column(time)) if time else "", window, tuple(matchers))


@dataclass(frozen=True, slots=True)
class _End:
    excluded: bool


_Bound = tuple[Moment, _End | None, _End | None]
"""A time, and whether it is the old end of the window, the new end, or both."""


def _comparisons(test: Node) -> Iterator[Node]:
    """BETWEEN as its two halves, and each comparison with its constant on the right."""
    if isinstance(test, exp.Between) and not test.args.get("symmetric"):
        for kind, end in ((exp.GTE, "low"), (exp.LTE, "high")):
            yield from _comparisons(kind(this=test.this.copy(), expression=test.args[end].copy()))
    elif type(test) in _MIRRORED and not test.this.find(exp.Column):
        mirrored = _MIRRORED[type(test)](this=test.expression.copy(), expression=test.this.copy())
        yield _solved(mirrored)
    else:
        yield _solved(test) if type(test) in _MIRRORED else test


def _solved(test: Node) -> Node:
    """`now() - ts < length` and `ts + length > now()`, with the column by itself."""
    left, right = bare(test.this), test.expression
    if not isinstance(left, exp.Add | exp.Sub) or not any(map(varies, test.walk())):
        return test
    if isinstance(left, exp.Sub) and moment(left.left) and duration(right) is not None:
        start = shifted(exp.Sub, left.left.copy(), grouped(right.copy()))
        return _MIRRORED[type(test)](this=left.right.copy(), expression=start)
    if moment(right) and duration(left.right) is not None:
        back = exp.Sub if isinstance(left, exp.Add) else exp.Add
        start = shifted(back, right.copy(), grouped(left.right.copy()))
        return type(test)(this=left.left.copy(), expression=start)
    return test


def implied_windows(test: Node, time: str) -> Iterator[Node]:
    """Plain windows that hold every row that a test passes, where it rounds `now()` down or goes
    back by months."""
    for each in _comparisons(test):
        starts = isinstance(each, exp.GT | exp.GTE | exp.EQ) and _is_at_most(each.this, time)
        if starts and (back := furthest_back(each.expression)) is not None and back > 0:
            start = shifted(exp.Sub, call("now"), call("to_milliseconds", back))
            yield exp.GT(this=column(time), expression=start)


def _is_at_most(node: Node, time: str) -> bool:
    """Whether the node is the time column, perhaps rounded down."""
    node = bare(node)
    return node == column(time) or bool(
        (found := rounded_down(node)) and _is_at_most(found[0], time)
    )


def _compared_with_time(tests: Iterable[Node]) -> str:
    """The time column of a table that is not declared."""
    found = [
        (not at.relative, each.this.name)
        for each in tests
        if type(each) in _MIRRORED and isinstance(each.this, exp.Column)
        if (at := moment(each.expression))
    ]
    return min(found)[1] if found else ""


def _bound(test: Node, time: str) -> _Bound | None:
    if type(test) not in _MIRRORED or isinstance(test, exp.NEQ) or test.this != column(time):
        return None
    if (at := as_moment(test.expression)) is None:
        return None
    end = _End(excluded=isinstance(test, exp.LT | exp.GT))
    old, new = not isinstance(test, exp.LT | exp.LTE), not isinstance(test, exp.GT | exp.GTE)
    return at, end if old else None, end if new else None


def _absolute(test: Node, bound: _Bound | None) -> Node:
    """A fixed time beside a moving window is a condition like any other, in one spelling."""
    if bound is None:
        return test
    time = exp.Anonymous(this="epoch_ms", expressions=[exp.Literal.number(bound[0].time)])
    return type(test)(this=test.this.copy(), expression=time)


def not_null(resolved: Node, *, wanted: bool = True) -> Matcher:
    return holds(f"{sql(grouped(resolved.copy()))} IS NULL", wanted=not wanted)


def matchers_of(
    tests: Iterable[Node], rows: TableRows, parameters: Mapping[str, Parameter]
) -> Iterator[Matcher]:
    """Tests for listed values become matchers that imply each other. Any other is a label."""
    for test in (each for whole in tests for each in _comparisons(whole)):
        if any(map(varies, test.walk())):
            raise OtherShape
        negated = isinstance(test, exp.Not)
        core = bare(test.this) if negated else test
        if isinstance(core, exp.Is) and isinstance(core.expression, exp.Null):
            wanted = negated != bool(core.args.get("negate"))
            if rows.nullable(core.this) or not wanted:
                yield not_null(bare(core.this), wanted=wanted)
        elif listed := _listed(core, negated, rows, parameters):
            yield from listed
        elif any(variable(each, parameters) for each in test.walk()):
            raise OtherShape
        elif not _always_holds(test):
            yield holds(_canonical(test))


def _canonical(test: Node) -> str:
    """A condition's text, the same whatever the order of its terms and lists."""
    test = bare(test)
    if isinstance(test, exp.Not):
        return f"NOT ({_canonical(test.this)})"
    if isinstance(test, exp.And | exp.Or):
        terms = dict.fromkeys(
            f"({_canonical(each)})" if isinstance(each, exp.Connector) else _canonical(each)
            for each in operands(test, type(test))
        )
        return f" {test.key.upper()} ".join(sorted(terms))
    if isinstance(test, exp.In) and test.expressions:
        listed = sorted((each.copy() for each in test.expressions), key=sql)
        return sql(exp.In(this=test.this.copy(), expressions=listed))
    return sql(next(_comparisons(test)) if type(test) in _MIRRORED else test)


def _always_holds(test: Node) -> bool:
    """Generated SQL says `1=1` where it has no filter."""
    same = (
        isinstance(test, exp.EQ) and isinstance(test.left, exp.Literal) and test.left == test.right
    )
    return same or test == exp.true()


def _listed(
    test: Node, negated: bool, rows: TableRows, parameters: Mapping[str, Parameter]
) -> list[Matcher] | None:
    subjects, values = set(), []
    for term in operands(test, exp.Or):
        (term, *_) = _comparisons(term)
        if isinstance(term, exp.In) and term.expressions:
            values += term.expressions
        elif isinstance(term, exp.EQ) or (
            isinstance(term, exp.NEQ) and not isinstance(test, exp.Or)
        ):
            values.append(term.expression)
            negated = negated != isinstance(term, exp.NEQ)
        else:
            return None
        subjects.add(bare(term.this))
    if len(subjects) > 1 or not all(each.find(exp.Column) for each in subjects):
        return None
    (subject,) = subjects
    label, kind = sql(subject), rows.type_of(subject)
    if kind in exp.DataType.INTEGER_TYPES and subject.find(exp.Extract):
        return None  # sqlglot takes every part of a time for an integer, and `epoch` is not.
    used = tuple(sorted({name for each in values if (name := variable(each, parameters))}))
    if used and len(values) == 1:
        texts = [values[0].name]
    elif used or None in (found_texts := {_text(bare(each), kind) for each in values}):
        return None
    else:
        texts = sorted(filter(None, found_texts))
    if len(texts) == 1:
        found = Matcher(label, MatchOp.NOT_EQUAL if negated else MatchOp.EQUAL, texts[0], used)
    else:
        pattern = "|".join(_SPECIAL.sub(r"\\\g<0>", each) for each in texts)
        found = Matcher(label, MatchOp.NOT_REGEX if negated else MatchOp.REGEX, pattern)
    # NULL is neither equal to a value nor unequal.
    present = [Matcher(label, MatchOp.NOT_EQUAL, "")] if negated and rows.nullable(subject) else []
    return [found, *present]


def _text(value: Node, kind: exp.DType) -> str | None:
    """A literal as the label's value, where equal values of that type are equal as text."""
    if value.is_string:
        unknown = kind is exp.DType.UNKNOWN and _PLAIN_WORD.fullmatch(value.name)
        return label_value(value.name) if kind in exp.DataType.TEXT_TYPES or unknown else None
    return str(value.to_py()) if value.is_int and kind in exp.DataType.INTEGER_TYPES else None
