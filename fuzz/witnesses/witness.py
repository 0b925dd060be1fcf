"""What a witness is, and how one becomes a whole plan."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from fuzz.case import Chooser, Document
from fuzz.witnesses.site import Site, running_in
from fuzz.witnesses.writing import UnwritableError, query_keys, text_keys
from planner import operators as op
from planner.analysis.chains import rows_of
from planner.analysis.selections import selections_in
from planner.errors import InputError
from planner.importers import load_document
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.facts import Facts
from planner.ir.plan import Plan
from planner.ir.schedule import Maintenance, Schedule
from planner.ir.target import Target
from planner.ir.workload import Query, Workload
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.validation.plan import validate_plan

DERIVED = "derived"
"""The id of the query that a witness adds."""


class InvalidWitnessError(Exception):
    """A witness failed validation, its target or its answers. The harness may be at fault."""


@dataclass(frozen=True, slots=True)
class Derived:
    """The node that answers the new query. Its result and context say what that query is.

    Without a `target`, the query asks for just the accuracy that the node has.
    """

    root: int
    target: Target | None = None


@dataclass(frozen=True, slots=True)
class Witness:
    """`derive` adds nodes at a site, or gives None where the site is not of its kind.

    Where it needs results that workloads seldom have, `prepare` gives the queries
    that take a query's place before the workload is planned.
    """

    name: str
    summary: str
    derive: Callable[[Site, Chooser], Derived | None]
    prepare: Callable[[Expr, Chooser], Sequence[Expr]] | None = None
    rule: str | None = None
    """The name of the rule that should make it needless, for a finding to name."""


def build(
    witness: Witness,
    document: Document,
    plan: Plan,
    choose: Chooser,
    load: Callable[[Document], Workload] = load_document,
) -> tuple[Document, Plan] | None:
    """The workload with one more query, and a checked plan for it that extends `plan`."""
    for query in choose.rotated(plan.workload.queries):
        for site in choose.rotated(list(_sites(plan, query))):
            if derived := witness.derive(site, choose):
                with suppress(UnwritableError):
                    return _finish(site, derived, document, load)
    return None


def _sites(plan: Plan, query: Query) -> Iterator[Site]:
    """The query's nodes that run at all of its times: in its own context, or in a store's."""
    for index in reversed(list(postorder([plan.roots[query.id]], lambda n: plan.nodes[n].inputs))):
        node = plan.nodes[index]
        wanted = node.placement.context.demand
        if (
            node.computation.result.type not in (ValueType.STORE, ValueType.STREAM)
            and node.placement.demand.covers(wanted)
            and wanted.grid.contains(query.schedule.demand.grid)
        ):
            yield Site(plan, query, index)


def _finish(
    site: Site, derived: Derived, document: Document, load: Callable[[Document], Workload]
) -> tuple[Document, Plan]:
    expr, context = site.result_of(derived.root), site.nodes[derived.root].placement.context
    schedule = context if isinstance(context, Schedule) else site.query.schedule
    entry = next(entry for entry in document["queries"] if entry["id"] == site.query.id)
    text = entry if expr.type is ValueType.TABLE else text_keys(expr)

    def extended(target: Target | None) -> tuple[Document, Plan]:
        queries = [*document["queries"], query_keys(DERIVED, text, schedule, target)]
        larger = {**document, "queries": queries}
        with writing(expr, site.plan.workload.facts):
            workload = load(larger)
        root = _root(site, derived.root, workload.queries[-1])
        return larger, site.assembled(workload, {**site.plan.roots, DERIVED: root})

    larger, plan = extended(derived.target)
    for problem in validate_plan(plan):
        raise InvalidWitnessError(f"the witness for {expr.text} is invalid: {problem}")
    guarantee = check_accuracy(plan)[DERIVED].guarantee
    if derived.target is None and guarantee and guarantee.error:
        bound, metric = float(f"{guarantee.error.bound * 1.001:.4g}"), guarantee.error.metric
        larger, plan = extended(Target(bound, metric=None if Target(1).accepts(metric) else metric))
    for query, verdict in check_accuracy(plan).items():
        if verdict.problem:
            raise InvalidWitnessError(f"the witness misses {query}'s target: {verdict.problem}")
    return larger, plan


@contextmanager
def writing(subject: Expr, facts: Facts) -> Iterator[None]:
    """Around the loading of a query that was written for `subject`. It must load if it is plain."""
    try:
        yield
    except InputError:
        if _is_plain(subject, facts):
            raise
        raise UnwritableError("DuckDB's dialect does not list all that translations use") from None


def _is_plain(subject: Expr, facts: Facts) -> bool:
    """Whether its keys, values and tests are of columns alone, and no text looks like a number."""
    texts = [
        label
        for expr in walk(subject)
        if isinstance(expr.operator, op.Aggregate)
        for label in expr.operator.grouping.labels
    ]
    for selection in selections_in(subject):
        if not selection.rows:
            return True
        texts += [selection.rows.value, *(matcher.label for matcher in selection.matchers)]
        for matcher in selection.matchers:
            column = facts.table(selection).columns.get(matcher.label)
            if column and column.type == "TEXT" and re.search(r"\d", matcher.value):
                return False
    return all(re.fullmatch(r"\w+|\(\w+ IS NULL\) IS TRUE", text) for text in texts)


def _root(site: Site, derived: int, query: Query) -> int:
    """The node that answers the query. In SQL, a residual query over the derived vectors."""

    def on_schedule(index: int) -> int:
        kept = isinstance(site.nodes[index].placement.context, Maintenance)
        return site.kept_for(query.schedule, index) if kept else index

    result, wanted, placed = (
        site.result_of(derived),
        query.expr.inputs,
        site.nodes[derived].placement,
    )
    if query.expr.type is not ValueType.TABLE or result.type is ValueType.TABLE:
        return on_schedule(derived)
    if result not in wanted and rows_of(result.inputs[0]):
        if not _is_plain(result, site.plan.workload.facts):
            raise UnwritableError("DuckDB's dialect translates a translation otherwise")
        raise InvalidWitnessError(f"{result.text} is written as SQL that reads {wanted}")
    if result not in wanted and site.metric(derived):
        raise UnwritableError("a residual query does no arithmetic on an estimate")

    here = running_in(query.schedule)
    beneath = postorder([derived], lambda index: site.nodes[index].inputs)
    own = {
        site.result_of(n): n for n in beneath if site.nodes[n].placement.context == placed.context
    }
    if own.keys().isdisjoint(wanted):
        raise UnwritableError("the lowering finds another way to this result")
    # SQL also wants the groups that have no value, and may need a count to find them.
    known = {e: n for e, n in site.neighbours(here).items() if not site.metric(n)} | own
    if not (site.deployment.raw_retained or known.keys() >= set(wanted)):
        raise UnwritableError("the plan cannot tell which groups exist")
    inputs = (on_schedule(known[e]) if e in known else site.as_written(e, here) for e in wanted)
    return site.apply(query.expr.operator, *inputs, at=here)
