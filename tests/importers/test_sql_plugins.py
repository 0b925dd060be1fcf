"""What each SQL plugin sends. The rules are those of each plugin's source, and the rows that the
macros should give are worked out here and then asked of ClickHouse."""

import math
from datetime import datetime, timedelta

import pytest

from planner.checking.engines.comparing import difference
from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.importers import load_workload
from planner.importers.lowering import Lowering
from tests.importers.test_dashboards import dashboard, variable

CLICKHOUSE, POSTGRES = "grafana-clickhouse-datasource", "grafana-postgresql-datasource"
ALTINITY = "vertamedia-clickhouse-datasource"
VARIABLES = [
    variable("one", "a", "custom", query="a,b", multi=False, includeAll=False),
    variable("may_be_all", "a", "custom", query="a,b", includeAll=True),
    variable("lone", ["a"], "custom", query="a,b", multi=True),
    variable("two", ["a", "b"], "custom", query="a,b,c", multi=True),
    variable("all", "$__all", "custom", query="a,b", includeAll=True),
    variable("wild", "$__all", "custom", query="a,b", includeAll=True, allValue="'%'"),
    variable("asked", "$__all", includeAll=True),
    variable("codes", ["1", "2"], "custom", query="1,2", multi=True),
    variable("box", "it's", "textbox"),
    variable("path", r"a\\b", "textbox"),
    variable("blank", "", "textbox"),
]
BOUND = {"one": "a", "may_be_all": "a", "lone": ["a"], "two": ["a", "b"], "codes": ["1", "2"]}
COLUMNS = {"table": "t", "dateTimeColDataType": "ts", "interval": "10m"}


@pytest.fixture
def sent(write, monkeypatch):
    """The text that reaches the front end, or else the reason why none does."""

    def lower(self, draft):
        raise draft.refusal or QueryError(Refusal.UNSUPPORTED, draft.text)

    monkeypatch.setattr(Lowering, "lower", lower)

    def sent(plugin, sql, more=(), **options):
        source = {"type": plugin, "uid": "db"}
        target = {"query" if plugin == ALTINITY else "rawSql": sql, "datasource": source, **options}
        panel = {"id": 1, "interval": "10m", "targets": [target]}
        write("d.json", dashboard(panel, variables=[*VARIABLES, *more]))
        include = {"path": "d.json", "variables": BOUND}
        (skipped,) = load_workload([write("w.json", {"include": include})]).provenance.skipped
        return skipped.reason

    return sent


@pytest.mark.parametrize(
    ("written", "clickhouse", "postgres", "altinity"),
    [
        ("f($one)", "f(a)", "f(a)", "f(a)"),
        ("f($may_be_all)", "f(a)", "f('a')", "f('a')"),
        ("f($lone)", "f('a')", "f('a')", "f(['a'])"),
        ("f($two)", "f('a','b')", "f('a','b')", "f(['a', 'b'])"),
        ("c IN ($one)", "c IN (a)", "c IN (a)", "c IN ('a')"),
        ("c IN ($all)", *["c IN ('a','b')"] * 3),
        ("c IN ($codes)", "c IN ('1','2')", "c IN ('1','2')", "c IN (1,2)"),
        ("c LIKE $wild", *["c LIKE '%'"] * 3),
        ("c LIKE '%$box%'", *["c LIKE '%it''s%'"] * 3),
        ("c LIKE '$path'", *[r"c LIKE 'a\\b'"] * 3),
        ("f(${two:singlequote}, ${box:sqlstring})", *["f('a','b', 'it''s')"] * 3),
        ("f(${two:doublequote}, ${codes:csv})", *['f("a","b", 1,2)'] * 3),
        ("f('${two:regex}', '${all:text}')", *["f('(a|b)', 'All')"] * 3),
    ],
)
def test_each_plugin_quotes_in_its_own_way(sent, written, clickhouse, postgres, altinity):
    for plugin, text in {CLICKHOUSE: clickhouse, POSTGRES: postgres, ALTINITY: altinity}.items():
        assert sent(plugin, f"SELECT {written}") == f"SELECT {text}"


@pytest.mark.parametrize(
    ("plugin", "written", "text"),
    [
        (CLICKHOUSE, "$__conditionalAll(c = 1, $all)", "1=1"),
        (CLICKHOUSE, "$__conditionalAll(c = 1, '${blank}')", "1=1"),
        (CLICKHOUSE, "$__conditionalAll(c = 1, $may_be_all)", "c = 1"),
        (CLICKHOUSE, "$__conditionalAll(c = 1, ${all:singlequote})", "c = 1"),
        (ALTINITY, "1$conditionalTest(AND f(1, 2), $one)", "1 AND f(1, 2) "),
        (ALTINITY, "1$conditionalTest(AND c, $asked)", "1  "),
        (ALTINITY, "1$conditionalTest(AND c, $all)", "1 AND c "),
        (ALTINITY, "$conditionalTest(a, b, $blank)", " b "),
        (ALTINITY, "1$conditionalTest(, c, $one)", "1 , c "),
        (ALTINITY, "$unescape($may_be_all) FROM $one.x WHERE $adhoc", "a FROM a.x WHERE 1"),
    ],
)
def test_a_condition_on_a_variable(sent, plugin, written, text):
    assert sent(plugin, f"SELECT {written}") == f"SELECT {text}"


@pytest.mark.parametrize(
    ("plugin", "sql", "reason"),
    [
        (POSTGRES, "SELECT '$two'", "$two becomes 'a','b', which would end the quotes"),
        (POSTGRES, "SELECT $__timeGroup(ts, 1M)", "1M depends on today's date"),
        (POSTGRES, "SELECT ts AT TIME ZONE '$__timezone'", "$__timezone depends on the viewer"),
        (CLICKHOUSE, "$__lttb(9, ts, v) FROM t", "$__lttb is not a known macro"),
        (CLICKHOUSE, "$__columns(ts, c, v) FROM t GROUP BY c", "writes its own GROUP BY"),
        (CLICKHOUSE, "$__columns(ts, c) FROM t", "needs 3 arguments"),
        (ALTINITY, "$perSecondColumns(c, v) FROM t", "$perSecondColumns is not supported"),
        (ALTINITY, "$rate(sum(v)) FROM t", "needs an alias for sum(v)"),
        (ALTINITY, "$rate(sum(v) s) FROM (SELECT 1 WHERE 1)", "after each WHERE"),
        (ALTINITY, "SELECT $dateCol", "needs the target's `dateColDataType`"),
        (ALTINITY, "SELECT $__timeFilter(ts)", "is not a known macro"),
    ],
)
def test_what_cannot_be_matched_is_named(sent, plugin, sql, reason):
    assert reason in sent(plugin, sql, **COLUMNS)


def test_saved_ad_hoc_filters_and_a_variable_with_a_macros_name(sent):
    filters = variable("f", type="adhoc", filters=[{"key": "c", "operator": "=", "value": "a"}])
    assert "ad hoc filters saved in $f" in sent(CLICKHOUSE, "SELECT 1", [filters])
    assert sent(POSTGRES, "SELECT 1", [filters]) == "SELECT 1"
    table = variable("table", "u", "custom", query="u")
    assert "both a variable and a macro" in sent(ALTINITY, "FROM $table", [table], table="t")
    assert sent(ALTINITY, "FROM $table", [table], table="$table") == "FROM u"


NOW = datetime(2024, 3, 12, 12, 5)
MINUTES_AGO = {70: 1, 62: 2, 34: 600, 24: 1800, 4: 1200, -1: 9}
"""Each row's `v`. The range is the last hour, so it holds the rows of 11:31, 11:41 and 12:01."""
T = [datetime(2024, 3, 12, *clock) for clock in ((11, 30), (11, 40), (12, 0))]
MS = [(time - datetime(1970, 1, 1)) // timedelta(milliseconds=1) for time in T]
BUCKETS = "SELECT $timeSeries AS t, sum(v) FROM $table WHERE $timeFilter GROUP BY t ORDER BY t"
SUMS, NAN = [600, 1800, 1200], math.nan


def keyed(*values):
    return [(time, "a", value) for time, value in zip(T, values, strict=True)]


def timed(*values):
    return list(zip(MS, values, strict=True))


@pytest.mark.parametrize(
    ("plugin", "sql", "options", "rows"),
    [
        (
            CLICKHOUSE,
            "SELECT $__timeGroup(ts, '10m') t, c, v FROM t "
            "WHERE $__timeFrom(ts) AND $__timeTo(ts) ORDER BY t",
            {},
            keyed(*SUMS),
        ),
        (
            CLICKHOUSE,
            "SELECT toUnixTimestamp64Milli($__toTime_ms) - $__from, "
            "parseDateTimeBestEffort('${__to:date}'), '${__to:date:YYYY-MM-DD}'",
            {},
            [(3_600_000, NOW, NOW.date())],
        ),
        (CLICKHOUSE, "$__columns(ts, c AS k, sum(v)) FROM t WHERE 1 OR 1;", {}, keyed(*SUMS)),
        (CLICKHOUSE, "$__rateColumns(ts, c, sum(v)) FROM t", {}, keyed(NAN, 3, 1)),
        (CLICKHOUSE, "$__perSecondColumns(ts, c, v) FROM t", {}, keyed(NAN, 2, NAN)),
        (CLICKHOUSE, "$__increaseColumns(ts, c, v) FROM t", {}, keyed(NAN, 1200, NAN)),
        (ALTINITY, BUCKETS, {}, timed(*SUMS)),
        (ALTINITY, BUCKETS, {"dateTimeType": "DATETIME64", "dateColDataType": "d"}, timed(*SUMS)),
        (
            ALTINITY,
            BUCKETS,
            {"dateTimeType": "TIMESTAMP", "dateTimeColDataType": "s"},
            timed(*SUMS),
        ),
        (
            ALTINITY,
            BUCKETS,
            {"dateTimeType": "TIMESTAMP64_3", "dateTimeColDataType": "s * 1000"},
            timed(*SUMS),
        ),
        # Rounded, the range is from 11:00 to 12:00, and widened from 10:40:01 to 12:19:59.
        (ALTINITY, "SELECT sum(v) FROM t WHERE $timeFilter", {"round": "$step"}, [(2402,)]),
        (
            ALTINITY,
            "SELECT sum(v) FROM t WHERE $timeFilterByColumn(ts)",
            {"round": "10m"},
            [(3612,)],
        ),
        (ALTINITY, "SELECT $to - $from, $interval", {"intervalFactor": 2}, [(3600, 1200)]),
        (
            ALTINITY,
            "$columns(c, sum(v) AS n) FROM $table WHERE v > 0",
            {},
            timed(*([("a", total)] for total in SUMS)),
        ),
        (ALTINITY, "$rate(sum(v) AS n) FROM $table", {}, timed(math.inf, 3, 1)),
        (ALTINITY, "$perSecond(v) FROM $table", {}, timed(NAN, 2, NAN)),
        (
            ALTINITY,
            "$delta(v) FROM $table",
            {"useWindowFuncForMacros": True},
            timed(600, 1200, -600),
        ),
        (ALTINITY, "$increase(v) FROM $table", {}, timed(0, 1200, 0)),
    ],
)
def test_clickhouse_gives_what_a_macro_means(sent, real_engine, plugin, sql, options, rows):
    engine = real_engine(Dialect.CLICKHOUSE)
    engine.create(
        "CREATE TABLE t (ts DateTime, c String, v Int32, d Date ALIAS toDate(ts), "
        "s UInt32 ALIAS toUnixTimestamp(ts)) ENGINE = Memory"
    )
    engine.load("t", [(NOW - timedelta(minutes=ago), "a", v) for ago, v in MINUTES_AGO.items()])
    answer = engine.ask(sent(plugin, sql, **COLUMNS | options), NOW)
    assert difference(rows, answer.rows, ordered=True) is None
