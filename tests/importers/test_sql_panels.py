"""The expected expansions follow each plugin's `macros.go`, with now() for the range's end."""

import pytest

from planner import operators as op
from planner.importers import load_workload
from planner.ir.expr import walk
from planner.ir.schedule import Schedule
from planner.ir.selection import Parameter
from planner.ir.time import HOUR, SECOND
from planner.optimizer.pipeline import Planner
from tests.importers.test_dashboards import dashboard, variable

CLICKHOUSE, POSTGRES = "grafana-clickhouse-datasource", "grafana-postgresql-datasource"
HOUR_AGO = {
    CLICKHOUSE: "(now() - INTERVAL 3600 second)",
    POSTGRES: "(now() - INTERVAL '3600 seconds')",
}
VARIABLES = [
    variable("one", "O'Hare"),
    variable("many", ["a", "b'c"], multi=True),
    variable("all", "$__all", includeAll=True),
    variable("n", "7"),
    variable("column", "city", "custom"),
    variable("fixed", type="constant", query="eu"),
    variable("blank", "", "textbox"),
    variable("unsaved"),
    variable("width", "5m", "interval"),
]


@pytest.fixture
def read(write):
    def read(sql, plugin=POSTGRES, include=None, **options):
        target = {"refId": "A", "rawSql": sql, "datasource": {"type": plugin, "uid": "db"}}
        write("d.json", dashboard({"id": 1, "targets": [target], **options}, variables=VARIABLES))
        return load_workload([write("w.json", {"include": {"path": "d.json", **(include or {})}})])

    return read


@pytest.fixture
def only(read):
    def only(*arguments, **options):
        workload = read(*arguments, **options)
        assert workload.provenance.skipped == ()
        return workload.queries[0]

    return only


@pytest.mark.parametrize(
    ("plugin", "macro", "expansion"),
    [
        (CLICKHOUSE, "$__timeFilter(ts)", "ts >= {} AND ts <= now()"),
        (
            CLICKHOUSE,
            "$__timeFilter_ms( least(a, b) )",
            "least(a, b) >= (now64(3) - INTERVAL 3600 second) AND least(a, b) <= now64(3)",
        ),
        (CLICKHOUSE, "ts BETWEEN $__fromTime AND $__toTime()", "ts BETWEEN {} AND now()"),
        (CLICKHOUSE, "$__dateFilter(d)", "d >= toDate({}) AND d <= toDate(now())"),
        # An hour over 1,000 points is 3.6s, which Grafana rounds to 5s.
        (CLICKHOUSE, "$__timeInterval(ts)", "toStartOfInterval(toDateTime(ts), INTERVAL 5 second)"),
        (CLICKHOUSE, "v / $__interval_s + ${__interval_ms}", "v / 5 + 5000"),
        (CLICKHOUSE, "${__from:date:seconds}", "toUnixTimestamp({})"),
        (CLICKHOUSE, "$__conditionalAll(c IN ($all), $all)", "1=1"),
        (CLICKHOUSE, "$__conditionalAll(like(c, '%$blank,'), ${blank})", "1=1"),
        (CLICKHOUSE, "$__conditionalAll(c IN ($many), $many)", "c IN ('${{many}}')"),
        (
            CLICKHOUSE,
            "[[1]], '$__timeFilter(' /* $__nothing( */",
            "[[1]], '$__timeFilter(' /* $__nothing( */",
        ),
        (POSTGRES, "$__timeFilter(ts)", "ts BETWEEN untyped({}) AND untyped(now())"),
        (POSTGRES, "$__timeFrom(), $__timeTo()", "untyped({}), untyped(now())"),
        ("postgres", "$__time(ts)", 'ts AS "time"'),
        (POSTGRES, "$__timeGroup(ts, '5m', 0)", "floor(extract(epoch from ts)/300)*300"),
        (
            POSTGRES,
            "$__timeGroup(ts, $width), 1",
            'floor(extract(epoch from ts)/300)*300 AS "time", 1',
        ),
        (
            POSTGRES,
            "$__timeGroupAlias(ts,$__interval)",
            'floor(extract(epoch from ts)/60)*60 AS "time"',
        ),
        (POSTGRES, "$__unixEpochGroup(n, 1h)", "floor((n)/3600)*3600"),
        (POSTGRES, "$__unixEpochFrom()", "CAST(floor(extract(epoch from {})) AS bigint)"),
    ],
)
def test_a_macro(only, plugin, macro, expansion):
    expected = expansion.format(*[HOUR_AGO.get(plugin)] * 2)
    assert only(f"SELECT {macro} FROM t", plugin).text == f"SELECT {expected} FROM t"


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("c = '$one'", "c = '${one}'"),
        ("c <> ${one:sqlstring} AND v > $n", "c <> '${one}' AND v > 7"),
        ("c NOT IN ($many) AND v = [[n]]", "c NOT IN ('${many}') AND v = '${n}'"),
        ("c = $unsaved", "c = '${unsaved}'"),
        ("v = $n + 1", "v = 7 + 1"),
        ("c = $column", "c = city"),
        ("c = '$fixed'", "c = 'eu'"),
        ("'7' = '$n'", "'7' = '7'"),
        ("c LIKE '%$one%'", "c LIKE '%O''Hare%'"),
        ("c IN ('z', $many)", "c IN ('z', 'a','b''c')"),
        ("c ~ '${many:pipe}'", "c ~ 'a|b''c'"),
        ("c = '$USD' LIMIT $unsaved", "c = '$USD' LIMIT 1"),
    ],
)
def test_a_variable(only, written, filled):
    assert only(f"SELECT c FROM t WHERE {written}").text == f"SELECT c FROM t WHERE {filled}"


def test_a_bound_value_stays_text(only):
    query = only("SELECT '$one'", CLICKHOUSE, {"variables": {"one": "\\\\' OR 1"}})
    assert query.text == r"SELECT '\\\\'' OR 1'"


@pytest.mark.parametrize("plugin", [CLICKHOUSE, POSTGRES])
def test_a_panel_is_a_repeating_query_on_a_moving_window(only, plugin):
    sql = "SELECT count(*) FROM t WHERE $__timeFilter(ts) AND c IN ($many)"
    query = only(sql, plugin, timeFrom="2h", timeShift="1h")
    assert (query.id, query.schedule) == ("d/1/A", Schedule(30 * SECOND, group="d", activity=0.33))
    scan, window = (e.operator for e in walk(query.expr) if type(e.operator) in (op.Scan, op.Range))
    # Both ends are in the window.
    assert (window.window.length, window.window.offset) == (2 * HOUR + 1, HOUR)
    assert scan.selection.datasource == "db"
    assert [each.parameters for each in scan.selection.matchers] == [(Parameter("d", "many"),)]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT $__timeGruop(ts, 1m)", "did you mean `timeGroup`?"),
        ("SELECT $__timeGroup(ts)", "needs 2 arguments"),
        ("SELECT $__timeGroup(ts, soon)", "'soon' is not a duration"),
        ("SELECT $__timeFilter(ts", "is never closed"),
        ("SELECT 1 FROM $missing", "$missing has no value"),
        ("SELECT " + "$__timeFilter(" * 40 + "ts" + ")" * 40, None),
    ],
    ids=range(6),
)
def test_a_bad_panel_is_skipped_with_its_reason(read, sql, reason):
    (skipped,) = read(sql, POSTGRES if reason else CLICKHOUSE).provenance.skipped
    assert (reason or "limit") in skipped.reason


def test_the_dialect_is_never_guessed(read):
    assert read("SELECT 1", "mysql").provenance.not_queries == {"other_language": 1}
    assert read("SELECT 1", "").provenance.not_queries == {"other_language": 1}
    assert len(read("SELECT 1", "", {"defaults": {"dialect": "duckdb"}}).queries) == 1


def test_the_real_clickhouse_dashboards_plan(real_files):
    workload = load_workload([real_files / "sql/grafana-clickhouse"])
    assert len(workload.queries) + len(workload.provenance.skipped) == 29
    assert len(Planner().plan(workload).plan.roots) >= 28
