"""`validate_plan`: everything that must hold of a plan, whoever built it, accuracy aside."""

from collections import Counter
from collections.abc import Iterator

from planner.ir.plan import Lifetime, Node, Plan, Timing
from planner.ir.schedule import Maintenance
from planner.optimizer.capabilities import Capabilities
from planner.optimizer.validation.derivation import derivation_problem
from planner.optimizer.validation.edges import physical_rejection, state_rejection


def validate_plan(plan: Plan) -> list[str]:
    """What is wrong with the plan. An empty list means that it computes every query."""
    readers = Counter(each for node in plan.nodes for each in node.inputs)
    readers.update(plan.roots.values())
    capabilities = Capabilities(plan.workload)
    problems = [
        f"node {index}, {node.computation.operator.describe()}: {problem}"
        for index, node in enumerate(plan.nodes)
        for problem in _node_problems(plan, index, readers[index], capabilities)
    ]
    return problems + list(_root_problems(plan))


def _node_problems(
    plan: Plan, index: int, readers: int, capabilities: Capabilities
) -> Iterator[str]:
    node = plan.nodes[index]
    computation, placement = node.computation, node.placement
    if problem := derivation_problem(computation):
        yield problem
        return
    if reason := capabilities.problem(computation, placement):
        yield f"the deployment cannot run it ({reason})"
    yield from _lifetime_problems(node, readers)
    if len(node.inputs) != len(computation.operands):
        yield f"it has {len(node.inputs)} inputs for {len(computation.operands)} operands"
        return
    for operand, source in zip(computation.operands, node.inputs, strict=True):
        if not 0 <= source < index:
            yield f"its input {source} is not an earlier node, so it dangles or closes a cycle"
            continue
        producer = plan.nodes[source]
        if producer.computation.result != operand:
            yield f"it needs {operand.text}, and node {source} gives something else"
        elif not derivation_problem(producer.computation) and (
            rejection := state_rejection(computation, producer.computation)
            or physical_rejection(computation, placement, producer.computation, producer.placement)
        ):
            yield f"it cannot read node {source} ({rejection})"


def _lifetime_problems(node: Node, readers: int) -> Iterator[str]:
    computation, placement = node.computation, node.placement
    context = placement.context
    if not readers:
        yield "nothing reads it"
    if computation.is_store != (placement.lifetime is Lifetime.ACROSS_EVALUATIONS):
        yield "stores, and only stores, live across evaluations"
    if computation.is_store and not (
        context == computation.maintenance and placement.demand == context.demand
    ):
        yield "a store must be filled one step at a time, by the maintenance of its layout"
    if placement.timing is Timing.QUERY:
        if placement.lifetime is Lifetime.NONE and readers > 1:
            yield f"it has {readers} consumers, so it must live for one evaluation"
    elif placement.lifetime is Lifetime.ONE_EVALUATION or not isinstance(context, Maintenance):
        yield "ingestion time has no evaluations"


def _root_problems(plan: Plan) -> Iterator[str]:
    queries = {query.id: query for query in plan.workload.queries}
    for name in sorted(plan.roots.keys() - queries.keys()):
        yield f"root {name}: the workload has no such query"
    for name, query in queries.items():
        if not 0 <= plan.roots.get(name, -1) < len(plan.nodes):
            yield f"query {name}: it has no root"
            continue
        root = plan.nodes[plan.roots[name]]
        if root.computation.result != query.expr:
            yield f"query {name}: its root gives {root.computation.result.text}"
        if root.placement.context != query.schedule:
            yield f"query {name}: its root runs in another context"
        elif not root.placement.demand.covers(query.schedule.demand):
            yield f"query {name}: its root does not give every step"
