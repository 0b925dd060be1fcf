"""What must hold of a plan that was read from a file, and of what the file says about it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from planner import operators as op
from planner.analysis.statistics import accumulator_for
from planner.compile import records
from planner.compile.codec import encode
from planner.compile.split import CompiledPlan
from planner.compile.writing import Places
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Node, Plan, Size
from planner.ir.time import format_duration
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.physical.baseline import baseline_plan
from planner.optimizer.validation.plan import validate_plan
from planner.sketches import FAMILIES, format_size

_STATE_TYPE = "mismatched state type"
_PARAMETERS = "relabelled sketch parameters"
_ROUNDING = 1 + 1e-8


def plan_problems(plan: Plan) -> Iterator[str]:
    if problems := validate_plan(plan):
        # These only put a better name to what is already known to be wrong.
        for index, node in enumerate(plan.nodes):
            yield from _state_problems(index, node, plan)
        yield from problems
    yield from _excess_demands(plan)


def _state_problems(index: int, node: Node, plan: Plan) -> Iterator[str]:
    computation = node.computation
    holds = _summary(computation.result.operator)
    if (builds := _summary(computation.operator)) and holds and builds != holds:
        yield f"{_STATE_TYPE}: node {index} builds {builds} state, and its result is {holds} state"
    if isinstance(computation.operator, op.FinalizeExactAccumulator):
        holds = accumulator_for(computation.operator.statistic)
    for source in node.inputs:
        producer = plan.nodes[source].computation
        if holds and (given := _summary(producer.result.operator)) and given != holds:
            yield f"{_STATE_TYPE}: node {index} needs {holds} state, and node {source} has {given}"
        if computation.size and producer.size and computation.size != producer.size:
            ours, theirs = format_size(computation.size), format_size(producer.size)
            yield f"{_PARAMETERS}: node {index} has {ours}, and its input {source} has {theirs}"


def _summary(operator: op.Operator) -> op.Summary | None:
    return getattr(operator, "summary", None)


def _excess_demands(plan: Plan) -> Iterator[str]:
    """A node may make more than is read, but one that outdoes every baseline may never finish."""

    def steps(node: Node) -> int:
        stream = node.computation.result.type is ValueType.STREAM
        return 1 if stream else node.placement.demand.steps

    workload = plan.workload
    asked = [node for query in workload.queries for node in baseline_plan(query, workload).nodes]
    span = max((node.placement.demand.span for node in asked), default=0)
    most = max(map(steps, asked), default=0)
    for index, node in enumerate(plan.nodes):
        if node.placement.demand.span > span or steps(node) > most:
            yield f"node {index} makes {node.placement.demand}, which is more than any query needs"


def split_problems(
    record: records.PlanRecord, exprs: Sequence[Expr], compiled: CompiledPlan
) -> Iterator[str]:
    """Each context's DAGs and frontier must be the ones that its nodes give."""
    places = Places.of(exprs, [context.schedule for context in record.contexts])
    for context in compiled.contexts:
        true = places.context(context, compiled.stores)
        stated = record.contexts[true.id]
        for part in ("precompute", "query", "roots"):
            if getattr(stated, part) != getattr(true, part):
                yield f"context {true.id}: its `{part}` is not what its queries reach"
        for part in ("frontier", "inner_stores"):
            ours, theirs = getattr(true, part), getattr(stated, part)
            if (nodes := [store.node for store in ours]) != [store.node for store in theirs]:
                yield f"context {true.id}: its `{part}` must list the nodes {nodes}"
                continue
            for pair in zip(theirs, ours, strict=True):
                yield from _store_problems(*pair, f"context {true.id}")


def _store_problems(
    stated: records.StoreRecord, true: records.StoreRecord, context: str
) -> Iterator[str]:
    says = f"{context} says that node {true.node}"
    if stated.state != true.state:
        theirs, ours = (f"{s.state} state" if s.state else "values" for s in (stated, true))
        yield f"{_STATE_TYPE}: {says} keeps {theirs}, and it keeps {ours}"
    if stated.size != true.size:
        theirs, ours = (_sizes([s.size] if s.size else []) for s in (stated, true))
        yield f"{_PARAMETERS}: {says} keeps {theirs}, and it keeps {ours}"
    if stated.retention != true.retention:
        change = "shortened" if stated.retention < true.retention else "lengthened"
        theirs, ours = (format_duration(s.retention) for s in (stated, true))
        yield f"{change} retention: {says} keeps {theirs}, and its readers need {ours}"
    if replace(stated, comment=true.comment) != true:
        written = encode(true, records.StoreRecord)
        ours = json.dumps({key: written[key] for key in ("keys", "layout", "timing")})
        yield f"mismatched keys, layout or timing: in {context}, node {true.node} must have {ours}"


def accuracy_problems(
    plan: Plan, stated: Mapping[str, records.GuaranteeRecord], accuracy_ignored: bool
) -> Iterator[str]:
    for query in sorted(stated.keys() - plan.roots.keys()):
        yield f"there is a guarantee for {query}, which is not one of its queries"
    for query, verdict in check_accuracy(plan).items():
        claim = stated.get(query, records.GuaranteeRecord(()))
        true = records.guarantee_record(plan, query, verdict) or records.GuaranteeRecord(())
        if claim.sketches != true.sketches:
            yield (
                f"{_PARAMETERS}: the guarantee of query {query} rests on "
                f"{_sizes(claim.sketches)}, and its nodes have {_sizes(true.sketches)}"
            )
        elif claim.metric and not (
            claim.metric is true.metric
            and true.max_error <= claim.max_error * _ROUNDING
            and true.failure_probability <= claim.failure_probability * _ROUNDING
        ):
            yield (
                f"{_PARAMETERS}: query {query} is promised {claim.metric} error "
                f"{claim.max_error:.4g} with δ = {claim.failure_probability:.4g}, which "
                f"{_sizes(true.sketches)} cannot give"
            )
        if verdict.problem and not accuracy_ignored:
            yield f"query {query} misses its target: {verdict.problem}"


def _sizes(sizes: Sequence[Size]) -> str:
    texts = (format_size(size) if size.family in FAMILIES else size.family for size in sizes)
    return " and ".join(texts) or "no sketch"
