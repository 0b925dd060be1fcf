"""Whatever export lets a view compute, ClickHouse computes for the worst rows too."""

import random
import re
from itertools import product

import pytest

from planner.frontend.clickhouse.declining import Declined
from planner.frontend.clickhouse.functions import mergeable
from planner.frontend.clickhouse.parsing import parse_expression
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.storable import is_condition, stored_arguments, unstorable
from planner.frontend.clickhouse.syntax import Kind, call, column
from tests.clickhouse.exporting import NOW, assert_same, chosen

COLUMNS = {
    "u8": ("UInt8", "0", "255", "1"),
    "i8": ("Int8", "-128", "-1", "0"),
    "u32": ("UInt32", "4294967295", "0", "7"),
    "i64": ("Int64", "-9223372036854775808", "9223372036854775807", "-1"),
    "u64": ("UInt64", "0", "18446744073709551615", "1"),
    "maybe": ("Nullable(Int32)", "NULL", "-2147483648", "0"),
    "f": ("Float64", "nan", "-inf", "1e300"),
    "d32": ("Decimal(9, 4)", "'99999.9999'", "0", "'-99999.9999'"),
    "d64": ("Decimal(12, 2)", "'9999999999.99'", "'-9999999999.99'", "0"),
    "d128": ("Decimal(38, 10)", "0", f"'{'9' * 28}'", f"'-{'9' * 28}'"),
    "s": ("String", "''", r"'(\\'", r"'\xff\0'"),
    "lc": ("LowCardinality(Nullable(String))", "'x'", "NULL", "'-1'"),
    "fixed": ("FixedString(2)", "''", "'ab'", r"'\xff'"),
    "e": ("Enum8('a' = 1, 'b' = -2)", "'a'", "'b'", "'a'"),
    "d": ("Date", "'1970-01-01'", "'2149-06-06'", "'2024-01-01'"),
    "t": ("DateTime", "0", "4294967295", "1"),
    "t64": ("DateTime64(6)", "'1900-01-01 00:00:00'", "'2299-12-31 00:00:00'", "0"),
    "ip": ("IPv4", "'0.0.0.0'", "'255.255.255.255'", "'1.2.3.4'"),
    "tags": ("Array(String)", "[]", "['']", "['a', 'b']"),
    "sizes": ("Array(Int64)", "[-1]", "[]", "[0, 9223372036854775807]"),
    "m": ("Map(LowCardinality(String), String)", "map()", "map('a', '')", "map('', 'x')"),
}
CONSTANTS = r"0 2 -1 100000 1.5 NULL 'a' '7' '(' '\\' '2024-01-01' 'UTC' '1.2.3.4' (1,2) ['a']"
UNARY = """
    not negate abs sign sqrt log round floor roundToExp2 roundDuration isNull isNaN empty length
    lengthUTF8 lower lowerUTF8 trimBoth domain path toString toFloat32 toFloat64OrNull toUInt8
    toInt64 toUInt32OrZero toDate toDateTime toUnixTimestamp toUnixTimestamp64Milli assumeNotNull
    mapKeys cityHash64 concat
"""
BINARY = """
    plus minus multiply divide intDiv modulo intDivOrZero moduloOrZero bitAnd pow round equals
    less in and like match hasToken extract extractURLParameter startsWith position substring
    concat splitByChar JSONExtractInt JSONHas simpleJSONExtractString has hasAny mapContains
    arrayElement ifNull nullIf least array toString toDate toDecimal128
"""
FORMS = [
    *(f"{name}({{}})" for name in UNARY.split()),
    *(f"{name}({{}}, {{}})" for name in BINARY.split()),
    *(f"CAST({{}}, '{name}')" for name in ("Float64", "Int32", "String", "Date")),
    "if({}, 1, 2)",
    "multiIf({}, 1, 2)",
    "if(u8, {}, {})",
    "caseWithExpression({}, {}, 1, 2)",
    "dateDiff('second', {}, {})",
    "replaceAll({}, {}, 'x')",
    r"replaceRegexpAll({}, {}, '\\1')",
]
AGGREGATES = """
    count sum avg min sumKahan sumCount sumWithOverflow varPop stddevSampStable skewPop corr
    covarPop argMax groupBitOr bool_and uniq uniqExact uniqCombined uniqUpTo entropy quantile
    quantileTiming quantileBFloat16 quantileTDigest sumArray uniqArray maxMap sumMap avgOrNull
"""
DDL = "CREATE TABLE w ({}) ENGINE = MergeTree ORDER BY tuple()".format(
    ", ".join(f"{name} {kind}" for name, (kind, *_) in COLUMNS.items())
)
SAMPLE = 40
"""Of each form's calls, how many are run."""


@pytest.fixture
def table(session, write):
    rows = zip(*(values for _, *values in COLUMNS.values()), strict=True)
    session.run(DDL)
    session.send("INSERT INTO w VALUES " + ", ".join(f"({', '.join(row)})" for row in rows))
    session.run("SET short_circuit_function_evaluation = 'disable'")
    (analysis,) = chosen(write("w.sql", f"{DDL}; SELECT sum(u8) FROM w")).analyses.values()
    return analysis.blocks[0].rows.table


def resolved(text):
    return parse_expression(text, ()).replaced(
        lambda node: column(node.name) if node.kind is Kind.NAME else None
    )


def failures(session, expressions):
    """A choice between types with nothing in common is a Variant, which can be no key."""
    try:
        types = session.ask(f"SELECT {', '.join(expressions)} FROM w").types
    except UnicodeDecodeError:
        types = [
            row[1] for row in session.ask(f"DESC (SELECT {', '.join(expressions)} FROM w)").rows
        ]
    except RuntimeError as error:
        if len(expressions) == 1:
            return [f"{expressions[0]}: {error!s:.90}"]
        half = len(expressions) // 2
        return failures(session, expressions[:half]) + failures(session, expressions[half:])
    return [text for text, kind in zip(expressions, types, strict=True) if "Variant" in kind]


def test_no_row_fails_an_expression_that_a_view_may_compute(session, table):
    chance, failed, operands = random.Random(1), [], [*COLUMNS, *CONSTANTS.split()]
    for form in FORMS:
        calls = [form.format(*args) for args in product(operands, repeat=form.count("{}"))]
        nodes = map(resolved, chance.sample(calls, len(calls)))
        allowed = (sql(node) for node in nodes if node.columns and not unstorable(node, table))
        if tried := [text for text, _ in zip(allowed, range(SAMPLE), strict=False)]:
            failed += failures(session, tried)
        else:
            assert re.match("toDateTime|CAST.*Date|replaceRegexp", form)
    assert not failed, "\n".join(failed)


def test_no_row_fails_a_state_that_a_view_may_keep(session, table):
    states = [f"countIfState({name})" for name in COLUMNS if is_condition(column(name), table)]
    for name, first, others in product(AGGREGATES.split(), COLUMNS, ([], ["u32"])):
        try:
            args = stored_arguments(mergeable(call(name, *map(column, [first, *others]))), table)
        except Declined:
            continue
        states.append(sql(call(f"{name}State", *args)))
    assert len(states) > 200
    failed = failures(session, [f"toString(finalizeAggregation({state}))" for state in states])
    assert not failed, "\n".join(failed)


def test_queries_that_clickhouse_refuses_spoil_no_view_and_no_insert(session, write):
    ddl = (
        "CREATE TABLE t (ts DateTime, city String, n UInt32, price Decimal(18, 2), "
        "code UInt32 ALIAS city) ENGINE = MergeTree ORDER BY ts"
    )
    wrong = "sum(city) sum(n,n) sumIf(n,city) countIf(n='x') countIf(match(city,'(')) max(price*n)"
    texts = [
        f"SELECT {value} AS v FROM t WHERE ts > now() - INTERVAL 1 DAY AND city != 'huge'"
        for value in ("sum(price * n)", "sum(code)", "uniqUpTo(999)(city)", *wrong.split())
    ]
    choice = chosen(write("q.sql", ";\n".join([ddl, *texts])))
    session.run(f"{ddl}; {choice.scripts.files()['views.sql']}")
    rows = f"({NOW}, 'huge', 4000000000, 9999999999999999), ({NOW}, 'Oslo', 3, 1.25)"
    session.send(f"INSERT INTO t VALUES {rows}")
    original, _ = assert_same(session, texts[0], choice.text(next(iter(choice.analyses))))
    assert float(original.rows[0][0]) == 3.75
