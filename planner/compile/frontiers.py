"""A plan's legal frontiers: the other sets of stores that its query DAGs could read.

Each is a whole plan, with the sketches and rewrites that the selected plan chose or with none.
Independent components are listed apart, since a workload's frontiers are the product of theirs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import fsum
from time import monotonic

from planner import operators as op
from planner.compile.cuts import Cuts, Ways, for_queries
from planner.compile.split import CompiledPlan, compile_plan
from planner.ir.options import Search
from planner.ir.plan import Computation, Plan
from planner.optimizer.cost.plan_cost import node_costs, plan_cost
from planner.optimizer.physical.space import Selection, Space
from planner.optimizer.pipeline import Planner
from planner.optimizer.selection.components import Component, components
from planner.optimizer.selection.feasibility import safest
from planner.optimizer.selection.prices import Prices, price
from planner.optimizer.selection.select import select

_RESERVED = 3
"""The selected frontier and the two extremes."""


@dataclass(frozen=True, slots=True)
class Frontier:
    compiled: CompiledPlan
    """Of one component's queries."""
    cost: float
    selected: bool

    @property
    def stores(self) -> list[int]:
        return sorted({index for context in self.compiled.contexts for index in context.frontier})

    @property
    def identity(self) -> frozenset[Computation]:
        return frozenset(self.compiled.plan.nodes[index].computation for index in self.stores)

    @property
    def query_cost(self) -> float:
        """The part of the cost that is paid while a query waits."""
        costs = node_costs(self.compiled.plan)
        return fsum(costs[n].total for context in self.compiled.contexts for n in context.query)

    @property
    def query_nodes(self) -> list[Computation]:
        """What the query DAGs do with data."""
        nodes = self.compiled.plan.nodes
        done = (nodes[n].computation for context in self.compiled.contexts for n in context.query)
        return [node for node in done if node.result.reads_data]

    @property
    def fully_precomputed(self) -> bool:
        reads = (isinstance(node.operator, op.ReadKept) for node in self.query_nodes)
        return bool(self.stores) and all(reads)


@dataclass(frozen=True, slots=True)
class Listing:
    """One component's frontiers, from query-only to fully precomputed."""

    frontiers: tuple[Frontier, ...]
    bound_hit: bool
    timed_out: bool
    """Whether some were completed without a search, and so may cost more than they need to."""


def list_frontiers(
    space: Space,
    selection: Selection,
    planner: Planner,
    limit: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Listing]:
    """At most `limit` for each component of Stage 2's `space`. The limit is three or more."""
    assert limit >= _RESERVED
    deadline = planner.budget().deadline
    parts = components(space)
    listings = []
    for done, component in enumerate(parts):
        progress(done, len(parts))
        listings.append(_listing(space, component, selection, planner, limit, deadline))
    return listings


def _listing(
    whole: Space,
    component: Component,
    selection: Selection,
    planner: Planner,
    limit: int,
    deadline: float,
) -> Listing:
    def frontier(plan: Plan, *, selected: bool) -> Frontier:
        compiled = compile_plan(plan, accuracy_ignored=planner.ignore_accuracy_guarantees)
        return Frontier(compiled, plan_cost(plan), selected)

    chosen = Selection({q.id: selection.roots[q.id] for q in component.queries}, selection.inputs)
    used = {whole.candidates[number].computation for number in chosen.reached()}
    sizes = {None, *(node.size for node in used)}
    others = (
        number
        for number in component.numbers
        for computation in [whole.candidates[number].computation]
        if computation.size not in sizes or (_is_rewrite(computation) and computation not in used)
    )
    space = for_queries(whole, {query: whole.roots[query] for query in chosen.roots}, others)
    ours = frontier(space.plan(chosen, space.memo.workload), selected=True)

    prices = price(space)
    cuts = Cuts(space, prices, limit)
    found, timed_out = {ours.identity: ours}, False
    for way in cuts.together(_accurate_cuts(space, prices, cuts)).values():
        confined = cuts.confined(dict(zip(space.roots, way.parts, strict=True)))
        if not all(confined.roots.values()):
            continue
        outcome = select(
            confined,
            method=Search.MILP,
            time_limit=deadline - monotonic(),
            ignore_accuracy=planner.ignore_accuracy_guarantees,
            progress=lambda done, total: None,
        )
        if outcome.selected:
            timed_out |= not outcome.selected.found.optimal
            new = frontier(outcome.selected.plan, selected=False)
            old = found.setdefault(new.identity, new)
            if not old.selected and new.cost < old.cost:
                found[new.identity] = new

    ranked = sorted(found.values(), key=lambda listed: (bool(listed.stores), -listed.query_cost))
    if len(ranked) > limit:  # The selected one was not among the cuts.
        furthest = min(ranked, key=lambda listed: len(listed.query_nodes))
        spare = (listed for listed in ranked if listed.stores and listed not in (ours, furthest))
        ranked.remove(max(spare, key=lambda listed: listed.cost))
    return Listing(tuple(ranked), not cuts.complete or len(found) > limit, timed_out)


def _is_rewrite(computation: Computation) -> bool:
    """Whether it makes its result another way, rather than moving where that is made."""
    match computation.operator:
        case op.KeyFilter() | op.Regroup() | op.Union():
            return True
        case op.Aggregate() | op.Binary():
            return computation.operands != computation.result.inputs
        case _:
            return False


def _accurate_cuts(space: Space, prices: Prices, cuts: Cuts) -> Iterator[Ways]:
    """For each query, its cuts, less those whose sketches were sized for a looser target."""
    for query, roots in space.roots.items():
        ways = cuts.either(roots)
        if any(space.candidates[root].metric for root in roots):
            ways = {
                cut: way
                for cut, way in ways.items()
                if safest(cuts.confined({query: cut}), prices)[0].roots
            }
        yield ways
