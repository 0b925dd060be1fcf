"""Grafana's SQL panels, each with the text that its plugin would send at one moment.

Those texts are written from the plugins' manuals, with constants for the ends of the time range.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from fuzz.case import Document
from fuzz.queries.choices import Choices
from planner.frontend.sql.dialects import Dialect
from planner.ir.time import EPOCH, SECOND

SPAN = 3600
"""The seconds that a dashboard shows. A panel's interval is a minute."""
VARIABLES = (
    {"name": "one", "type": "query", "current": {"value": "Oslo"}},
    {"name": "many", "type": "query", "multi": True, "current": {"value": ["Oslo", "Lima"]}},
    {"name": "all", "type": "query", "includeAll": True, "current": {"value": "$__all"}},
    {"name": "codes", "type": "custom", "multi": True, "current": {"value": ["200", "500"]}},
    {"name": "column", "type": "custom", "current": {"value": "delta"}},
    {"name": "least", "type": "constant", "query": "3"},
    {"name": "quoted", "type": "textbox", "current": {"value": "Åsa's"}},
    {"name": "blank", "type": "textbox", "current": {"value": ""}},
)
BOUND = {"one": "Oslo", "many": ["Oslo", "Lima"], "codes": ["200", "500"], "quoted": "Åsa's"}
"""The others are fixed, or stand where a variable is no parameter."""

Pairs = Mapping[str, str]
"""What the plugin sends, by what the panel has. `{f}` and `{t}` are the ends of the range in
seconds, and `{from}` and `{to}` in ISO 8601."""


@dataclass(frozen=True, slots=True)
class _Plugin:
    type: str
    windows: Pairs
    buckets: Pairs
    tests: Pairs
    statements: Pairs = field(default_factory=dict)
    """Whole queries. `{a}` is an aggregate."""
    options: Document = field(default_factory=dict)


def _between(column: str, function: str = "toDateTime({})", unit: str = "") -> str:
    first, last = (function.format(edge + unit) for edge in ("{f}", "{t}"))
    return f"{column} >= {first} AND {column} <= {last}"


_IN_DAYS = _between("d", "toDate(toDateTime({}))")
_IN_MILLISECONDS = _between("ts3", "fromUnixTimestamp64Milli({})", "000")
_TESTS = {
    "1 = 1": "1 = 1",
    "$column > $least": "delta > 3",
    "${column:raw} < ${least}": "delta < 3",
    "status IN (${codes:csv})": "status IN (200, 500)",
    "city IN ($many)": "city IN ('Oslo', 'Lima')",
    "city NOT IN (${many:singlequote})": "city NOT IN ('Oslo', 'Lima')",
    "city IN (${many:sqlstring})": "city IN ('Oslo', 'Lima')",
    "concat(note, '') = ${quoted:sqlstring}": "concat(note, '') = 'Åsa''s'",
    "city <> '${one:raw}' -- $__timeFilter(ts)\n": "city <> 'Oslo'",
    "epoch > $__from / 1000 + 0.5": "epoch > {f}",
    "epoch <= ${__to:date:seconds} - $__range_s / 2": "epoch <= {t} - 1800",
    "ts >= '${__from:date:YYYY-MM-DD}'": "ts >= '{day}'",
    "bytes < $__interval_ms / 10": "bytes < 6000",
}
_MINUTE = "toStartOfInterval(toDateTime(ts), INTERVAL 60 second)"
_PER_CITY = (
    f"(SELECT {_MINUTE} AS t, toString(city) AS c, @ AS v, t - lag(t) OVER w AS s, "
    f"v - lag(v) OVER w AS rise, row_number() OVER w AS n FROM events WHERE {_between('ts')} "
    "GROUP BY t, c WINDOW w AS (PARTITION BY c ORDER BY t))"
)
_CLICKHOUSE = _Plugin(
    "grafana-clickhouse-datasource",
    {
        "$__timeFilter(ts)": _between("ts"),
        "$__timeFilter_ms(ts3)": _IN_MILLISECONDS,
        "ts >= $__fromTime AND ts <= $__toTime": _between("ts"),
        "ts3 >= $__fromTime_ms AND ts3 <= $__toTime_ms": _IN_MILLISECONDS,
        "$__timeFrom(ts) AND $__timeTo(ts)": _between("ts"),
        "$__dateFilter(d)": _IN_DAYS,
        "$__dateTimeFilter(d, ts)": f"{_IN_DAYS} AND {_between('ts')}",
        "$__dt(d, tz)": f"{_IN_DAYS} AND {_between('tz')}",
    },
    {
        "$__timeInterval(ts)": _MINUTE,
        "$__timeInterval_ms(ts3)": "toStartOfInterval(ts3, INTERVAL 60000 millisecond)",
        "$__timeGroup(ts, '5m')": "toStartOfFiveMinutes(ts)",
        "intDiv(epoch, $__interval_s)": "intDiv(epoch, 60)",
    },
    {
        **_TESTS,
        "$__conditionalAll(city IN ($all), $all)": "1 = 1",
        "$__conditionalAll(city = '$one', $one)": "city = 'Oslo'",
        "$__conditionalAll(note = '$blank', $blank)": "1 = 1",
    },
    {
        "$__columns(ts, city AS c, {a} AS v) FROM events WHERE ok OR level > 1": (
            f"SELECT {_MINUTE} AS t, city, {{a}} FROM events WHERE {_between('ts')} "
            "AND (ok OR level > 1) GROUP BY t, city"
        ),
        "$__rateColumns(ts, city, sum(delta)) FROM events": (
            f"SELECT t, c, if(n = 1, nan, v / s) FROM {_PER_CITY.replace('@', 'sum(delta)')}"
        ),
        "$__perSecondColumns(ts, city, delta) FROM events": (
            "SELECT t, c, if(n = 1 OR rise < 0, nan, rise / s) "
            f"FROM {_PER_CITY.replace('@', 'max(delta)')}"
        ),
        "$__increaseColumns(ts, city, delta) FROM events": (
            "SELECT t, c, if(n = 1 OR rise < 0, nan, toFloat64(rise)) "
            f"FROM {_PER_CITY.replace('@', 'max(delta)')}"
        ),
    },
)
_SERIES = "(intDiv(toUInt32(ts), 60) * 60) * 1000"
_PER_BUCKET = (
    f"(SELECT {_SERIES} AS t, @ AS v, (t - lag(t) OVER w) / 1000 AS s, v - lag(v) OVER w AS step, "
    f"row_number() OVER w AS n FROM events WHERE {_between('ts')} GROUP BY t "
    "WINDOW w AS (ORDER BY t))"
)
_ALTINITY_TESTS = {
    "$adhoc": "1",
    "city IN ($many)": "city IN ('Oslo', 'Lima')",
    "has($many, city)": "has(['Oslo', 'Lima'], city)",
    "status IN ($codes)": "status IN (200, 500)",
    "$unescape($column) > 0": "delta > 0",
    "ok $conditionalTest(AND city IN ($many), $many)": "ok AND city IN ('Oslo', 'Lima')",
    "ok $conditionalTest(AND city IN ($all), $all)": "ok",
    "ok $conditionalTest(AND level = 1, AND level <> 1, $blank)": "ok AND level <> 1",
}


def _altinity(
    options: Document, windows: Pairs, buckets: Pairs, statements: Pairs | None = None
) -> _Plugin:
    named = {"database": "default", "table": "events", "dateTimeColDataType": "ts", **options}
    kind = "vertamedia-clickhouse-datasource"
    return _Plugin(kind, windows, buckets, _ALTINITY_TESTS, statements or {}, named)


_ALTINITY = (
    _altinity(
        {},
        {
            "$timeFilter": _between("ts"),
            "$timeFilterByColumn(tz)": _between("tz"),
            "epoch BETWEEN $from AND $to": "epoch BETWEEN {f} AND {t}",
        },
        {"$timeSeries": _SERIES, "intDiv(toUInt32($dateTimeCol), $interval)": "intDiv(epoch, 60)"},
        {
            "$columns(ok, count() c) FROM $table WHERE ok": (
                f"SELECT {_SERIES} AS t, [(TRUE, count())] FROM events WHERE {_between('ts')} "
                "AND ok GROUP BY t"
            ),
            "$rate(sum(delta) AS v) FROM $table": (
                f"SELECT t, v / if(n = 1, 0, s) FROM {_PER_BUCKET.replace('@', 'sum(delta)')}"
            ),
            "$delta(delta) FROM $table": (
                f"SELECT t, if(n = 1, 0, step) FROM {_PER_BUCKET.replace('@', 'max(delta)')}"
            ),
            "$increase(delta) FROM $table": (
                "SELECT t, if(n = 1 OR step < 0, 0, step) "
                f"FROM {_PER_BUCKET.replace('@', 'max(delta)')}"
            ),
            "$perSecond(delta) FROM $table": (
                "SELECT t, if(n = 1 OR step < 0, nan, step / s) "
                f"FROM {_PER_BUCKET.replace('@', 'max(delta)')}"
            ),
        },
    ),
    _altinity(
        {"dateColDataType": "d", "round": "1m", "intervalFactor": 1, "interval": "2m"},
        {"$timeFilter": f"{_IN_DAYS} AND {_between('ts', 'toStartOfMinute(toDateTime({}))')}"},
        {"$timeSeries": _SERIES.replace("60", "120"), "$dateCol": "d"},
    ),
    _altinity(
        {"dateTimeColDataType": "ts3", "dateTimeType": "DATETIME64"},
        dict.fromkeys(("$timeFilterMs", "$timeFilter64ByColumn(ts3)"), _IN_MILLISECONDS),
        {"$timeSeriesMs": "intDiv(toUnixTimestamp64Milli(ts3), 60000) * 60000"},
    ),
    _altinity(
        {"dateTimeColDataType": "epoch", "dateTimeType": "TIMESTAMP"},
        {"$timeFilter": _between("epoch", "{}")},
        {"$timeSeries": "intDiv(epoch, 60) * 60000"},
    ),
)
_POSTGRES = _Plugin(
    "grafana-postgresql-datasource",
    {
        "$__timeFilter(ts)": "ts BETWEEN '{from}' AND '{to}'",
        "$__timeFilter(d)": "d BETWEEN '{from}' AND '{to}'",
        "tz > $__timeFrom() AND tz < $__timeTo()": "tz > '{from}' AND tz < '{to}'",
        "$__unixEpochFilter(epoch)": _between("epoch", "{}"),
        "epoch > $__unixEpochFrom() AND epoch < $__unixEpochTo()": "epoch > {f} AND epoch < {t}",
        "$__unixEpochNanoFilter(epoch * 1000000000)": _between("epoch", "{}"),
    },
    {
        "$__time(ts)": "ts",
        "$__timeEpoch(ts)": "extract(epoch from ts)",
        "$__timeGroup(ts, '5m')": "floor(extract(epoch from ts) / 300) * 300",
        "$__timeGroupAlias(tz, $__interval, 0)": "floor(extract(epoch from tz) / 60) * 60",
        "$__unixEpochGroup(epoch, '90s')": "floor(epoch / 90) * 90",
        "$__unixEpochGroupAlias(epoch, $__interval)": "floor(epoch / 60) * 60",
    },
    {
        **_TESTS,
        "city = '$one'": "city = 'Oslo'",
        "upper(note) = upper('$quoted')": "upper(note) = 'ÅSA''S'",
    },
)
_PLUGINS: Mapping[Dialect, tuple[_Plugin, ...]] = {
    Dialect.CLICKHOUSE: (_CLICKHOUSE, _CLICKHOUSE, _ALTINITY[0], *_ALTINITY),
    Dialect.POSTGRES: (_POSTGRES,),
}


def panel(dialect: Dialect, aggregate: str, now: int, choose: Choices) -> dict[str, Any] | None:
    """Its `target`, and what is `sent` for it at `now`. Grafana has no plugin for DuckDB."""
    if dialect not in _PLUGINS:
        return None
    plugin = choose(_PLUGINS[dialect])
    if plugin.statements and choose.one_in(2):
        written, sent = choose(list(plugin.statements.items()))
    else:
        parts = [choose(list(p.items())) for p in (plugin.buckets, plugin.windows, plugin.tests)]
        shape = "SELECT {}, {{a}} FROM events WHERE {} AND {} GROUP BY 1"
        written, sent = (shape.format(*side) for side in zip(*parts, strict=True))
    first, last = (EPOCH + timedelta(seconds=now // SECOND - back) for back in (SPAN, 0))
    values = {
        "f": now // SECOND - SPAN,
        "t": now // SECOND,
        "a": aggregate,
        "day": first.date(),
        "from": f"{first.isoformat()}Z",
        "to": f"{last.isoformat()}Z",
    }
    key = "query" if plugin.options else "rawSql"
    target = {"refId": "A", "datasource": {"type": plugin.type, "uid": "db"}, **plugin.options}
    return {
        "target": {**target, key: written.replace("{a}", aggregate)},
        "sent": sent.format(**values),
    }
