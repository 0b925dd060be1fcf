"""A query's keys in a workload file, and how they fall back on `defaults`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.importers.node import Node
from planner.ir.schedule import ONCE, RangeEvaluation, Schedule
from planner.ir.target import ErrorKind, Scope, Target

LANGUAGES = ("promql", "metricsql", "sql")
_DIALECTS = {**{each.value: each for each in Dialect}, "postgresql": Dialect.POSTGRES}


@dataclass(frozen=True, slots=True)
class QueryOptions:
    """Any query key may be unset. `given` tells those from the ones set to nothing."""

    query: Node | None = None
    """Its key names its language."""
    dialect: Dialect | None = None
    every: int | None = None
    rate: float = ONCE
    phase: int | None = None
    group: str = ""
    datasource: str = ""
    range: RangeEvaluation | None = None
    accuracy: Target | None = None
    given: frozenset[str] = field(default=frozenset())

    def over(self, defaults: QueryOptions) -> QueryOptions:
        """These options, with `defaults` for the keys that they do not give."""
        own = {key: getattr(self, key) for key in self.given}
        return replace(defaults, given=self.given | defaults.given, **own)

    @property
    def schedule(self) -> Schedule:
        phase = None if self.every is None else self.phase
        return Schedule(self.every, phase, self.rate, self.range, self.group)


def read_options(node: Node, other_keys: tuple[str, ...] = ()) -> QueryOptions:
    given: dict[str, Any] = {}
    for key, value in node.fields((*other_keys, *LANGUAGES, *_READERS)).items():
        if key in LANGUAGES:
            if "query" in given:
                raise value.error(f"give `{given['query'].key}` or `{key}`, not both")
            given["query"] = _query(value)
        elif key in _READERS:
            given[key] = _READERS[key](value)
    if "every" in given and "rate" in given:
        raise node["rate"].error("give `every` or `rate`, not both")
    if "every" in given or "rate" in given:
        # They are two ways to say one thing, so either hides both of the defaults.
        given = {"every": None, "rate": ONCE, **given}
    return QueryOptions(given=frozenset(given), **given)


def dialect_named(name: str) -> Dialect:
    if (dialect := _DIALECTS.get(name.strip().lower())) is None:
        raise InputError(f"there is no SQL dialect {name[:40]!r}; give one of {', '.join(Dialect)}")
    return dialect


def read_dialect(node: Node) -> Dialect:
    try:
        return dialect_named(node.text())
    except InputError as error:
        raise node.error(error.cause) from None


def _query(node: Node) -> Node:
    if not node.text().strip():
        raise node.must_be("a query")
    return node


def _range(node: Node) -> RangeEvaluation | None:
    node.fields(("span", "step"))
    return RangeEvaluation(node["span"].duration(), node["step"].duration()) if node else None


def _accuracy(node: Node) -> Target | None:
    if node.value in (None, "exact"):
        return None
    if isinstance(node.value, str):
        raise node.must_be("`exact`, or a mapping such as {max_error: 0.01}")
    node.fields(("max_error", "failure_probability", "metric", "scope"))
    metric = node["metric"].choice(ErrorKind) if node["metric"] else None
    error = node["max_error"]
    target = Target(
        error.number(1e-12, 1e12) if metric is ErrorKind.ABSOLUTE else _fraction(error),
        metric=metric,
    )
    if failure := node["failure_probability"]:
        target = replace(target, failure_probability=failure.number(0, 1) and _fraction(failure))
    return replace(target, scope=node["scope"].choice(Scope)) if node["scope"] else target


def _fraction(node: Node) -> float:
    if (number := node.number(1e-18, 1)) == 1:
        raise node.must_be("below 1 (1% is 0.01)")
    return number


_READERS = {
    "dialect": read_dialect,
    "every": lambda node: None if node.value == "once" else node.duration(),
    "rate": lambda node: node.number(1e-9, 1e6),
    "phase": lambda node: node.duration(zero=True) if node else None,
    "group": lambda node: node.text(""),
    "datasource": lambda node: node.text(""),
    "range": _range,
    "accuracy": _accuracy,
}
