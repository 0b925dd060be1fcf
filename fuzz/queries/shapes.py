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
FRAMES = (
    *[""] * 4,
    " ROWS BETWEEN 2 PRECEDING AND CURRENT ROW",
    " ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
    " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
)

_GROUPS = "SELECT {key} AS k, {aggregate} AS v FROM events"
_JOINED = (
    "SELECT e.id, e.x, u.n, u.y FROM (SELECT id, user_id, {key} AS x FROM events "
    "WHERE {condition}) AS e @ (SELECT id AS n, {key} AS y FROM events "
    "WHERE id < 6) AS u ON e.user_id = u.n"
)
_SIDES = (
    "SELECT {key1} AS k FROM events WHERE {condition} @ SELECT {key1} FROM events WHERE {condition}"
)

SHAPES: dict[str, tuple[int | str, ...]] = {
    "SELECT id, {new}, {new} FROM events": (30,),
    "SELECT id, {new} FROM events WHERE {condition}": (8,),
    "SELECT id FROM events ORDER BY {key}{direction}, id LIMIT 20": (4,),
    "SELECT DISTINCT {key} FROM events WHERE {recent}": (2,),
    "SELECT {aggregate}, {aggregate} FROM events WHERE {condition}": (5,),
    "SELECT {aggregate}, {of_aggregate} FROM events WHERE {recent} AND {condition}": (6,),
    _GROUPS + " GROUP BY k": (8,),
    _GROUPS + " WHERE {recent} GROUP BY 1": (12,),
    _GROUPS + " WHERE {recent} AND {condition} GROUP BY k ORDER BY k{direction}": (4,),
    "SELECT city, {of_aggregate} FROM events GROUP BY city": (4,),
    "SELECT {key} AS k FROM events WHERE {recent} GROUP BY k HAVING {steady} > 1": (2,),
    "SELECT {key} AS k, {steady} AS v FROM events GROUP BY k ORDER BY v{direction}, k LIMIT 3": (
        2,
    ),
    "SELECT v FROM (SELECT {key} AS k, {steady} AS v FROM events WHERE {recent} GROUP BY k "
    "ORDER BY v{direction} LIMIT 2) AS t": (2,),
    "WITH t AS (SELECT {key} AS k, {steady} AS v FROM events GROUP BY k) SELECT count(*), "
    "max(v), min(k) FROM t": (
        2,
        "WITH",
    ),
    "SELECT k, count(*) FROM (SELECT {key} AS k FROM events WHERE {recent}) AS t GROUP BY k": (2,),
    "SELECT city, k, sum(delta) FROM (SELECT city, delta, {key} AS k FROM events) AS t "
    "GROUP BY ROLLUP (city, k)": (
        1,
        "ROLLUP",
    ),
    "SELECT id, {window} FROM events": (8, "OVER"),
    "SELECT id FROM events WHERE {key1} IN (SELECT {key1} FROM events WHERE {condition})": (1,),
    "SELECT id FROM events WHERE {key1} NOT IN (SELECT {key1} FROM events WHERE {condition})": (1,),
    "SELECT city, id FROM events ORDER BY {key}{direction}, id LIMIT 2 BY city": (1, "LIMIT BY"),
    "SELECT {key} AS k FROM events UNION ALL SELECT {key} FROM events WHERE id < 4": (
        2,
        "UNION ALL",
    ),
    **{
        _JOINED.replace("@", join): (1, join)
        for join in ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
    },
    **{
        _SIDES.replace("@", name): (1, name)
        for name in ("UNION DISTINCT", "EXCEPT DISTINCT", "INTERSECT ALL")
    },
}
"""Each with its weight, and then the clauses that it needs."""
