"""DuckDB runs a query's own text, and must give what the baseline makes of its lowering.

`same-answers` then ties the selected plan to that baseline. SQL leaves open which of some tied
rows a LIMIT keeps, and rounding may put a group on either side of a HAVING, so neither is held
against us.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import sqlglot
from sqlglot import exp

from fuzz.case import text_of
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.checking.answers.oracle import disagreement, duckdb_answer
from planner.frontend.sql.dialects import Dialect
from planner.ir.expr import Expr, walk
from planner.runtime.answer import Result
from planner.runtime.engine import run_baseline
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import format_time
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_times
from planner.runtime.values import Table

_EVALUATIONS = 2
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ, exp.NEQ)
_NEVER_ROUND = (exp.Count, exp.Min, exp.Max)

UNDECIDED = Outcome(Verdict.INCONCLUSIVE, "rounding or a tie decides the answer")

Ask = Callable[[str], Table | EvaluationError]


class UndecidedError(Exception):
    """The answers differ, and both may be right."""


def _check(trial: Trial) -> Outcome | None:
    case, workload = trial.case, trial.workload
    if not workload.facts.tables:
        return None
    data, outcomes = Rehearsal(workload, case.data, _EVALUATIONS), []
    end = data.end
    for entry, query in zip(case.workload["queries"], workload.queries, strict=True):
        own = entry.get("dialect") == Dialect.DUCKDB
        text = entry["sql"] if own else case.in_duckdb.get(text_of(entry))
        if text is None or (tables := data.tables) is None:
            continue
        *_, last = islice(evaluation_times(query.schedule, case.data.start, end), _EVALUATIONS)
        alone = replace(workload, queries=(query,))
        for answer in run_baseline(alone, Samples.empty(), case.data.start, last, tables):
            if len(ahead := set(_look_ahead(query.expr, answer.time))) > 1:
                continue  # DuckDB sees the later rows for all of a query, or for none of it.
            declared, time = workload.facts.tables, answer.time
            ask = partial(
                duckdb_answer,
                declared=declared,
                tables=tables,
                time=time,
                cut_off=True not in ahead,
            )
            try:
                wrong = difference(answer.result, text, ask)
            except UndecidedError:
                outcomes.append(UNDECIDED)
                continue
            if wrong:
                detail = f"query {query.id}, evaluated at {format_time(time)}: {wrong}"
                return refuted(trial, "an answer is not DuckDB's", detail)
            outcomes.append(HOLDS)
    return HOLDS if HOLDS in outcomes else next(iter(outcomes), None)


def _look_ahead(expr: Expr, time: int) -> Iterator[bool]:
    """For each window, whether it ends later than `time`."""
    for window in (e.operator.window for e in walk(expr) if isinstance(e.operator, op.Range)):
        yield (window.at if isinstance(window.at, int) else time) - window.offset > time


def difference(got: Result, text: str, ask: Ask) -> str | None:
    """How an answer is none that DuckDB could have given, if so."""
    expected, tree = ask(text), sqlglot.parse_one(text, Dialect.DUCKDB.value)
    wrong = disagreement(got, expected, ordered=False)
    if not (isinstance(got, Table) and isinstance(expected, Table)):
        return wrong
    if wrong and tree.args.get("limit") and len(got.rows) == len(expected.rows):
        wrong = None if _are_among(got, ask(_unlimited(tree))) else wrong
    wrong = wrong or _misordered(got, expected, tree)
    inner_limit = any(limit.parent is not tree for limit in tree.find_all(exp.Limit))
    if wrong and (inner_limit or _near_a_threshold(tree, ask)):
        raise UndecidedError
    return wrong


def _unlimited(tree: exp.Expr) -> str:
    whole = tree.copy()
    for clause in ("limit", "offset"):
        whole.set(clause, None)
    return whole.sql(Dialect.DUCKDB.value)


def _are_among(got: Table, whole: Table | EvaluationError) -> bool:
    if not isinstance(whole, Table):
        return False
    left = list(whole.rows)
    for row in got.rows:
        ours = replace(got, rows=[row])
        same = (e for e in left if not disagreement(ours, replace(whole, rows=[e]), ordered=True))
        if (found := next(same, None)) is None:
            return False
        left.remove(found)
    return True


def _misordered(got: Table, expected: Table, tree: exp.Expr) -> str | None:
    """Compares the sort keys that are shown, up to the first that rounding could reorder."""
    names, places = [column.lower() for column in expected.columns], []
    shown = [column.unalias() for column in tree.expressions]
    for key in (term.this for term in (tree.args.get("order") or exp.Order()).expressions):
        if key.is_int:
            places.append(int(key.to_py()) - 1)
        elif isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
            places.append(names.index(key.name.lower()))
        elif key in shown and len(shown) == len(names):
            places.append(shown.index(key))
        else:
            break
        if any(isinstance(row[places[-1]], float) for row in expected.rows):
            break
    ours, theirs = (
        replace(answer, rows=[tuple(row[n] for n in places) for row in answer.rows])
        for answer in (got, expected)
    )
    wrong = disagreement(ours, theirs, ordered=True)
    return wrong and f"in the columns of ORDER BY, {wrong}"


def _near_a_threshold(tree: exp.Expr, ask: Ask) -> bool:
    """Whether the answer depends on a comparison in HAVING whose sides all but meet."""

    def settled(verdict: bool) -> Table | EvaluationError:
        whole = tree.copy()
        for test in [e for h in whole.find_all(exp.Having) for e in h.find_all(*_COMPARISONS)]:
            calls = [
                call for call in test.find_all(exp.AggFunc) if not isinstance(call, _NEVER_ROUND)
            ]
            if calls or not test.find(exp.AggFunc):
                a, b, written = (
                    e.sql(Dialect.DUCKDB.value) for e in (test.this, test.expression, test)
                )
                gap = f"abs(({a}) - ({b})) <= 1e-9 * (1 + abs({b}))"
                near = f"typeof({a}) = 'DOUBLE' AND {gap}"
                choice = f"CASE WHEN {near} THEN {verdict} ELSE {written} END"
                if not test.find_ancestor(exp.Filter) and not test.expression.is_string:
                    test.replace(sqlglot.parse_one(choice, Dialect.DUCKDB.value))
        return ask(_unlimited(whole))

    return disagreement(settled(True), settled(False), ordered=False) is not None


DUCKDB_AGREES = Relation(
    "duckdb-agrees",
    "A SQL query's answers are those that DuckDB gives for its text.",
    _check,
    searches=False,
)
