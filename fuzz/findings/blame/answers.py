"""Finds where a plan's answer goes wrong, by computing its nodes as they are written.

Each node in turn, from the roots down, is computed from raw data with no rule. If the answer is
still wrong, that stays. The lowest node that could not be changed so is wrong on right inputs.
"""

from collections.abc import Mapping
from dataclasses import replace

from fuzz.findings.blame.verdicts import Step, WrongResult
from fuzz.relations.wrong import WrongAnswer
from fuzz.witnesses.site import Site, reached_plan
from planner import operators as op
from planner.ir.expr import postorder, walk
from planner.ir.plan import Computation, Node, Plan
from planner.optimizer.memo.memo import AS_WRITTEN


def wrong_node(wrong: WrongAnswer, origins: Mapping[Computation, str]) -> WrongResult | None:
    """None if the plan gives what its baseline does."""
    workload = wrong.plan.workload
    workload = replace(workload, deployment=replace(workload.deployment, raw_retained=True))
    plan = replace(wrong.plan, workload=workload)
    if (query := _first_wrong(plan, wrong)) is None:
        return None
    only = tuple(asked for asked in workload.queries if asked.id == query)
    alone = Plan(replace(workload, queries=only), plan.nodes, {query: plan.roots[query]})
    # What a recording rule writes may be what the query is wrong on.
    plan = alone if _first_wrong(alone, wrong) else plan

    needed = []
    for index in reversed(range(len(plan.nodes))):
        if index in _below(plan, *plan.roots.values()) and _can_be_written(plan, index):
            plainer = _as_written(plan, index)
            if _first_wrong(plainer, wrong):
                plan = plainer
            else:
                needed.append(index)
    guilty = needed[-1] if needed else plan.roots[query]
    steps = [plan.nodes[index].computation for index in _chain(plan, guilty)]
    rules = dict.fromkeys(origins.get(step, AS_WRITTEN) for step in steps)
    rules.pop(AS_WRITTEN, None)
    return WrongResult(rules=tuple(rules), node=Step.of(steps[0]))


def _first_wrong(plan: Plan, run: WrongAnswer) -> str | None:
    return replace(run, plan=_in_order(plan)).query_unlike_baseline()


def _below(plan: Plan, *roots: int) -> list[int]:
    return list(postorder(roots, lambda index: plan.nodes[index].inputs))


def _in_order(plan: Plan) -> Plan:
    """Nodes keep their numbers while they are replaced, so an input may come after its reader."""
    place = {index: n for n, index in enumerate(_below(plan, *plan.roots.values()))}
    nodes = tuple(
        replace(node, inputs=tuple(place[source] for source in node.inputs))
        for index in place
        for node in [plan.nodes[index]]
    )
    return reached_plan(Plan(plan.workload, nodes, {q: place[n] for q, n in plan.roots.items()}))


def _can_be_written(plan: Plan, index: int) -> bool:
    """Whether a query could ask for the node's result, or for a statistic of it, and it is not
    computed that way already."""
    result = plan.nodes[index].computation.result
    parts = walk(*result.inputs) if isinstance(result.operator, op.SummaryAgg) else walk(result)
    return all(isinstance(part.operator, op.QueryOperator) for part in parts) and not all(
        _is_direct(plan.nodes[source].computation) for source in _below(plan, index)
    )


def _is_direct(computation: Computation) -> bool:
    direct = Computation.direct(computation.result, computation.size)
    return computation == direct and not computation.is_store


def _as_written(plan: Plan, index: int) -> Plan:
    site, node = Site(plan, plan.workload.queries[0], index), plan.nodes[index]
    written = site.nodes[site.as_written(node.computation.result, node.placement)]
    direct = replace(written.computation, size=node.computation.size)
    site.nodes[index] = Node(direct, node.placement, written.inputs)
    return replace(plan, nodes=tuple(site.nodes))


def _chain(plan: Plan, guilty: int) -> list[int]:
    """The node, what it reads, and what reads it up to a result that the query names itself."""
    own = set(walk(*(query.expr for query in plan.workload.queries)))
    reached = _below(plan, *plan.roots.values())
    above = [guilty]
    while plan.nodes[above[-1]].computation.result not in own:
        above.append(next(index for index in reached if above[-1] in plan.nodes[index].inputs))
    fresh = [index for index in reversed(_below(plan, guilty)) if not _is_plain(plan.nodes[index])]
    return [guilty, *fresh, *above]


def _is_plain(node: Node) -> bool:
    """A rule that makes up a group is also the origin of that group as it is written."""
    operator = node.computation.operator
    return isinstance(operator, op.QueryOperator) and _is_direct(node.computation)
