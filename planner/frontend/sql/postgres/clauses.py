"""The clauses and the types of columns."""

from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.postgres.table import TABLE

_USERS = "SELECT e.id, u.id, u.name FROM events e {} users u ON e.user_id = u.id"
_PAIRS = "SELECT city, severity, user_id, count(*) FROM events GROUP BY "
_FRAMED = "SELECT id, sum(id) OVER (ORDER BY {}) FROM events"
_SIDES = "SELECT level FROM events {} SELECT user_id FROM events"
_CLAUSES = {
    "SELECT": ["SELECT * FROM users", "SELECT 1 + 1", 'SELECT ID, "name" FROM USERS'],
    "DISTINCT": ["SELECT DISTINCT city, user_id FROM events"],
    "DISTINCT ON": ["SELECT DISTINCT ON (severity) id FROM events ORDER BY severity, ts DESC"],
    "WHERE": ["SELECT id, latency / 1000 AS latency FROM events WHERE latency > 100"],
    "GROUP BY": [
        "SELECT lower(city) AS c, count(*) FROM events GROUP BY c",
        "SELECT status / 1000 AS status, count(*) FROM events GROUP BY status",
    ],
    "GROUP BY a primary key": ["SELECT id, name, count(*) FROM users GROUP BY id"],
    "key by position": ["SELECT city, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1"],
    "ROLLUP": [
        f"{_PAIRS} ROLLUP (city, severity, user_id)",
        "SELECT status::numeric / 3, count(*) FROM events GROUP BY ROLLUP (status)",
    ],
    "CUBE": [f"{_PAIRS} CUBE (city, severity, user_id)"],
    "GROUPING SETS": [f"{_PAIRS} GROUPING SETS ((city, severity), (user_id), ())"],
    "HAVING": ["SELECT city FROM events GROUP BY city HAVING avg(price) > 12.5"],
    "FILTER": ["SELECT sum(delta) FILTER (WHERE id > 99), count(*) FILTER (WHERE ok) FROM events"],
    "WITHIN GROUP": ["SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY delta) FROM events"],
    "OVER": ["SELECT id, sum(delta) OVER (PARTITION BY city ORDER BY id) FROM events"],
    "WINDOW": ["SELECT id, rank() OVER w FROM events WINDOW w AS (ORDER BY severity)"],
    "ROWS frame": [_FRAMED.format("id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING")],
    "RANGE frame": [
        _FRAMED.format("ts RANGE BETWEEN '1 hour' PRECEDING AND CURRENT ROW"),
        _FRAMED.format("d RANGE interval '1 month' PRECEDING"),
        _FRAMED.format("user_id DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING"),
    ],
    "GROUPS frame": [_FRAMED.format("severity GROUPS 1 PRECEDING")],
    "EXCLUDE in a frame": [
        _FRAMED.format(f"status RANGE 104 PRECEDING EXCLUDE {rows}")
        for rows in ("CURRENT ROW", "GROUP", "TIES", "NO OTHERS")
    ],
    "ORDER BY": [
        "SELECT id FROM events ORDER BY severity DESC, user_id DESC, note NULLS FIRST, id",
        'SELECT id FROM events ORDER BY city COLLATE "C", -id',
    ],
    "ORDER BY after a set operation": ["SELECT id FROM users UNION SELECT 9 ORDER BY 1 DESC"],
    "LIMIT": ["SELECT id FROM events ORDER BY id LIMIT 2", "SELECT id FROM users LIMIT ALL"],
    "OFFSET": ["SELECT id FROM events ORDER BY id LIMIT 3 OFFSET 2"],
    "FETCH": ["SELECT id FROM events ORDER BY id OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY"],
    "WITH TIES": ["SELECT status FROM events ORDER BY status FETCH FIRST 1 ROW WITH TIES"],
    "FOR UPDATE": ["SELECT id FROM users FOR UPDATE"],
    "WITH": ["WITH a AS (SELECT id FROM users), b AS (SELECT id + 1 AS n FROM a) SELECT n FROM b"],
    "WITH RECURSIVE": [
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t "
        "WHERE n < 4) SELECT n FROM t"
    ],
    "column list": ["SELECT a, name FROM users AS u(a)"],
    "VALUES": ["SELECT column1 / 2, column2 FROM (VALUES (1, 'a'), (2.5, NULL)) AS v"],
    "subquery in FROM": ["SELECT max(n) FROM (SELECT count(*) AS n FROM events GROUP BY city) t"],
    "correlated subquery": [
        "SELECT (SELECT count(*) FROM events WHERE user_id = u.id) FROM users u",
        "SELECT city, (SELECT max(id) FROM events WHERE city = e.city) FROM events e GROUP BY 1",
    ],
    "LATERAL": [
        "SELECT u.id, x.id FROM users u LEFT JOIN LATERAL "
        "(SELECT id FROM events WHERE user_id = u.id ORDER BY ts DESC LIMIT 1) x ON true"
    ],
    "WITH ORDINALITY": ["SELECT id, t, n FROM events, unnest(tags) WITH ORDINALITY AS u(t, n)"],
    "function's alias as its column": [
        """SELECT e ->> 'x', value FROM jsonb_array_elements('[{"x": 1.10}]') e"""
    ],
    "JOIN": [_USERS.format("JOIN")],
    "LEFT JOIN": [_USERS.format("LEFT JOIN")],
    "RIGHT JOIN": [_USERS.format("RIGHT JOIN")],
    "FULL JOIN": [_USERS.format("FULL OUTER JOIN")],
    "CROSS JOIN": ["SELECT a.id, b.id FROM users a, users b WHERE a.id < b.id"],
    "NATURAL JOIN": ["SELECT id, name, city FROM events NATURAL JOIN users"],
    "USING": ["SELECT id, u.id FROM (SELECT 9 AS id) e FULL JOIN users u USING (id)"],
    "* over USING": ["SELECT * FROM (SELECT city, id FROM events) e JOIN users USING (id)"],
    **{
        f"{name} {which}": [_SIDES.format(f"{name} {which}")]
        for name in ("UNION", "INTERSECT", "EXCEPT")
        for which in ("ALL", "DISTINCT")
    },
    "named argument": ["SELECT make_interval(days => 2)"],
    "pg_catalog": ["SELECT pg_catalog.lower(name) FROM users"],
}
for _name, _cases in _CLAUSES.items():
    TABLE.add(Role.CLAUSE, _name, {}, *_cases)

for _name, _case in {
    "smallint, integer, bigint": "status, delta, bytes",
    "real, double precision": "ratio, latency",
    "numeric": "price, price / 3",
    "boolean": "ok",
    "text, varchar, char": "city, path, city::char(5)",
    "enum": "severity, ARRAY[severity, NULL]",
    "date, time, timestamp, timestamptz, interval": "d, ts::time, ts3, tz, now() - ts",
    "json, jsonb": "props::json, props",
    "uuid, inet": "'61F0C404-5cb3-11e7-907b-a6006ad3dba0'::uuid, ip::inet",
    "array": "tags, nums, ARRAY[ratio], ARRAY[age(ts)], age(ts)",
}.items():
    TABLE.add(Role.TYPE, _name, {}, _case)
