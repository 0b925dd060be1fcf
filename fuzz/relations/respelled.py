"""Some queries are written another way, and must still share with the rest.

In PromQL that covers the order of matchers and labels, `{__name__="x"}`, parentheses, the place and
case of `by`, and the units of durations. In SQL it covers CTEs, subqueries, aliases, and the order
of terms, lists, keys and the sides of a comparison. The phase is one interval later in both.
"""

from sqlglot.errors import SqlglotError

from fuzz.case import Document
from fuzz.relations.comparison import scales
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.sql_editing import layered, reprinted
from fuzz.relations.trial import Trial
from fuzz.witnesses.writing import UNUSUAL, query_keys, text_keys
from planner.frontend.refusal import QueryError
from planner.frontend.sql.lowering import lower_source
from planner.ir.expr import ValueType
from planner.ir.workload import Query, Workload


def _check(trial: Trial) -> Outcome | None:
    document, workload = trial.case.workload, trial.workload
    pairs = enumerate(zip(document["queries"], workload.queries, strict=True))
    first = trial.chooser()(range(len(document["queries"])))
    queries = (e if (n - first) % 2 else reformatted(e, query, workload) for n, (e, query) in pairs)
    return scales(trial, "respelled", with_queries(document, queries))


def reformatted(entry: Document, query: Query, workload: Workload) -> Document:
    if "sql" not in entry:
        text = text_keys(query.expr, UNUSUAL)
    # Only aggregates are promised to be found through subqueries.
    elif any(operand.type is ValueType.MATRIX for operand in query.expr.inputs) or (
        not _survives_printing(entry, query, workload)
    ):
        text = entry
    else:
        text = layered(entry, workload.facts.tables)
    return query_keys(query.id, text, query.schedule, query.target, UNUSUAL)


def _survives_printing(entry: Document, query: Query, workload: Workload) -> bool:
    assert query.sql
    try:
        printed = lower_source(reprinted(entry)["sql"], query.sql, workload.facts.tables)
    except (QueryError, SqlglotError):
        return False
    return printed.inputs == query.expr.inputs


RESPELLED = Relation("respelled", "Formatting does not change the cost.", _check)
