"""Each dialect's table: every construct is proved by answers that its real engine gave."""

from functools import cache
from pathlib import Path

import pytest

from fuzz.queries.bench import Bench, disagreement
from fuzz.queries.listing import MARK, with_lists
from fuzz.queries.proofs import plain, proofs, read_answers
from fuzz.queries.tables import NOW
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.forms import OPERATORS
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of
from planner.frontend.sql.translation import translate

DIALECTS = list(Dialect)
ROLES = [(d, role) for d in DIALECTS for role in Role if any(language_of(d).constructs.of(role))]
bench_of = cache(Bench)


@cache
def recorded(dialect):
    return read_answers(Path(__file__).parent / "answers" / f"{dialect}.jsonl")


def proofs_of(dialect, role):
    return [proof for proof in proofs(language_of(dialect)) if proof.construct.role is role]


@pytest.mark.parametrize(("dialect", "role"), ROLES)
def test_every_name_has_a_case_that_uses_it(dialect, role):
    constructs, tables = language_of(dialect).constructs, bench_of(dialect).tables
    assert [construct.names for construct in constructs.of(role) if not construct.cases] == []
    if role is Role.TYPE:
        return
    unproved = {(role, name) for construct in constructs.of(role) for name in construct.names}
    for proof in proofs_of(dialect, role):
        used = translate(proof.ours, dialect, tables, {}).used
        unproved -= used & {(role, name) for name in proof.construct.names}
    assert unproved == set()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_operator_is_one_that_the_parser_gives(dialect):
    listed = language_of(dialect).constructs.of(Role.OPERATOR)
    assert {name for construct in listed for name in construct.names} <= OPERATORS


@pytest.mark.parametrize(("dialect", "role"), ROLES)
def test_each_case_gives_the_recorded_answer(dialect, role):
    bench, answers = bench_of(dialect), recorded(dialect)
    cases = {proof.ours: proof.theirs for proof in proofs_of(dialect, role)}
    assert set(cases.values()) <= answers.keys(), "record them with scripts/record_sql.py"
    found = bench.baselines(list(map(bench.query, cases)))
    problems = {sql: disagreement(sql, answers[cases[sql]], plain(found[sql])) for sql in cases}
    assert {sql: problem for sql, problem in problems.items() if problem} == {}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_recorded_answers_are_the_engines(dialect, real_engine):
    engine, answers = real_engine(dialect), recorded(dialect)
    bench_of(dialect).fill(engine)
    assert answers.keys() == {proof.theirs for proof in proofs(language_of(dialect))}
    problems = {
        sql: disagreement(sql, plain(engine.ask(sql, NOW).rows), rows)
        for sql, rows in answers.items()
    }
    assert {sql: problem for sql, problem in problems.items() if problem} == {}


def test_the_manual_lists_the_tables():
    page = (Path(__file__).parents[2] / "docs" / "sql.md").read_text("utf-8")
    assert MARK in page
    assert page == with_lists(page), "run scripts/list_sql.py"
