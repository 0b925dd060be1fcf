"""Cases for `views-agree`: a table of ClickHouse's, and the queries or panels that read it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TypeVar

from hypothesis import strategies as st

from fuzz.case import Case, Language
from fuzz.clickhouse.queries import PLUGINS, query
from fuzz.clickhouse.tables import NOWS, SORT_KEYS, TTLS, ZONES, Hits
from fuzz.strategies.generator import Generator
from fuzz.strategies.sql import sql_cases
from planner.frontend.sql.dialects import Dialect

T = TypeVar("T")
_TIME_TYPES = (
    *("DateTime", "DateTime({zone})", "DateTime({zone})", "DateTime64(3)", "DateTime64(3, {zone})"),
    *("DateTime64(9, {zone})", "Nullable(DateTime({zone}))", "UInt32", "Int64"),
)


@st.composite
def _over_hits(draw: st.DrawFn) -> Case:
    def pick(options: Sequence[T]) -> T:
        return options[draw(st.integers(0, len(options) - 1))]

    time_type = pick(_TIME_TYPES).format(zone=f"'{pick(ZONES)}'")
    table = Hits(time_type, pick(SORT_KEYS), pick(("",) * 9 + TTLS), pick((False, True)))
    now = pick(NOWS) + pick((0, 1, 59, 1800, 4321))
    plugin = pick((None, None, None, *PLUGINS, *list(PLUGINS)[:1]))
    queries = [
        {"id": f"q{number}", "sql": query(pick, table, now, plugin), "dialect": "clickhouse"}
        for number in range(pick((2, 5, 8)))
    ]
    extra = {
        "table": asdict(table),
        "now": now,
        "plugin": plugin,
        "form": pick(("snapshot",) * 4 + ("marker", "cluster")),
        "asks_server": pick((False, False, True)),
        "width": pick(("modelled", "widest")),
    }
    return Case({"queries": queries, "deployment": {"engine": "clickhouse"}}, extra=extra)


def _over_events() -> st.SearchStrategy[Case]:
    """The queries that the other relations get, which were not written with views in mind."""
    return sql_cases(dialect=Dialect.CLICKHOUSE).map(
        lambda case: replace(case, extra={"events": True})
    )


CLICKHOUSE_EXPORTS = Generator(
    "clickhouse-exports",
    lambda aim: _over_events() if aim.turn % 4 == 3 else _over_hits(),
    Language.SQL,
    share=0.4,
    paths=("planner/backends/clickhouse", "planner/frontend/clickhouse", "planner/ir/rollups.py"),
)
