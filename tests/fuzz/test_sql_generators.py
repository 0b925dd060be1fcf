"""What the SQL generators reach, and that each SQL oracle sees a fault of its kind."""

import re
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from fuzz.campaign.drawing import StopShrinking, draw, drawn, shrink
from fuzz.case import Case, Recipe
from fuzz.queries import schemas, tours
from fuzz.queries.changing import changed
from fuzz.queries.choices import Choices
from fuzz.queries.drawing import Drawer
from fuzz.queries.rows import generated_rows
from fuzz.queries.tables import NOW
from fuzz.relations import Trial, Verdict
from fuzz.relations.engine_agrees import judgements
from fuzz.strategies.generator import Aim
from fuzz.strategies.sql import SQL_CONSTRUCTS, SQL_FILES, SQL_MISTAKES, sql_cases, tour_cases
from planner.checking.engines.oracle import Agreement
from planner.data.tables import conversion
from planner.frontend.sql import script
from planner.frontend.sql.binding.constructs import Construct, Role, Signature
from planner.frontend.sql.binding.queries import bind
from planner.frontend.sql.binding.types import TEXT
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of
from planner.frontend.sql.parsing import parse
from planner.importers import load_document
from planner.importers.grafana import macros
from planner.ir.time import EPOCH
from tests.fuzz.trials import checked

PLAINEST = (
    "SELECT city AS k0, sum(latency) AS a FROM events WHERE ts > now() - INTERVAL '300 seconds' "
    "GROUP BY city"
)
START = (NOW - EPOCH) // timedelta(milliseconds=1)


def on_events(dialect, *texts, odd=(), start=START, **extra):
    queries = [
        {"id": f"q{n}", "sql": text, "dialect": dialect, "every": "1m"}
        for n, text in enumerate(texts)
    ]
    workload = {**schemas.created(Dialect(dialect)), "queries": queries}
    return Case(workload, data=Recipe((("1", *odd),), start), extra=extra)


def listed(monkeypatch, dialect, name, parameters, template):
    """Lists a function of text, or puts it in place of one."""
    rules = ((Signature(parameters), lambda call: call.gives(TEXT, template)),)
    construct = Construct(Role.FUNCTION, (name,), ("$(city)",), rules)
    monkeypatch.setitem(language_of(dialect).constructs._listed, (Role.FUNCTION, name), construct)
    return construct


@pytest.mark.parametrize("dialect", Dialect)
def test_every_construct_is_drawn(dialect):
    """The binder says what a text uses. Most constructs also get arguments that no case has."""
    language, random, tables = language_of(dialect), Random(1), schemas.tour_tables(dialect)
    stops = [stop for own, some in tours.tours() if own is dialect for stop in some]
    assert {id(c) for c in language.constructs.of(*Role)} <= set(map(id, stops))
    drawer, missed, only_cases = Drawer(dialect, tables), [], []
    for construct in language.constructs.of(*set(Role) - {Role.TYPE}):
        drawer.choose = Choices(random.randbytes(96))
        asked = list(tours.visit(construct, drawer))
        texts = (
            part.within[0].replace("@", part.ours) if part.within else part.ours for part in asked
        )
        used = (bind(parse(text, dialect), language, tables, {}).used for text in texts)
        if not any({(construct.role, name) for name in construct.names} & own for own in used):
            missed.append(construct.names)
        if construct.repeatable and construct.overloads and construct.role is not Role.TABLE:
            only_cases += [construct.names] if all(part.is_case for part in asked) else []
    assert missed == []
    assert len(only_cases) < len(stops) / 20


def test_a_new_function_is_fuzzed_with_no_change_to_the_fuzzer(monkeypatch):
    def verdict(template):
        construct = listed(monkeypatch, Dialect.DUCKDB, "parse_filename", "text", template)
        return checked("duckdb-agrees", draw(tour_cases(Dialect.DUCKDB, [construct]), 1, 0)).verdict

    assert verdict("parse_filename({0})") is Verdict.HOLDS
    assert verdict("parse_filename(strip_accents({0}))") is Verdict.VIOLATED


@pytest.mark.parametrize("focus", ["cutFragment", "planner/frontend/sql/clickhouse/urls.py"])
def test_a_tour_can_dwell_on_a_construct_or_a_file(focus):
    assert focus in SQL_CONSTRUCTS.topics()
    queries = draw(SQL_CONSTRUCTS.cases(Aim(5, focus=focus)), 1, 0).workload["queries"]
    assert sum(query["sql"].count("cutFragment(") for query in queries) >= 2


def test_a_near_copy_has_one_thing_changed():
    drawer, random = Drawer(Dialect.CLICKHOUSE, schemas.tour_tables(Dialect.CLICKHOUSE)), Random(1)
    text, copies = "toHour(ts, 'UTC') - delta > 5 AND level / status < 1", set()
    for _ in range(1500):
        drawer.choose = Choices(random.randbytes(8))
        copies.add(changed(text, drawer))
    wanted = {
        "toHour": "toMinute",
        "UTC": "Asia/Tokyo",
        "ts,": "tz,",
        "delta": "nullif(delta, 0)",
        ">": ">=",
        "5": "6",
        "AND": "OR",
        "level / status": "status / level",
    }
    assert {text.replace(old, new) for old, new in wanted.items()} <= copies


def test_rows_are_drawn_from_the_query():
    tests = "ts > now() - INTERVAL 7 MINUTE AND path LIKE 'a_c%' AND delta > 4000"
    case = on_events("duckdb", f"SELECT count(*) FROM events WHERE {tests}")
    rows = generated_rows(load_document(case.workload), case.data, START)["events"]
    times, edge = Counter(row["ts"] for row in rows), NOW - timedelta(minutes=7)
    assert times[edge] > 1
    assert times[edge - timedelta(milliseconds=1)]
    assert times[edge + timedelta(milliseconds=1)]
    assert {"a_c%", "azcxy"} <= {row["path"] for row in rows}
    assert {3999, 4000, 4001, None} <= {row["delta"] for row in rows}
    assert {row["latency"] for row in rows if row["city"] == "Malmö"} == {None}


@pytest.mark.parametrize("dialect", Dialect)
def test_drawn_queries_agree_with_the_engine_and_have_rows(dialect, real_engine):
    real_engine(dialect)
    tour = next(stops for own, stops in tours.tours() if own is dialect)
    cases = [draw(sql_cases(dialect=dialect), 1, n) for n in range(3)]
    cases.append(draw(tour_cases(dialect, tour), 1, 0))
    judged = [found for case in cases for found in judgements(Trial(case), dialect)]
    assert [(found.query.text, found.account) for found in judged if found.is_fault] == []
    assert sum(f.agreement is Agreement.SAME and f.has_rows for f in judged) > len(judged) * 0.6


def test_a_column_that_fails_hides_no_other(monkeypatch):
    case = on_events("duckdb", "SELECT id, CAST(city AS INTEGER), lcase(city) FROM events")
    assert checked("duckdb-agrees", case).verdict is Verdict.HOLDS
    listed(monkeypatch, Dialect.DUCKDB, "lcase", "text", "upper({0})")
    assert "SELECT id, lcase(city) FROM" in checked("duckdb-agrees", case).detail


def test_a_failure_on_one_side_is_a_fault(monkeypatch):
    listed(monkeypatch, Dialect.DUCKDB, "lcase", "text", "CAST(CAST({0} AS DATE) AS TEXT)")
    found = checked("duckdb-agrees", on_events("duckdb", "SELECT lcase(city) FROM events"))
    assert found.reason == "a query fails that DuckDB answers"


@pytest.mark.parametrize(
    ("sql", "template", "verdict"),
    [
        ("SELECT id, lcase(city) AS k FROM events ORDER BY k LIMIT 3", "lower({0})", Verdict.HOLDS),
        ("SELECT id FROM events ORDER BY lcase(city), id", "reverse({0})", Verdict.VIOLATED),
        ("SELECT lag(lcase(city)) OVER (ORDER BY id) FROM events", "{0}", Verdict.VIOLATED),
    ],
)
def test_only_a_real_tie_excuses_a_difference(monkeypatch, sql, template, verdict):
    listed(monkeypatch, Dialect.DUCKDB, "lcase", "text", template)
    assert checked("duckdb-agrees", on_events("duckdb", sql)).verdict is verdict


def test_a_mistake_that_crashes_or_is_accepted_is_shown(monkeypatch):
    case = draw(SQL_MISTAKES.cases(Aim(focus="levenshtein")), 1, 0)
    assert checked("sql-refused", case).verdict is Verdict.HOLDS
    case = replace(
        case,
        choices=(0,),
        extra={"mistakes": [{"sql": "SELECT lcase(id) FROM events", "judged": 1}]},
    )
    assert checked("sql-refused", case).verdict is Verdict.HOLDS
    listed(monkeypatch, Dialect.DUCKDB, "lcase", "any", "CAST({0} AS TEXT)")
    assert checked("sql-refused", case).reason == "a query is answered that DuckDB fails"
    listed(monkeypatch, Dialect.DUCKDB, "lcase", "any", "{1}")
    with pytest.raises(IndexError):
        checked("sql-refused", case)


@pytest.mark.parametrize(
    ("relation", "plant"),
    [
        ("sql-file-loads", lambda patch: patch.setattr(script, "_LABEL", re.compile("(x)(y)"))),
        (
            "sql-panels-agree",
            lambda patch: patch.setattr(macros.Clock, "edge", lambda *_, **__: "now()"),
        ),
        (
            "tables-read-back",
            lambda patch: patch.setattr(
                conversion, "_rounded", lambda time, _: f"date_trunc('second', {time})"
            ),
        ),
    ],
)
def test_a_round_trip_shows_a_fault(relation, plant, monkeypatch, real_engine):
    real_engine(Dialect.POSTGRES)
    case = replace(draw(SQL_FILES.cases(Aim(1)), 1, 0), choices=(0,))
    assert checked(relation, case).verdict is Verdict.HOLDS
    plant(monkeypatch)
    assert checked(relation, case).verdict is Verdict.VIOLATED


@pytest.mark.parametrize(
    ("dialect", "value"),
    [
        ("clickhouse", "quantileTiming(0.9)(latency)"),
        ("clickhouse", "quantileBFloat16(0.9)(latency)"),
        ("postgres", "stddev_pop(latency)"),
        ("postgres", "max(to_char(latency, '999.9'))"),
        ("postgres", "max(round(latency::numeric))"),
        ("postgres", "max(width_bucket(latency, 0, 9, 3))"),
    ],
)
def test_a_stored_nan_gives_no_wrong_answer(dialect, value, real_engine):
    real_engine(Dialect(dialect))
    case = on_events(dialect, f"SELECT id, {value} FROM events GROUP BY id", odd=["NaN"])
    (judged,) = judgements(Trial(case), Dialect(dialect))
    assert judged.agreement is Agreement.BOTH_FAIL or judged.account == "past a stated limit"


@pytest.mark.parametrize("odd", ["NaN", "+Inf", "-Inf"])
@pytest.mark.parametrize("value", ["bar(latency, 0, 1000, 10)", "formatReadableTimeDelta(latency)"])
def test_clickhouse_formats_what_is_not_finite(value, odd, real_engine):
    real_engine(Dialect.CLICKHOUSE)
    case = on_events("clickhouse", f"SELECT id, {value} FROM events", odd=[odd])
    (judged,) = judgements(Trial(case), Dialect.CLICKHOUSE)
    assert judged.agreement is Agreement.SAME


def test_a_wider_default_widens_postgresqls_lead(real_engine):
    real_engine(Dialect.POSTGRES)
    text = "SELECT id, lead(status, 1, 5000000000) OVER (ORDER BY id) FROM events"
    (judged,) = judgements(Trial(on_events("postgres", text)), Dialect.POSTGRES)
    assert judged.agreement is Agreement.SAME


def test_clickhouses_clock_has_whole_seconds(real_engine):
    """Between seconds, the window still starts on one, and so holds the rows on its edge."""
    real_engine(Dialect.CLICKHOUSE)
    text = "SELECT count(), max(now()), max(now64()) FROM events WHERE ts >= now() - 60"
    case = on_events("clickhouse", text, start=START + 60_345)
    (judged,) = judgements(Trial(case), Dialect.CLICKHOUSE)
    assert judged.agreement is Agreement.SAME
    assert judged.answer.result.rows[0][1] == NOW + timedelta(seconds=60)


def test_a_case_shrinks_to_one_plain_query():
    strategy, smallest = sql_cases(dialect=Dialect.DUCKDB), []

    def still_fails(case):
        texts = [query["sql"] for query in case.workload["queries"]]
        if fails := any("GROUP BY" in text for text in texts):
            smallest[:] = texts
        if smallest == [PLAINEST]:
            raise StopShrinking
        return fails

    number = next(n for n in range(9) if still_fails(draw(strategy, 1, n)))
    assert smallest != [PLAINEST]
    shrink(strategy, drawn(strategy, 1, number)[1], still_fails)
    assert smallest == [PLAINEST]
