"""A vector over a table's rows, as a query in DuckDB's SQL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fuzz.witnesses.writing.style import UnwritableError
from planner import operators as op
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.ir.implication import values_of
from planner.ir.selection import Grouping, Matcher, Reading, Selection
from planner.ir.tables import cell_text, is_condition, is_null_test
from planner.ir.time import ALL_TIME, Window

_FUNCTIONS = {
    **{
        name: name for name in ("sum", "count", "avg", "min", "max", "stddev_samp", "quantile_disc")
    },
    "stdvar": "var_pop",
    "stdvar_samp": "var_samp",
    "stddev": "stddev_pop",
    "quantile": "quantile_cont",
}
_OF_COUNTS = {
    Frequency.DISTINCT.value: "count(*)",
    Frequency.L2.value: "sqrt(sum(c * c))",
    Frequency.ENTROPY.value: "(log2(sum(c)) - sum(c * log2(c)) / sum(c))",
}
_TIME = re.compile(r"epoch_us\((.+)\)")


@dataclass(frozen=True, slots=True)
class _Select:
    """It shows a column k0, k1, … for each label, and the vector's values as `a`."""

    keys: dict[str, str]
    """For each label, the expression that gives it."""
    value: str
    rest: str

    def __str__(self) -> str:
        shown = [f"{key} AS k{n}" for n, key in enumerate(self.keys.values())]
        return f"SELECT {', '.join([*shown, f'{self.value} AS a'])} {self.rest}"

    def read(self, alias: str = "x") -> "_Select":
        keys = {label: f"{alias}.k{n}" for n, label in enumerate(self.keys)}
        return _Select(keys, f"{alias}.a", f"FROM ({self}) AS {alias}")


def sql(vector: Expr) -> str:
    return str(_select(vector))


def _select(vector: Expr) -> _Select:
    match vector:
        case Expr(op.Aggregate() as top, (Expr(op.Range(window), (Expr(op.Scan(selection)),)),)):
            return _over_rows(top, window, selection)
        case Expr(
            op.Aggregate("topk" | "bottomk" as name, Grouping((), False), (float(k), _)), (x,)
        ):
            inner = _select(x).read() if _is_top(x) else _select(x)
            order = f"ORDER BY a {'DESC' if name == 'topk' else 'ASC'} LIMIT {int(k)}"
            return replace(inner, rest=f"{inner.rest} {order}")
        case Expr(op.Aggregate(_, grouping) as top, (x,)):
            inner = _select(x).read()
            keys = {label: inner.keys[label] for label in _labels(grouping) if label in inner.keys}
            return _grouped(keys, _call(top, inner.value), inner.rest)
        case Expr(op.Binary("*" | "/" as sign, (None, float(factor))), (x,)):
            inner = _select(x).read() if _is_top(x) else _select(x)
            return replace(inner, value=f"{inner.value} {sign} {factor!r}")
        case Expr(op.Binary(">", (None, float(least))), (x,)):
            inner = _select(x).read()
            return replace(inner, rest=f"{inner.rest} WHERE {inner.value} > {least!r}")
        case Expr(op.Binary("/"), (x, y)):
            left, right = _select(x).read(), _select(y).read("y")
            shared = (label for label in left.keys if label in right.keys)
            on = " AND ".join(
                f"{left.keys[k]} IS NOT DISTINCT FROM {right.keys[k]}" for k in shared
            )
            joined = f"{left.rest} JOIN {right.rest.removeprefix('FROM ')} ON {on or 'TRUE'}"
            return _Select(left.keys, f"{left.value} / {right.value}", joined)
        case _:
            raise UnwritableError(f"SQL has no {vector.operator}")


def _is_top(vector: Expr) -> bool:
    return isinstance(vector.operator, op.Aggregate) and vector.operator.name in ("topk", "bottomk")


def _labels(grouping: Grouping) -> tuple[str, ...]:
    if grouping.without:
        raise UnwritableError("SQL cannot group by all but some columns")
    return grouping.labels


def _grouped(keys: dict[str, str], value: str, rest: str) -> _Select:
    return _Select(keys, value, f"{rest} GROUP BY {', '.join(keys.values())}" if keys else rest)


def _call(aggregate: op.Aggregate, value: str) -> str:
    if aggregate.name not in _FUNCTIONS:
        raise UnwritableError(f"DuckDB has no {aggregate.name} of numbers")
    return (
        f"{_FUNCTIONS[aggregate.name]}({', '.join([value, *map(repr, aggregate.arguments[:-1])])})"
    )


def _over_rows(aggregate: op.Aggregate, window: Window, selection: Selection) -> _Select:
    rows, keys = selection.rows, {label: label for label in _labels(aggregate.grouping)}
    assert rows
    tests = [*_bounds(rows.time, window), *_tests(selection.matchers)]

    def source(*more: str) -> str:
        name = ".".join(f'"{part}"' for part in str(selection.metric).split("."))
        return f"FROM {name} WHERE {' AND '.join([*tests, *more]) or 'TRUE'}"

    if rows.reading is Reading.IDENTITY and aggregate.name in _OF_COUNTS and rows.value not in keys:
        shown = [*(f"{key} AS k{n}" for n, key in enumerate(keys)), "count(*) AS c"]
        counts = f"SELECT {', '.join(shown)} {source()} GROUP BY {', '.join([*keys, rows.value])}"
        named = {label: f"k{n}" for n, label in enumerate(keys)}
        return _grouped(named, _OF_COUNTS[aggregate.name], f"FROM ({counts}) AS counts")
    time = _TIME.fullmatch(rows.value)
    if rows.reading is not Reading.NUMBER or (time and aggregate.name not in ("min", "max")):
        raise UnwritableError(f"these rows have no {aggregate.name}")
    # The test leaves out the groups that have no value, which the vector lacks too.
    value = time[1] if time else rows.value
    present = [] if value.isdigit() else [f"({value}) IS NOT NULL"]
    return _grouped(keys, _call(aggregate, value), source(*present))


def _bounds(column: str, window: Window) -> Iterator[str]:
    def before(length: int) -> str:
        if isinstance(window.at, int):
            return f"epoch_ms({window.at - length})"
        return f"now() - to_milliseconds({length})"

    if not window.has_new_end:
        raise UnwritableError("a witness needs a declared time column, so that its windows end")
    if window != Window(ALL_TIME):
        if not column:
            raise UnwritableError("the table has no time column")
        if window.length < ALL_TIME:
            yield f"{column} > {before(window.offset + window.length)}"
        yield f"{column} <= {before(window.offset)}"


def _tests(matchers: Sequence[Matcher]) -> Iterator[str]:
    for matcher in matchers:
        label, values = matcher.label, values_of(matcher)
        if is_condition(label):
            condition = label.removesuffix(" IS TRUE")
            if matcher.value != "true" and not is_null_test(label):
                raise UnwritableError(f"no test gives {matcher}")
            yield condition if matcher.value == "true" else f"NOT {condition}"
        elif values and "" not in values.listed:
            listed = ", ".join(_literal(str(cell_text(value))) for value in sorted(values.listed))
            yield f"({label}) {'NOT IN' if values.others else 'IN'} ({listed})"
        # That NULL is not unequal to anything goes without saying.
        elif not (values and values.others and sum(m.label == label for m in matchers) > 1):
            raise UnwritableError(f"no test gives {matcher}")


def _literal(text: str) -> str:
    return text if re.fullmatch(r"-?[1-9]\d*|0", text) else "'" + text.replace("'", "''") + "'"
