"""The clauses, the table functions and the types of columns."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import TEXT, UNKNOWN, Kind, Type, stored_type
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.duckdb.identity import type_of
from planner.frontend.sql.duckdb.table import TABLE

_USERS = "SELECT e.id, u.id, u.name FROM events e {} users u ON e.user_id = u.id"
_PAIRS = "SELECT city, severity, user_id, count(*) FROM events GROUP BY "
_CLAUSES = {
    "SELECT": ["SELECT * FROM users", "FROM users SELECT id + 1 AS n, n * 2", "SELECT 1 + 1"],
    "DISTINCT": ["SELECT DISTINCT city, user_id FROM events"],
    "DISTINCT ordered by another column": ["SELECT DISTINCT id FROM events ORDER BY -id"],
    "DISTINCT ON": ["SELECT DISTINCT ON (city) city, id FROM events ORDER BY city, id DESC"],
    "DISTINCT ON in any order": ["SELECT DISTINCT ON (city) city, id FROM events ORDER BY id"],
    "* EXCEPT": ["SELECT * EXCLUDE (name) FROM users"],
    "* REPLACE": ["SELECT * REPLACE (upper(name) AS name, id + 1 AS id) FROM users WHERE id > 1"],
    "WHERE": [
        "SELECT id FROM events WHERE level",
        "SELECT id, latency / 1000 AS latency, delta * 2 AS n FROM events WHERE latency > n",
    ],
    "GROUP BY": [
        "SELECT upper(city) AS c, count(*) FROM events GROUP BY c",
        "SELECT 1 AS k, count(*) FROM events WHERE id > 99 GROUP BY k",
    ],
    "GROUP BY ALL": ["SELECT city, status > 200, count(*) FROM events GROUP BY ALL"],
    "key by position": ["SELECT city, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1"],
    "ROLLUP": [f"{_PAIRS} ROLLUP (city, severity, user_id)"],
    "CUBE": [f"{_PAIRS} CUBE (city, severity, user_id)"],
    "GROUPING SETS": [f"{_PAIRS} GROUPING SETS ((city, severity), (user_id), ())"],
    "HAVING": ["SELECT city, sum(delta) AS n FROM events GROUP BY city HAVING n > 0"],
    "alias in HAVING": [
        "SELECT city, sum(delta) AS delta FROM events GROUP BY city HAVING delta > min(delta)",
        "SELECT -delta AS delta FROM events GROUP BY delta HAVING delta > 1",
    ],
    "* over USING in the left side's order": [
        "SELECT * FROM (SELECT city, id FROM events) e JOIN users USING (id)"
    ],
    "FILTER": ["SELECT sum(delta) FILTER (WHERE id > 99), count(*) FILTER (ok) FROM events"],
    "WITHIN GROUP": ["SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY severity) FROM events"],
    "named argument": ["SELECT struct_pack(a := 1)"],
    "OVER": ["SELECT id, sum(delta) OVER (PARTITION BY city ORDER BY id) FROM events"],
    "IGNORE NULLS": [
        "SELECT id, last_value(user_id IGNORE NULLS) OVER (ORDER BY id), "
        "first_value(note IGNORE NULLS) "
        "OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM events"
    ],
    "WINDOW": ["SELECT id, rank() OVER w FROM events WINDOW w AS (ORDER BY severity)"],
    **{
        f"{unit} frame": [f"SELECT id, sum(id) OVER (ORDER BY {frame}) FROM events"]
        for unit, frame in {
            "ROWS": "id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING",
            "RANGE": "tz RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW",
            "GROUPS": "status GROUPS 1 PRECEDING",
        }.items()
    },
    "QUALIFY": [
        "SELECT id FROM events QUALIFY row_number() OVER (PARTITION BY city ORDER BY id) = 1"
    ],
    "ORDER BY": [
        "SELECT id FROM events ORDER BY severity DESC, user_id DESC, note NULLS FIRST, id"
    ],
    "ORDER BY ALL": ["SELECT severity, id FROM events ORDER BY ALL DESC"],
    "ORDER BY after a set operation": [
        "SELECT id FROM users UNION ALL SELECT id + 9 FROM users ORDER BY id DESC LIMIT 5"
    ],
    "LIMIT": ["SELECT id FROM events ORDER BY id LIMIT 3"],
    "OFFSET": ["SELECT id FROM events ORDER BY id LIMIT 3 OFFSET 2"],
    "FETCH": ["SELECT id FROM events ORDER BY id OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY"],
    "WITH": ["WITH a AS (SELECT id FROM users), b AS (SELECT id + 1 AS n FROM a) SELECT n FROM b"],
    "WITH RECURSIVE": [
        "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) FROM r"
    ],
    "VALUES": ["SELECT col0, col1 FROM (VALUES (1, 'a'), (2.5, NULL))"],
    "column list": ["SELECT n, name FROM users AS u (n)"],
    "subquery in FROM": ["SELECT max(n) FROM (SELECT count(*) AS n FROM events GROUP BY city)"],
    "joined subquery with no alias": ["SELECT id, n FROM users, (SELECT count(*) n FROM events)"],
    "correlated subquery": [
        "SELECT id, (SELECT count(*) FROM events WHERE user_id = users.id) FROM users"
    ],
    "LATERAL": ["SELECT id, n FROM users, LATERAL (SELECT id * 2 AS n) AS t"],
    "WITH ORDINALITY": ["SELECT * FROM unnest(['b', 'a']) WITH ORDINALITY AS t (x, n)"],
    **{join: [_USERS.format(join)] for join in ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")},
    **{
        join: [f"SELECT e.id FROM events e {join} users u ON e.user_id = u.id"]
        for join in ("SEMI JOIN", "ANTI JOIN")
    },
    **{
        join: [
            f"SELECT a.id, b.id FROM events a {join} events b ON a.city = b.city AND a.id > b.id"
        ]
        for join in ("ASOF JOIN", "ASOF LEFT JOIN")
    },
    "CROSS JOIN": ["SELECT a.id, b.id FROM users a, users b WHERE a.id < b.id"],
    "NATURAL JOIN": ["SELECT id, name, city FROM events NATURAL JOIN users"],
    "USING": ["SELECT id, e.id, name FROM (FROM events WHERE id > 2) e FULL JOIN users USING (id)"],
    **{
        name: [f"SELECT level FROM events {written} SELECT user_id FROM events"]
        for word in ("UNION", "INTERSECT", "EXCEPT")
        for name, written in ((f"{word} ALL", f"{word} ALL"), (f"{word} DISTINCT", word))
    },
}
for _name, _cases in _CLAUSES.items():
    TABLE.add(Role.CLAUSE, _name, {}, *_cases)

for _name, _case in {
    "TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT": "delta::HUGEINT, status, delta, bytes",
    "UTINYINT, USMALLINT, UINTEGER, UBIGINT, UHUGEINT": "level, bytes::UBIGINT",
    "FLOAT, DOUBLE, DECIMAL": "ratio, latency, price",
    "BOOLEAN": "ok",
    "VARCHAR, ENUM, JSON": "note, severity, props",
    "DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL": "d, ts::TIME, ts3, tz, ts3 - ts",
    "UUID": "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'::UUID",
    "LIST, MAP, STRUCT": "tags, nums, attrs, struct_pack(a := id)",
}.items():
    TABLE.add(Role.TYPE, _name, {}, _case)


def _rows(sql: str, **columns: Type) -> Value:
    return Value(sql, Type(Kind.TUPLE, parts=tuple(columns.values()), names=tuple(columns)))


def _series(call: Call) -> Value:
    """In UTC, times step as their instants do."""
    listed = type_of(call, f"{call.name}({{*}})")
    sql = call.fill(f"SELECT * FROM {call.name}({{*}})")
    return _rows(sql, **{call.name: listed.parts[0] if listed.parts else UNKNOWN})


def _unnested(call: Call) -> Value:
    element = call[0].type.parts[0] if call[0].type.parts else UNKNOWN
    return _rows(
        call.fill("SELECT unnest({0})"), unnest=replace(element, finite=call[0].type.finite)
    )


def _json_rows(call: Call) -> Value:
    json, count = stored_type("JSON"), stored_type("UBIGINT")
    columns = {"key": TEXT, "value": json, "type": TEXT, "atom": json, "id": count, "parent": count}
    return _rows(call.fill(f"SELECT * FROM {call.name}({{*}})"), **columns, fullkey=TEXT, path=TEXT)


table_function = partial(TABLE.add, Role.TABLE)
table_function(
    "range, generate_series",
    {"int, int?, int?; day, day, interval": _series},
    "SELECT * FROM $(1, 7, 3)",
    "SELECT t::VARCHAR FROM $(now() - INTERVAL 2 HOUR, now(), INTERVAL 1 HOUR) AS s (t)",
)
table_function(
    "repeat",
    {"scalar, n": lambda call: _rows(call.fill("SELECT {0} FROM range({1})"), repeat=call[0].type)},
    "SELECT count(*) FROM $('a', 3)",
)
table_function("unnest", {"list": _unnested}, "SELECT id, tag FROM events, $(tags) AS t (tag)")
table_function(
    "json_each, json_tree",
    {"json, word?": _json_rows},
    "SELECT events.id, j.* FROM events, $(props) AS j",
)
