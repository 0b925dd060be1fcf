"""What SQL lowers to, what shares, what may be estimated, and what is refused."""

import pytest

from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower
from planner.ir.facts import Column, Table
from planner.ir.selection import Parameter
from planner.ir.tables import bucket_width

TABLES = {
    "t": Table(
        {
            "ts": Column("TIMESTAMP"),
            "city": Column("TEXT"),
            "u": Column("TEXT", nullable=False),
            "v": Column("DOUBLE", nullable=False),
            "n": Column("INT"),
        },
        "ts",
    )
}
W = "ts > now() - INTERVAL '5 minutes'"
COUNTS = f"(SELECT count(*) AS c FROM t WHERE {W} GROUP BY u)"


def lowered(text, dialect="duckdb", **more):
    return lower(text, dialect=Dialect(dialect), tables=TABLES, **more)


def beneath(text, dialect="duckdb", **more):
    return [each.text for each in lowered(text, dialect, **more).inputs]


@pytest.mark.parametrize(
    ("where", "window"),
    [
        (W, "[5m]"),
        ("ts >= now() - INTERVAL 5 MINUTE", "[5m1ms]"),
        ("ts >= now() - INTERVAL 5 MINUTE AND ts < now()", "[5m] offset 1ms"),
        (f"{W} AND ts > now() - 2 * INTERVAL 1 MINUTE", "[2m]"),
        (
            "ts > now() - INTERVAL '1 hour 30 minutes' AND ts <= now() - INTERVAL 1 HOUR",
            "[30m] offset 1h",
        ),
        ("ts BETWEEN '1970-01-01 00:00:00' AND '1970-01-01 00:00:10'", "[10s1ms] @ 10.000"),
        ("TRUE", "[all]"),
    ],
)
def test_a_window_keeps_its_ends(where, window):
    assert beneath(f"SELECT sum(v) FROM t WHERE {where}") == [f"sum(t<v>{window})"]


@pytest.mark.parametrize(
    "start",
    [
        "toDateTime(toUnixTimestamp(now() - 60) * 1000 / 1000)",
        "fromUnixTimestamp64Milli(toUnixTimestamp(subtractMinutes(now(), 1)) * 1000)",
        "now() - toIntervalSecond(60)",
    ],
)
def test_clickhouse_has_many_ways_to_say_a_minute_ago(start):
    assert beneath(f"SELECT sum(v) FROM t WHERE ts > {start}", "clickhouse") == ["sum(t<v>[1m])"]


def test_an_offset_moves_the_window():
    assert beneath(f"SELECT sum(v) FROM t WHERE {W}", offset=60_000) == ["sum(t<v>[5m] offset 1m)"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("n > 1 AND city = 'a'", "('a' = CITY) AND 1 < T.n"),
        ("city IN ('a', 'b')", "city = 'b' OR city = 'a'"),
        ("n BETWEEN 1 AND 3", "n <= 3 AND n >= 1"),
        ("n > 1 OR v < 2", "2 > v OR (n > 1)"),
        ("u IS NOT NULL", "TRUE"),
        ("1=1 AND n > 1", "n > 1"),
    ],
)
def test_equal_filters_are_one(one, other):
    query = "SELECT sum(v) FROM t WHERE {}".format
    assert lowered(query(one)) == lowered(query(other))


@pytest.mark.parametrize(
    ("text", "statistic"),
    [
        (f"SELECT sqrt(sum(c * c)) FROM {COUNTS}", "l2"),
        (f"SELECT pow(sum(pow(c, 2)), 0.5) FROM {COUNTS}", "l2"),
        (f"SELECT count(*) FROM {COUNTS}", "distinct"),
        (f"SELECT approx_count_distinct(u) FROM t WHERE {W}", "distinct"),
        (f"SELECT entropy(u) FROM t WHERE {W}", "entropy"),
        (f"SELECT log2(sum(c)) - sum(c * log2(c)) / sum(c) FROM {COUNTS}", "entropy"),
        (
            f"SELECT sum(p * log2(1 / p)) FROM (SELECT c / sum(c) OVER () p FROM {COUNTS})",
            "entropy",
        ),
        (
            f"""WITH f AS {COUNTS}, total AS (SELECT sum(c) AS n FROM f)
            SELECT -sum(c / n * ln(c / n)) / ln(2) FROM f CROSS JOIN total""",
            "entropy",
        ),
        (
            f"""SELECT -sum(p * log2(p)) FROM (SELECT count(*) * 1.0 /
            (SELECT count(*) FROM t WHERE {W}) AS p FROM t WHERE {W} GROUP BY u)""",
            "entropy",
        ),
    ],
)
def test_idioms_over_counts_are_known(text, statistic):
    assert beneath(text) == [f"{statistic}(t<id of u>[5m])"]


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        (f"SELECT sqrt(sum(c * c * c)) FROM {COUNTS}", "duckdb"),
        (f"SELECT sqrt(sum(c * c)) FROM {COUNTS} WHERE c > 1", "duckdb"),
        (f"SELECT sum(p * log2(p)) FROM (SELECT c / sum(c) OVER () p FROM {COUNTS})", "duckdb"),
        (f"SELECT sqrt(sum(c / 2 * c * 2)) FROM {COUNTS} AS s", "postgres"),
    ],
)
def test_what_only_looks_like_an_idiom_keeps_its_counts(text, dialect):
    assert beneath(text, dialect) == ["count by (u) (t<1>[5m])"]


P = f"SELECT city, median(v) AS p FROM t WHERE {W} GROUP BY city"


@pytest.mark.parametrize(
    ("text", "shown_only"),
    [
        (P, True),
        (f"{P} ORDER BY p", True),
        (f"{P} HAVING count(*) > 5", True),
        (f"{P} ORDER BY city LIMIT 3", True),
        (f"SELECT * FROM ({P}) WHERE city > 'a'", True),
        (f"SELECT a.p FROM ({P}) a JOIN t ON a.city = t.city", True),
        (f"{P} UNION ALL SELECT 'x', 1", True),
        (f"{P} HAVING p > 5", False),
        (f"{P} ORDER BY p, city LIMIT 3", False),
        (f"{P} UNION SELECT 'x', 1", False),
        (f"SELECT p - 1 FROM ({P})", False),
        (f"SELECT max(p) FROM ({P})", False),
        (f"SELECT DISTINCT p FROM ({P})", False),
        (f"SELECT * FROM ({P}) ORDER BY 2 LIMIT 1", False),
        (f"SELECT * FROM ({P}) ORDER BY ALL LIMIT 1", False),
        (f"SELECT p AS q FROM ({P}) WHERE q > 1", False),
        (f"SELECT q FROM ({P}) AS s(c, q) WHERE q > 1", False),
        (f"SELECT * FROM (SELECT * FROM ({P})) WHERE p > 1", False),
        (f"SELECT city FROM ({P}) a WHERE EXISTS (SELECT 1 FROM t WHERE v > a.p)", False),
        (f"SELECT * FROM ({P}) a NATURAL JOIN (SELECT 1 AS p)", False),
        (f"SELECT * FROM t WHERE v > (SELECT median(v) FROM t WHERE {W})", False),
    ],
)
def test_only_a_value_that_decides_nothing_may_be_an_estimate(text, shown_only):
    expr = lowered(text)
    pairs = zip(expr.inputs, expr.operator.verbatim, strict=True)
    assert [shown for each, shown in pairs if each.text.startswith("quantile")] == [shown_only]


def test_a_dashboard_variable_stays_a_parameter():
    text = f"SELECT sum(v) FROM t WHERE {W} AND city IN ('${{c}}')"
    one, other = (lowered(text, parameters={"c": Parameter(board, "c")}) for board in "ab")
    assert one.inputs[0].text == 'sum(t{city="${c}"}<v>[5m])'
    assert one.inputs != other.inputs
    everything = {"c": Parameter("a", "c", selects_all=True)}
    assert beneath(text, parameters=everything) == ["sum(t<v>[5m])"]


def test_a_table_that_is_not_declared_takes_its_time_column_from_the_query():
    (expr,) = lowered("SELECT count() FROM logs WHERE At > now() - 60", "clickhouse").inputs
    assert expr.text == "count(logs<1>[1m and later])"


def test_two_columns_that_could_be_the_time_column_leave_the_filter_to_duckdb():
    assert beneath("SELECT * FROM logs WHERE a > now() - 60 AND b < now()", "clickhouse") == [
        "logs<*>[all]"
    ]


def test_a_view_is_written_out():
    views = {"recent": f"SELECT v AS x FROM t WHERE {W}", "loop": "SELECT * FROM loop"}
    assert beneath("SELECT sum(x) FROM recent", views=views) == ["sum(t<v>[5m])"]
    with pytest.raises(QueryError, match="reads itself"):
        lowered("SELECT * FROM loop", views=views)


ALIASES = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(40))
DOUBLING = ", ".join(f"c{n + 1} AS (FROM c{n}, c{n} AS b)" for n in range(40))


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("SELECT FROM WHERE", Refusal.SYNTAX, "not duckdb SQL"),
        ("SELECT 'a", Refusal.SYNTAX, "never closed"),
        ("SELECT quantile(0.95)(v) FROM t", Refusal.UNSUPPORTED, "syntax is not listed"),
        ("SELECT count(DISTINCT) FROM t", Refusal.UNSUPPORTED, "needs something to count"),
        ("SELECT 1; SELECT 2", Refusal.SYNTAX, "2 statements"),
        ("DROP TABLE t", Refusal.UNSUPPORTED, "only a SELECT"),
        ("COPY t TO 'out.csv'", Refusal.UNSUPPORTED, "only a SELECT"),
        ("SELECT * INTO s FROM t", Refusal.UNSUPPORTED, "only a SELECT"),
        ("SELECT * FROM read_csv('in.csv')", Refusal.UNSUPPORTED, "table function"),
        ("SELECT * FROM (PIVOT t ON n USING sum(v))", Refusal.UNSUPPORTED, "`PIVOT`"),
        ("SELECT city COLLATE nocase FROM t", Refusal.UNSUPPORTED, "COLLATE"),
        ("SELECT no_such(v) FROM t", Refusal.UNSUPPORTED, "`no_such`"),
        ("SELECT * FROM t USING SAMPLE 5", Refusal.UNSUPPORTED, "SAMPLE"),
        ("SELECT sum(v) FROM t WHERE n = ?", Refusal.VARIABLE, "no value"),
        ("SELECT count(citty) FROM t", Refusal.UNKNOWN_NAME, "did you mean city"),
        (f"SELECT {'(' * 2000}1{')' * 2000}", Refusal.LIMIT, "nested too deeply"),
        (f"WITH c0 AS (FROM t), {DOUBLING} FROM c40", Refusal.LIMIT, "written out, the query"),
        (f"SELECT v AS a0, {ALIASES} FROM t GROUP BY ALL", Refusal.LIMIT, "20,000 terms"),
        (f"SELECT '{'x' * 100_000}'", Refusal.LIMIT, "100,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_its_cause(text, code, cause):
    with pytest.raises(QueryError, match=cause) as refusal:
        lowered(text)
    assert refusal.value.code is code


@pytest.mark.parametrize(
    ("text", "planned", "shown_only"),
    [
        ("quantile(0.9)(v) FROM t WHERE {}", "quantile(0.9, t<v>[5m])", True),
        ("quantile(0.9)(v) / 1000 FROM t WHERE {} GROUP BY u", "quantile by (u) (0.9", True),
        ("quantile(0.9)(v) / 1000 FROM t WHERE {}", "quantile(0.9, t<v>[5m])", True),
        ("quantileTDigest(0.9)(v) FROM t WHERE {}", "quantile_disc(0.9, t<v>[5m])", True),
        ("uniq(u) FROM t WHERE {}", "distinct(t<id of u>[5m])", True),
        ("sumIf(v, u = 'a') FROM t WHERE {}", 'sum(t{u="a"}<v>[5m])', True),
        ("u, count() c FROM t WHERE {} GROUP BY u ORDER BY c DESC LIMIT 3", "topk(3", True),
        ("u, sum(v) s FROM t WHERE {} GROUP BY u ORDER BY s DESC LIMIT 3", "topk(3", True),
        ("sqrt(sum(c * c)) FROM (SELECT count() c FROM t WHERE {} GROUP BY u)", "l2(", True),
        ("round(median(v)) FROM t WHERE {}", "quantile(0.5, t<v>[5m])", False),
        ("avg(v / n) FROM t WHERE {}", "t<*>[5m]", False),
    ],
)
def test_the_planner_sees_through_what_clickhouse_is_translated_to(text, planned, shown_only):
    expr = lowered("SELECT " + text.format("ts > now64(3) - INTERVAL 300 second"), "clickhouse")
    (only,) = expr.inputs
    assert planned in only.text
    assert expr.operator.verbatim == (shown_only,)


@pytest.mark.parametrize(
    "bucket", ["toStartOfHour(ts)", "toStartOfInterval(ts, INTERVAL 1 HOUR, 'Asia/Kolkata')"]
)
def test_a_bucket_is_known_by_its_width_in_any_zone(bucket):
    (count,) = lowered(f"SELECT {bucket} AS b, count() FROM t GROUP BY b", "clickhouse").inputs
    assert list(map(bucket_width, count.operator.grouping.labels)) == [3_600_000]
