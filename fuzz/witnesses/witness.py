"""What a witness is, and how one becomes a whole plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fuzz.case import Chooser, Document
from fuzz.witnesses.site import Site
from fuzz.witnesses.writing import query_keys
from planner.accuracy.check import check_accuracy
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.plan import Plan
from planner.ir.schedule import Schedule, Upkeep
from planner.ir.target import Target
from planner.ir.workload import Query
from planner.validation.plan import validate_plan
from planner.workload import load_document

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


def build(
    witness: Witness, document: Document, plan: Plan, choose: Chooser
) -> tuple[Document, Plan] | None:
    """The workload with one more query, and a checked plan for it that extends `plan`."""
    for query in choose.rotated(plan.workload.queries):
        for site in choose.rotated(list(_sites(plan, query))):
            if derived := witness.derive(site, choose):
                return _finish(site, derived, document)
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


def _finish(site: Site, derived: Derived, document: Document) -> tuple[Document, Plan]:
    root = derived.root
    if isinstance(site.nodes[root].placement.context, Upkeep):
        root = site.kept_for(site.query.schedule, root)
    expr, schedule = site.result_of(root), site.nodes[root].placement.context
    assert isinstance(schedule, Schedule)

    def extended(target: Target | None) -> tuple[Document, Plan]:
        queries = [*document["queries"], query_keys(DERIVED, expr, schedule, target)]
        larger = {**document, "queries": queries}
        return larger, site.assembled(load_document(larger), {**site.plan.roots, DERIVED: root})

    larger, plan = extended(derived.target)
    for problem in validate_plan(plan):
        raise InvalidWitnessError(f"the witness for {expr.text} is invalid: {problem}")
    guarantee = check_accuracy(plan)[DERIVED].guarantee
    if derived.target is None and guarantee and guarantee.error:
        larger, plan = extended(Target(float(f"{guarantee.error.bound * 1.001:.4g}")))
    for query, verdict in check_accuracy(plan).items():
        if verdict.problem:
            raise InvalidWitnessError(f"the witness misses {query}'s target: {verdict.problem}")
    return larger, plan
