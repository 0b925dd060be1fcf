"""What ClickHouse rejects, or answers in a way that cannot be matched, is refused at load."""

import pytest

from fuzz.queries.bench import Bench
from fuzz.queries.tables import NOW
from planner.checking.engines import EngineError
from planner.frontend import QueryError
from planner.frontend.sql.dialects import Dialect

REJECTED = {
    "SELECT id,\n  TODATE(ts) FROM events": "`TODATE` at line 2, column 3 .* did you mean toDate",
    "SELECT CITY FROM events": "has no column CITY",
    "SELECT city, count() FROM events": "`city` .* neither a key of GROUP BY",
    "SELECT sum(bytes) AS bytes, avg(bytes) FROM events": "an aggregate cannot stand inside it",
    "SELECT id + 1 AS a, a + 1 AS id FROM events": "defined by each other",
    "SELECT id FROM events WHERE row_number() OVER () = 1": "a window function cannot stand",
    "SELECT if(delta, 1, 2) FROM events": r"`if` .* given \(Int32, UInt8, UInt8\)",
    "SELECT toHour(d) FROM events": r"`toHour` .* given \(Date\)",
    "SELECT city = status FROM events": "not listed for String and UInt16",
    "SELECT severity > 'fatal' FROM events": "the enum has no 'fatal'",
    "SELECT substring(path, 0) FROM events": "start at 1",
    "SELECT isZeroOrNull(price) FROM events": r"given \(Decimal",
    "SELECT sumIf(id, ok) FILTER (WHERE ok) FROM events": "both -If and FILTER",
    "SELECT id FROM users UNION ALL SELECT id, name FROM users": "number of columns",
    "SELECT transform(city, ['Oslo'], [-2], bytes) FROM events": "`transform` .* no common type",
    "SELECT arrayFilter(x -> x > 1, NULL) FROM events": "`arrayFilter` .* given",
}
UNMATCHED = {
    "SELECT cityHash64(city) FROM events": "`cityHash64` at line 1, column 8 .* not a listed",
    "SELECT city, count() FROM events GROUP BY city WITH TOTALS": "`TOTALS`",
    "SELECT count() FROM events SETTINGS count_distinct_implementation = 'uniq'": "not listed",
    "SELECT varSamp(ratio) FROM events": "single precision",
    "SELECT DISTINCT if(level, NULL, city) FROM events": "must be a test",
    "SELECT ok = level NOT IN (0, 2) FROM events": "put it in parentheses",
    "SELECT toBool(id) FROM events UNION ALL SELECT level FROM events": "no common type",
}


@pytest.fixture(scope="module")
def bench():
    return Bench(Dialect.CLICKHOUSE)


@pytest.mark.parametrize(("sql", "cause"), (REJECTED | UNMATCHED).items())
def test_a_refusal_names_the_construct_and_its_cause(bench, sql, cause):
    with pytest.raises(QueryError, match=cause):
        bench.query(sql)


def test_the_engine_rejects_the_first_kind_and_answers_the_second(bench, real_engine):
    bench.fill(engine := real_engine(Dialect.CLICKHOUSE))
    for sql in REJECTED:
        with pytest.raises(EngineError):
            engine.ask(sql, NOW)
    assert all(engine.ask(sql, NOW).rows for sql in UNMATCHED)
