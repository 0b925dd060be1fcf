"""The shapes of the queries that are drawn, in SQL that every dialect reads."""

LITERALS = (
    "0",
    "1",
    "2",
    "7",
    "-3",
    "100",
    "1000",
    "70000",
    "0.5",
    "-2.5",
    "10.25",
    "NULL",
    "TRUE",
    "'Oslo'",
    "'a'",
    "''",
    "'warn'",
    "'12'",
    "'2024-03-10'",
    "'2024-03-10 07:00:00'",
    "now()",
)
RECENT = tuple(
    window.format(f"now() - INTERVAL '{length}'")
    for length in ("5 minutes", "1 hour", "90 minutes", "1 day", "3 days")
    for window in ("ts > {}", "ts >= {}", "ts BETWEEN {} AND now()", "ts >= {} AND ts < now()")
)
TESTS = (
    *["{0} = {1}"] * 3,
    *["{0} <> {1}", "{0} IN ({1}, {2})"] * 2,
    "{0} NOT IN ({1}, {2})",
    "{0} IS NULL",
    "{0} IS NOT NULL",
    "{0} > {1}",
    "{1} = {0}",
    "{0} = {1} OR {0} = {2}",
    "{0} = {1} OR {0} IS NULL",
    "NOT ({0} = {1} OR delta > 1)",
    "{0} BETWEEN {1} AND {2}",
    "{0} NOT IN ({1}, NULL)",
    "1 = 1",
)
"""Of a column, and two of its values."""
DIRECTIONS = ("", " DESC", " NULLS FIRST", " DESC NULLS LAST")
FRAMES = (
    *[""] * 4,
    " ROWS BETWEEN 2 PRECEDING AND CURRENT ROW",
    " ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
    " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
)

OF_ROWS = (*["SELECT id, @ FROM events"] * 3, "SELECT id, @ FROM events WHERE {condition}")
OF_GROUPS = (
    "SELECT city, @ FROM events GROUP BY city",
    "SELECT count(*), @ FROM events WHERE id > 9999",
    "SELECT count(*), @ FROM events WHERE {recent} AND {condition}",
    "SELECT {key} AS k, @ FROM events GROUP BY k",
    "SELECT {key} AS k, @ FROM events WHERE {recent} GROUP BY 1",
    "SELECT {key} AS k, @ FROM events WHERE {condition} GROUP BY k ORDER BY k{direction}",
)
"""What many expressions are packed into, at the `@`. The first column tells the rows apart."""

_JOINED = (
    "SELECT e.id, e.x, u.n, u.y FROM (SELECT id, user_id, {key} AS x FROM events "
    "WHERE {condition}) AS e @ (SELECT id AS n, {key} AS y FROM events "
    "WHERE id < 6) AS u ON e.user_id = u.n"
)
_SIDES = (
    "SELECT {key1} AS k FROM events WHERE {condition} @ SELECT {key1} FROM events WHERE {condition}"
)

_COUNTS = "WITH counts AS (SELECT ip, count(*) AS c FROM events WHERE {recent} GROUP BY ip)"
_TOTAL = "(SELECT CAST(sum(c) AS DOUBLE PRECISION) FROM counts)"

SHAPES: dict[str, tuple[str, ...]] = {
    "SELECT id, {key} AS k FROM events ORDER BY k{direction}, id LIMIT 20": (),
    "SELECT id FROM events ORDER BY {key}{direction}, id LIMIT 20": (),
    "SELECT DISTINCT {key} FROM events WHERE {recent}": (),
    "SELECT {aggregate}, {of_aggregate} FROM events WHERE {recent} AND {condition}": (),
    "SELECT city, {of_aggregate}, {of_aggregate} FROM events GROUP BY city": (),
    "SELECT {key} AS k FROM events WHERE {recent} GROUP BY k HAVING {steady} > 1": (),
    "SELECT {key} AS k, {steady} AS v FROM events GROUP BY k ORDER BY v{direction}, k LIMIT 3": (),
    "SELECT v FROM (SELECT {key} AS k, {steady} AS v FROM events WHERE {recent} GROUP BY k "
    "ORDER BY v{direction} LIMIT 2) AS t": (),
    "WITH t AS (SELECT {key} AS k, {steady} AS v FROM events GROUP BY k) SELECT count(*), "
    "max(v), min(k) FROM t": ("WITH",),
    f"{_COUNTS} SELECT -sum(c / {_TOTAL} * ln(c / {_TOTAL})) FROM counts": ("WITH",),
    f"{_COUNTS} SELECT -sum(c / n * ln(c / n)), count(ip) AS m FROM counts "
    f"CROSS JOIN (SELECT {_TOTAL} AS n) AS total HAVING count(*) > 1": ("WITH",),
    f"{_COUNTS}, total AS (SELECT sum(c) AS n FROM counts) "
    "SELECT sqrt(sum(c * c)) / max(n) FROM counts, total": ("WITH",),
    "SELECT k, count(*) FROM (SELECT {key} AS k FROM events WHERE {recent}) AS t GROUP BY k": (),
    "SELECT city, k, sum(delta) FROM (SELECT city, delta, {key} AS k FROM events) AS t "
    "GROUP BY ROLLUP (city, k)": ("ROLLUP",),
    "SELECT id FROM events WHERE {key1} IN (SELECT {key1} FROM events WHERE {condition})": (),
    "SELECT id FROM events WHERE {key1} NOT IN (SELECT {key1} FROM events WHERE {condition})": (),
    "SELECT id FROM events WHERE latency IN (SELECT -latency FROM events WHERE {condition})": (),
    "SELECT a.id, b.id FROM events AS a JOIN (SELECT id, -latency AS x FROM events "
    "WHERE {condition}) AS b ON a.latency = b.x": ("JOIN",),
    "SELECT e.id, u.name FROM events AS e LEFT JOIN users AS u ON e.user_id = u.id "
    "WHERE {recent} AND e.delta > 0": ("LEFT JOIN",),
    "SELECT city, id FROM events ORDER BY {key}{direction}, id LIMIT 2 BY city": ("LIMIT BY",),
    "SELECT {key} AS k FROM events UNION ALL SELECT {key} FROM events WHERE id < 4": ("UNION ALL",),
    **{
        _JOINED.replace("@", join): (join,)
        for join in ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
    },
    **{
        _SIDES.replace("@", name): (name,)
        for name in ("UNION DISTINCT", "EXCEPT DISTINCT", "INTERSECT ALL")
    },
}
"""Whole queries, each with the clauses that it needs."""
