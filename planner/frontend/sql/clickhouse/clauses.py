"""The clauses and the types of columns."""

from planner.frontend.sql.binding.constructs import Case, Role
from planner.frontend.sql.clickhouse.table import TABLE

_BY_CITY = "SELECT city, count() FROM events GROUP BY city"
_ZEROS = "(SELECT (id - 2) * 0.0 AS x FROM users)"
"""One of them is -0."""
_USERS = "SELECT e.id, u.id, u.name FROM events e {} users u ON e.user_id = u.id"
_LATEST = "SELECT a.id, b.id FROM events a {} events b ON a.city = b.city AND a.ts > b.ts"
_PAIRS = "SELECT city, severity, user_id, count() FROM events GROUP BY "
_CLAUSES: dict[str, list[Case]] = {
    "SELECT": ["SELECT * FROM users", "SELECT 1 + 1"],
    "DISTINCT": ["SELECT DISTINCT city, user_id FROM events"],
    "DISTINCT ordered by another column": ["SELECT DISTINCT id FROM events ORDER BY -id"],
    "* EXCEPT": ["SELECT * EXCEPT (name) FROM users"],
    "WHERE": [
        "SELECT id FROM events WHERE level",
        "SELECT id, latency / 1000 AS latency FROM events WHERE latency > 0.5",
    ],
    "PREWHERE": ["SELECT id FROM events PREWHERE status = 200 WHERE delta > 0"],
    "GROUP BY": [
        _BY_CITY,
        "SELECT level IN (SELECT id FROM users) AS k, count() FROM events GROUP BY k",
        "SELECT 1 AS k, count() FROM events WHERE id > 99 GROUP BY k",
    ],
    "GROUP BY ALL": ["SELECT city, status > 200, count() FROM events GROUP BY ALL"],
    "key by position": ["SELECT city, count() FROM events GROUP BY 1 ORDER BY 2 DESC, 1"],
    "ROLLUP": [f"{_PAIRS} ROLLUP(city, severity, user_id)"],
    "CUBE": [f"{_PAIRS} CUBE(city, severity, user_id)"],
    "GROUPING SETS": [f"{_PAIRS} GROUPING SETS ((city, severity), (user_id), ())"],
    "WITH ROLLUP": [
        f"{_BY_CITY} WITH ROLLUP",
        f"{_BY_CITY} WITH ROLLUP SETTINGS group_by_use_nulls = 1",
    ],
    "WITH CUBE": [f"{_PAIRS} city, severity, user_id WITH CUBE"],
    "HAVING": ["SELECT city FROM events GROUP BY city HAVING avgIf(latency, status = 404) > 1"],
    "HAVING with no group": ["SELECT id FROM events HAVING id > 9"],
    "FILTER": ["SELECT sum(delta) FILTER (WHERE id > 99), count() FILTER (WHERE ok) FROM events"],
    "OVER": ["SELECT id, sum(delta) OVER (PARTITION BY city ORDER BY id) FROM events"],
    "WINDOW": ["SELECT id, rank() OVER w FROM events WINDOW w AS (ORDER BY severity)"],
    "ROWS frame": [
        "SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM events"
    ],
    "RANGE frame": [
        "SELECT id, count() OVER (ORDER BY ts RANGE 3600 PRECEDING), "
        "count() OVER (ORDER BY level DESC RANGE 2 PRECEDING) FROM events"
    ],
    "QUALIFY": [
        "SELECT id FROM events QUALIFY row_number() OVER (PARTITION BY city ORDER BY id) = 1"
    ],
    "ORDER BY": [
        "SELECT id FROM events ORDER BY severity DESC, user_id DESC, note NULLS FIRST, id",
        "SELECT id FROM events ORDER BY delta / level DESC, id",
    ],
    "ORDER BY ALL": ["SELECT severity, id FROM events ORDER BY ALL"],
    "LIMIT": ["SELECT id FROM events ORDER BY id LIMIT 2, 3"],
    "OFFSET": ["SELECT id FROM events ORDER BY id LIMIT 3 OFFSET 2"],
    "FETCH": ["SELECT id FROM events ORDER BY id OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY"],
    "WITH TIES": ["SELECT status FROM events ORDER BY status LIMIT 1 WITH TIES"],
    "LIMIT BY": [
        "SELECT city, id FROM events ORDER BY city, id LIMIT 2 BY city LIMIT 5",
        "SELECT city, id FROM events ORDER BY id LIMIT 1 OFFSET 1 BY city",
    ],
    "WITH": ["WITH a AS (SELECT id FROM users), b AS (SELECT id + 1 AS n FROM a) SELECT n FROM b"],
    "WITH expression": [
        "WITH (SELECT count() FROM events) AS n, id * 2 AS m SELECT m / n FROM users"
    ],
    "IN table": ["WITH a AS (SELECT id FROM users) SELECT id FROM events WHERE user_id IN a"],
    "subquery in FROM": ["SELECT max(n) FROM (SELECT count() AS n FROM events GROUP BY city)"],
    "JOIN": [
        _USERS.format("JOIN"),
        f"SELECT count() FROM {_ZEROS} a JOIN {_ZEROS} b ON a.x = b.x",
        f"SELECT count() FROM {_ZEROS} a JOIN {_ZEROS} b USING (x)",
        f"SELECT count() FROM {_ZEROS} a, {_ZEROS} b WHERE a.x = b.x",
    ],
    "LEFT JOIN": [
        _USERS.format("LEFT JOIN"),
        _USERS.format("LEFT JOIN") + " SETTINGS join_use_nulls = 1",
    ],
    "RIGHT JOIN": [_USERS.format("RIGHT JOIN")],
    "FULL JOIN": [_USERS.format("FULL OUTER JOIN")],
    "CROSS JOIN": ["SELECT a.id, b.id FROM users a, users b WHERE a.id < b.id"],
    "USING": [
        "SELECT id, e.id, u.id, name FROM (SELECT id FROM events "
        "WHERE id > 2) e FULL JOIN users u USING (id)"
    ],
    "* over USING": ["SELECT * FROM (SELECT city, id FROM events) e LEFT JOIN users u USING id"],
    "LEFT ANY JOIN": [_USERS.format("LEFT ANY JOIN"), _USERS.format("ANY LEFT JOIN")],
    "LEFT SEMI JOIN": ["SELECT u.id FROM users u LEFT SEMI JOIN events e ON e.user_id = u.id"],
    "LEFT ANTI JOIN": ["SELECT u.id FROM users u LEFT ANTI JOIN events e ON e.user_id = u.id"],
    "ASOF JOIN": [_LATEST.format("ASOF JOIN")],
    "LEFT ASOF JOIN": [_LATEST.format("ASOF LEFT JOIN")],
    "correlated EXISTS": [
        "SELECT id FROM users u WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.id)"
    ],
    "DISTINCT ON": ["SELECT DISTINCT ON (city) city, id FROM events ORDER BY city, id DESC"],
    "DISTINCT ON in any order": ["SELECT DISTINCT ON (city) city, id FROM events ORDER BY id DESC"],
    "leftmost column": ["SELECT id FROM events e JOIN users u ON e.user_id = u.id"],
    "ARRAY JOIN": [
        "SELECT id, tag FROM events ARRAY JOIN tags AS tag",
        "SELECT k, v FROM events ARRAY JOIN mapKeys(attrs) AS k, mapValues(attrs) AS v",
    ],
    "LEFT ARRAY JOIN": ["SELECT id, nums FROM events LEFT ARRAY JOIN nums"],
    "UNION ALL": [
        "SELECT level FROM events UNION ALL SELECT delta / 2 FROM events",
        "SELECT count() FROM events UNION ALL SELECT avg(id) FROM events",
    ],
    "UNION DISTINCT": ["SELECT city FROM events UNION DISTINCT SELECT note FROM events"],
    "INTERSECT ALL": ["SELECT level FROM events INTERSECT SELECT user_id FROM events"],
    "INTERSECT DISTINCT": ["SELECT level FROM events INTERSECT DISTINCT SELECT id FROM users"],
    "EXCEPT ALL": [
        "SELECT level FROM events EXCEPT SELECT id FROM users",
        f"SELECT toString(x) FROM (SELECT x FROM {_ZEROS} EXCEPT DISTINCT SELECT 0.0)",
    ],
    "EXCEPT DISTINCT": ["SELECT status FROM events EXCEPT DISTINCT SELECT 200"],
    "SETTINGS": ["SELECT count() FROM events SETTINGS max_threads = 1"],
    "FORMAT": [("SELECT count() FROM events FORMAT JSON", "SELECT count() FROM events")],
}
for _name, _cases in _CLAUSES.items():
    TABLE.add(Role.CLAUSE, _name, {}, *_cases)

_FILLED = (
    "SELECT {} AS k, count() + 1 AS n, 'x' AS c, max(note) FROM events WHERE {} GROUP BY k "
    "ORDER BY k WITH FILL"
)
TABLE.add(
    Role.CLAUSE,
    "WITH FILL",
    {},
    _FILLED.format("delta", "delta > -9") + " STEP 4",
    _FILLED.format("delta", "id > 99") + " FROM 2",
    _FILLED.format("delta", "id > 99") + " FROM 2 TO 4",
    _FILLED.format("delta", "delta > 0") + " FROM 1 STEP 3",
    _FILLED.format("d", "id > 6") + " LIMIT 5",
    _FILLED.format("toStartOfMonth(ts)", "id > 2") + " STEP INTERVAL 1 MONTH",
    _FILLED.format("toStartOfHour(ts)", "id > 9") + " FROM now() - 7200 TO now() + 7200 STEP 3600",
    "SELECT city, id FROM events WHERE id < 6 ORDER BY city, id WITH FILL FROM 0 TO 3",
    "SELECT city, id FROM events WHERE id > 99 ORDER BY city, id WITH FILL FROM 0 TO 3",
    drawn=(
        _FILLED.format("delta % 20", "{condition}") + " STEP {k}",
        _FILLED.format("level % 9", "{condition}") + " FROM {n} TO 7 STEP {k}",
        _FILLED.format("delta % 9", "{condition}") + " FROM {index}",
        _FILLED.format("d", "{recent}") + " TO today() + {n}",
        _FILLED.format("toStartOfHour(ts)", "{recent}") + " STEP INTERVAL {k} HOUR",
        "SELECT ok, id FROM events WHERE {condition} ORDER BY ok{direction}, id WITH FILL "
        "FROM 2 TO 9",
    ),
)

for _name, _case in {
    "UInt8, UInt16, UInt32, UInt64, Int8, Int16, Int32, Int64": "[level, status], bytes, delta",
    "Float32, Float64": "ratio, latency",
    "Decimal": "price",
    "Bool": "ok",
    "String, LowCardinality, Nullable": "city, note",
    "Enum8, Enum16": "severity",
    "Date, Date32, DateTime, DateTime64": "d, toDate32(d), ts, tz, ts3",
    "UUID, IPv4": "toUUID('61f0c404-5cb3-11e7-907b-a6006ad3dba0'), toIPv4(ip)",
    "Array, Map": "tags, nums, attrs",
}.items():
    TABLE.add(Role.TYPE, _name, {}, _case)
