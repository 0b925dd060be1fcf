"""PostgreSQL's table: what it refuses, how it names columns, and what the planner still sees.

That each construct gives the engine's answer is for `test_constructs.py`.
"""

from functools import cache

import pytest

from fuzz.queries.bench import Bench
from fuzz.queries.tables import NOW
from planner.checking.engines import EngineError
from planner.data.tables.loading import make_tables
from planner.errors import InputError
from planner.frontend.refusal import QueryError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.parsing import parse_translated
from planner.frontend.sql.schema import read_columns
from planner.frontend.sql.translation import translate
from planner.ir.facts import Table

bench = cache(lambda: Bench(Dialect.POSTGRES))
HOUR = "ts > now() - interval '1 hour'"


def answer(sql):
    (outcome,) = bench().baselines([bench().query(sql)]).values()
    return outcome


REJECTED = {
    "SELECT cardinality(NULL) FROM events": "takes",
    "SELECT array_to_string(NULL, ',') FROM events": "takes",
    "SELECT round(latency, 2) FROM events": "`round`.*double precision, integer",
    "SELECT sum(ok) FROM events": "`sum`.*boolean",
    "SELECT city = 1 FROM events": "`=`.*text, integer",
    "SELECT severity LIKE 'w%' FROM events": "`LIKE`",
    "SELECT severity = 'fatal' FROM events": "'fatal'",
    "SELECT latency % 2 FROM events": "`%`",
    "SELECT id FROM events WHERE delta": "`WHERE`.*integer",
    "SELECT extract(hour FROM d) FROM events": "hour",
    "SELECT delta + 1 AS x FROM events WHERE x > 1": "no column x",
    "SELECT delta AS x FROM events ORDER BY x + 1": "no column x",
    'SELECT "ID" FROM events': "no column ID",
    "SELECT DISTINCT city FROM events ORDER BY id": "DISTINCT",
    "SELECT id FROM events ORDER BY 'id'": "constant",
    "SELECT id FROM events LIMIT 1, 2": "LIMIT",
    "SELECT id == 1 FROM events": "==",
    "SELECT ARRAY[]": "needs a cast",
    "SELECT sum(unnest(nums)) FROM events": "unnest returns rows",
    "SELECT path ~ 'a' || 1 = ok FROM events": "not postgres SQL",
    "SELECT 1 FROM events e FULL JOIN users u ON e.id < u.id": "equality",
    "SELECT date_bin('1 month', ts, '2024-01-01') FROM events": "months",
}
UNMATCHED = {
    "SELECT round(delta / 3.0 * 1.5) FROM events": "quotient's last digit",
    "SELECT floor(sum(price / 3)) FROM events": "quotient's last digit",
    "SELECT coalesce(price, 0)::text FROM events": "how many digits",
    "SELECT substring(path FROM 'a|ap') FROM events": "longest",
    "SELECT regexp_replace(path, 'x*', '-', 'g') FROM events": "no characters",
    "SELECT path ~ 'a(?=p)' FROM events": "pattern",
    "SELECT unnest(tags), unnest(nums) FROM events": "returns rows",
    "SELECT props -> 'n' FROM events GROUP BY 1": "jsonb",
    "SELECT tz AT TIME ZONE 'MSK' FROM events": "time zone",
    "SELECT id FROM events WHERE ts > 'yesterday'": "current_date",
    "SELECT 1 FROM users v, users u RIGHT JOIN events e ON e.id = u.id": "comma",
}


@pytest.mark.parametrize(("sql", "cause"), [*REJECTED.items(), *UNMATCHED.items()])
def test_it_is_refused_by_name_when_loaded(sql, cause):
    with pytest.raises(QueryError, match=cause):
        bench().query(sql)


def test_the_engine_rejects_the_one_kind_and_answers_the_other(real_engine):
    bench().fill(engine := real_engine(Dialect.POSTGRES))
    for sql in REJECTED:
        with pytest.raises(EngineError):
            engine.ask(sql, NOW)
    for sql in UNMATCHED:
        assert engine.ask(sql, NOW).columns


@pytest.mark.parametrize(
    ("shown", "cause"),
    [
        ("latency / delta", "Division by zero"),
        ("status * status", "Overflow"),
        ("note::int", "no integer"),
        ("ln(delta)", "out of its range"),
        ("delta / 3.0 * 3 = delta", "past a limit"),
        ("(epoch::numeric * epoch / 3)::bigint", "past a limit"),
        ("lpad('x', 2000000000)", "past a limit"),
        ("generate_series(1, 2000000000)", "past a limit"),
        ("repeat('x', 2000000000)", "past a limit"),
    ],
)
def test_a_row_that_has_no_sure_value_fails_the_evaluation(shown, cause):
    assert cause in answer(f"SELECT {shown} FROM events")


NAMES = {
    "City": "city",
    '1 AS "Mixed"': "Mixed",
    "2 AS Lowered": "lowered",
    "id + 1": "?column?",
    "Lower(city)::varchar": "lower",
    "1::int": "int4",
    "'a'::varchar(3)": "varchar",
    "trim(note)": "btrim",
    "extract(year FROM ts)": "extract",
    "tz AT TIME ZONE 'UTC'": "timezone",
    "CASE WHEN ok THEN 1 END": "case",
    "CASE WHEN ok THEN 1 ELSE delta END": "delta",
    "(SELECT max(id) FROM users)": "max",
    "nums[1]": "nums",
}
NAMED = f"SELECT {', '.join(NAMES)} FROM events"


def test_columns_are_named_by_its_rules():
    sql = translate(NAMED, Dialect.POSTGRES, bench().tables, {}).sql
    assert parse_translated(sql).named_selects == list(NAMES.values())


def test_those_are_the_engines_names(real_engine):
    bench().fill(engine := real_engine(Dialect.POSTGRES))
    assert engine.ask(NAMED, NOW).columns == tuple(NAMES.values())


COUNTS = f"(SELECT {{}} FROM events WHERE {HOUR} GROUP BY user_id) AS t"
SHARES = COUNTS.format("count(*)::numeric / sum(count(*)) OVER () AS p")


@pytest.mark.parametrize(
    ("sql", "seen"),
    [
        ("SELECT sum(bytes) FROM events WHERE now() - ts < '1 day'", "sum(events<bytes>[1d])"),
        ("SELECT max(id) FROM events WHERE ts > now() - make_interval(mins => 5)", "<id>[5m]"),
        ("SELECT max(id) FROM events WHERE ts > now() - 2 * interval '1 h'", "<id>[2h]"),
        ("SELECT max(id) FROM events WHERE ts >= current_date - 7", "[8d]"),
        (
            "SELECT floor(extract(epoch from ts)/300)*300, count(*) FROM events GROUP BY 1",
            "time_bucket(to_milliseconds(300000), ts",
        ),
        (
            "SELECT date_bin('5 min', ts, '2024-01-01 00:01'), count(*) FROM events GROUP BY 1",
            'by ("time_bucket(to_milliseconds(300000), ts, epoch_ms(60000))")',
        ),
        (f"SELECT count(*) FROM events WHERE {HOUR} AND city = ANY('{{a,b}}')", 'city=~"a|b"'),
        (f"SELECT round(avg(price), 2) FROM events WHERE {HOUR}", "sum(events<price>[1h])"),
        (f"SELECT sqrt(sum(c * c)) FROM {COUNTS.format('count(*) AS c')}", "l2("),
        (f"SELECT -sum(p * log(2, p)) FROM {SHARES}", "entropy("),
    ],
)
def test_the_planner_sees_through_the_translation(sql, seen):
    assert seen in bench().query(sql).expr.text.rpartition(" over ")[2]


def test_a_subquery_beside_a_test_that_narrows_the_rows_keeps_its_table():
    absent = "NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.id)"
    assert answer(f"SELECT id FROM users u WHERE id > 1 AND {absent}") == [(3,)]


def loaded_as_jsonb(*texts):
    tables = {"t": Table(read_columns("(doc jsonb)", Dialect.POSTGRES))}
    return make_tables(tables, {"t": [[text] for text in texts]}).rows("FROM t")[1]


def test_a_jsonb_is_loaded_as_it_prints():
    rows = loaded_as_jsonb('{"aa":1.50,"b":0,"b":[1e2]}', None, "[ ]")
    assert rows == [('{"b": [100], "aa": 1.50}',), (None,), ("[]",)]


def test_what_is_no_jsonb_is_refused_with_its_row():
    with pytest.raises(InputError, match=r"row 2 has '\[NaN\]'"):
        loaded_as_jsonb("1", "[NaN]")


@pytest.mark.parametrize("text", ["-> -> 'a'", "array_agg(, ORDER BY id)", "DISTINCT ON (,) id"])
def test_a_missing_operand_is_a_syntax_error(text):
    with pytest.raises(QueryError) as caught:
        Bench(Dialect.POSTGRES).query(f"SELECT {text} FROM events")
    assert caught.value.code == "syntax_error"


def test_a_truth_value_is_no_fraction():
    with pytest.raises(QueryError, match="its fraction must be a number"):
        Bench(Dialect.POSTGRES).query("SELECT QUANTILE(TRUE, id) FROM events")
