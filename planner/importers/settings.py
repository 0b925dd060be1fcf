"""The facts and settings that workload files declare. They hold for the whole workload."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from planner import operators as op
from planner.errors import InputError
from planner.frontend.promql import lower
from planner.importers.durations import parse_duration
from planner.importers.node import Node
from planner.ir.deployment import Deployment, Engine, UnitCosts
from planner.ir.expr import walk
from planner.ir.selection import Matcher
from planner.ir.time import SECOND, format_duration
from planner.sketches import FAMILIES

MAX_COUNT = 1e12
WRITTEN_ELSEWHERE = "written_elsewhere"
"""Says that a metric lives on without the workload's rules. Only `planner diff` reads it."""
_UNKNOWN = "unknown"
"""A count of series that says nothing, so that another file may give it."""

Declared: TypeAlias = Mapping[str, Any]
"""Settings as plain JSON, each in one spelling."""

_Schema: TypeAlias = "Callable[[Node], object] | Mapping[str, _Schema] | _AnyKey"


@dataclass(frozen=True, slots=True)
class _AnyKey:
    """A mapping whose keys the user chooses."""

    value: _Schema


@dataclass(frozen=True, slots=True)
class Setting:
    path: tuple[str, ...]
    value: object
    node: Node


@dataclass(frozen=True, slots=True)
class DashboardUse:
    viewers: float = 1.0
    open_share: float = 0.33
    collapsed_share: float = 0.1
    max_data_points: float = 1000
    scrape_interval: int = 15 * SECOND
    """The setting of Grafana's datasource: the least step where a panel gives none."""


def selector_matchers(text: str) -> frozenset[Matcher]:
    """The matchers of a key of `selectors`."""
    if text.lstrip().startswith("{"):
        match [expr.operator for expr in walk(lower(f"metric{text}"))]:
            case [op.Scan(selection), op.Latest()] if not selection.any_of:
                return frozenset(selection.matchers)
    raise InputError(f"{text[:60]!r} is not a list of matchers; write it as '{{job=\"api\"}}'")


def nameless_matchers(name: str) -> frozenset[Matcher] | None:
    """The matchers of a key of `sources` that is a selector with no single metric's name."""
    if not name.startswith("{"):
        return None
    match [expr.operator for expr in walk(lower(name))]:
        case [op.Scan(selection), op.Latest()] if selection.metric is None and not selection.any_of:
            return frozenset(selection.matchers)
    raise InputError(
        f"{name[:60]!r} is neither a metric's name nor a selector without one, "
        "such as '{__name__=~\"a|b\"}'"
    )


def _number(least: float, most: float) -> Callable[[Node], float]:
    def read(node: Node) -> float:
        number = node.number(least, most)
        return int(number) if number.is_integer() else number

    return read


def _duration(node: Node) -> str:
    return format_duration(node.duration())


def _column_type(node: Node) -> str:
    from planner.frontend.sql.schema import type_named

    if name := type_named(node.text()[:1000]):
        return name
    raise node.must_be("a SQL type, such as timestamp, text, bigint or double")


def _measured_series(node: Node) -> float:
    try:
        selector_matchers(node.key)
    except InputError as error:
        raise node.error(error.cause) from None
    return _number(0, MAX_COUNT)(node)


def _series(node: Node) -> float:
    """Zero is for a metric that the server does not have."""
    return 0 if node.text() in ("0", "0.0") else _COUNT(node)


def _unit_cost(node: Node) -> float:
    cost = node.number(0, 1e12)
    if 0 < cost < 1e-30:
        raise node.must_be("zero, or at least 1e-30")
    return cost


_COUNT = _number(1, MAX_COUNT)
_SHARE = _number(1e-6, 1)
_SOURCE_DEFAULTS: Mapping[str, _Schema] = {
    "type": lambda node: node.choice(("gauge", "counter")),
    "series": _COUNT,
    "sample_interval": _duration,
    "labels": _AnyKey(_COUNT),
    "non_negative": Node.boolean,
}
METRIC: Mapping[str, _Schema] = {
    **_SOURCE_DEFAULTS,
    "type": lambda node: node.choice(("gauge", "counter", "table")),
    "series": _series,
    "shortest_sample_interval": _duration,
    "longest_sample_interval": _duration,
    "selectors": _AnyKey(_measured_series),
    WRITTEN_ELSEWHERE: Node.boolean,
}
_COLUMN: Mapping[str, _Schema] = {
    "type": _column_type,
    "distinct": _COUNT,
    "non_negative": Node.boolean,
    "nullable": Node.boolean,
}
_TABLE: Mapping[str, _Schema] = {
    "time_column": lambda node: node.text().lower(),
    "rows_per_second": _number(1e-9, MAX_COUNT),
    "rows": _number(1, 1e15),
    "columns": _AnyKey(_COLUMN),
    "expressions": _AnyKey(_COUNT),
}
_SOURCE = {**METRIC, **_TABLE}
SECTIONS: Mapping[str, _Schema] = {
    "sources": _AnyKey(_SOURCE),
    "source_defaults": _SOURCE_DEFAULTS,
    "deployment": {
        "raw_retained": Node.boolean,
        "ingestion": Node.boolean,
        "keep_results": Node.boolean,
        "families": lambda node: sorted({each.choice(FAMILIES) for each in node.one_or_more()}),
        "evaluation_interval": _duration,
        "lookback": _duration,
        "lateness": _duration,
        "unit_costs": {field.name: _unit_cost for field in fields(UnitCosts)},
        "engine": lambda node: node.choice(Engine).value,
        "rewrite_alerts": Node.boolean,
    },
    "dashboards": {
        "viewers": _number(1e-6, 1e6),
        "open_share": _SHARE,
        "collapsed_share": _SHARE,
        "max_data_points": _number(1, 1e6),
        "scrape_interval": _duration,
    },
}


def read_settings(document: Node) -> list[Setting]:
    settings = [
        setting
        for name, schema in SECTIONS.items()
        for setting in _read(document[name], schema, (name,))
    ]
    for source in document["sources"].mapping().values():
        try:
            nameless_matchers(source.key)
        except InputError as error:
            raise source.error(error.cause) from None
        series = source["series"]
        counted = series.value not in (None, _UNKNOWN)
        for measured in source["selectors"].mapping().values() if counted else ():
            if _measured_series(measured) > _series(series):
                raise measured.must_be(f"at most the source's {series.text()} series")
    return settings


def _read(node: Node, schema: _Schema, path: tuple[str, ...]) -> Iterator[Setting]:
    if isinstance(schema, _AnyKey):
        for key, entry in node.fields().items():
            yield from _read(entry, schema.value, (*path, key))
    elif schema is _COLUMN:
        path = (*path[:-1], path[-1].lower())
        facts = node.fields(_COLUMN) if isinstance(node.value, dict) else {}
        for key, entry in (facts or {"type": node}).items():
            yield from _read(entry, _COLUMN[key], (*path, key))
    elif isinstance(schema, Mapping):
        if schema is _SOURCE and (node["type"].value == "table" or _TABLE.keys() & node.mapping()):
            # SQL's names have no case. Its keys alone make a source a table.
            path = (*path[:-1], path[-1].lower())
            if node["type"].value not in (None, "table"):
                raise node["type"].must_be("`table`, since the source has a table's keys")
            yield Setting((*path, "type"), "table", node)
        for key, entry in node.fields(schema).items():
            yield from _read(entry, schema[key], (*path, key))
    elif (path[0], *path[2:]) != ("sources", "series") or node.value != _UNKNOWN:
        yield Setting(path, schema(node), node)


def merge(settings: Iterable[Setting]) -> Declared:
    """The settings of every file, as one tree. Two files may repeat a value, but not differ."""
    by_path: dict[tuple[str, ...], Setting] = {}
    for setting in settings:
        first = by_path.setdefault(setting.path, setting)
        if (setting.path[0], *setting.path[2:]) == ("sources", "series") and 0 in (
            first.value,
            setting.value,
        ):
            # One server may lack a metric that another has, and facts hold for both.
            by_path[setting.path] = setting if setting.value else first
        elif first.value != setting.value:
            raise setting.node.error(
                f"`{'.'.join(setting.path)}` is {setting.value} here, but {first.value} at "
                f"{first.node.file}:{first.node.line}; make them agree, or remove one"
            )
    tree: dict[str, Any] = {}
    # Columns keep their order, which `SELECT *` and the choice of a time column go by.
    for path in sorted(by_path, key=lambda path: path[:3] if "columns" in path[2:3] else path):
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = by_path[path].value
    return tree


def deployment_of(declared: Declared) -> Deployment:
    section = dict(declared.get("deployment", {}))
    engine = Engine(section.pop("engine", Engine.BUNDLED))
    given = _with_durations(section)
    if "families" in given:
        given["families"] = frozenset(given["families"])
    given["unit_costs"] = UnitCosts(**given.get("unit_costs", {}))
    return Deployment(**given, engine=engine)


def dashboard_use_of(declared: Declared) -> DashboardUse:
    return DashboardUse(**_with_durations(declared.get("dashboards", {})))


def _with_durations(section: Declared) -> dict[str, Any]:
    """In these sections, every value that is text is a duration."""
    return {
        key: parse_duration(value) if isinstance(value, str) else value
        for key, value in section.items()
    }
