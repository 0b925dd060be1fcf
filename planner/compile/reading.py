"""From a record to the plan that it describes. Every reference is checked on the way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from planner.compile import records
from planner.errors import InputError
from planner.ir.expr import Expr
from planner.ir.operator import Physical
from planner.ir.plan import Computation, Node, Placement, Plan, Size
from planner.ir.schedule import Context, Maintenance, Schedule
from planner.ir.target import ErrorKind, Target
from planner.ir.time import Demand, Grid
from planner.ir.wire import wire_name
from planner.ir.workload import Query, Role, Usage, Workload
from planner.sketches import FAMILIES, size_rank

_MAX_EXPANSION = 500
"""Characters of expression text for each byte of the file. A table can double its text with each
row, while the longest chain that a query may have comes to less than 200."""

T = TypeVar("T")


def check_references(record: records.PlanRecord) -> None:
    """Both tables must be DAGs with their inputs first, and each query must point into them."""
    for kind, ids in (
        ("context", [row.id for row in record.contexts]),
        ("node", [row.id for row in record.nodes]),
        ("expression", [row.id for row in record.expressions]),
    ):
        for index, found in enumerate(ids):
            if found != index:
                raise InputError(f"a dangling {kind}: {index} is gone, and {found} is in its place")
    _check_dag("node", [row.inputs for row in record.nodes])
    _check_dag("expression", [row.inputs for row in record.expressions])
    for query in record.queries:
        _at(record.expressions, query.expression, f"query {query.id}", "expression")
        _at(record.contexts, query.context, f"query {query.id}", "context")


def _check_dag(kind: str, inputs: Sequence[Sequence[int]]) -> None:
    edges = [(index, source) for index, sources in enumerate(inputs) for source in sources]
    for index, source in edges:
        if not 0 <= source < len(inputs):
            raise InputError(f"a dangling input: {kind} {index} reads {source}, which is not there")
    try:
        TopologicalSorter(dict(enumerate(inputs))).prepare()
    except CycleError as error:
        cycle = " → ".join(map(str, error.args[1]))
        raise InputError(f"a cycle: its {kind}s feed each other, {cycle:.200}") from None
    for index, source in edges:
        if source > index:
            raise InputError(f"{kind} {index} comes before its input {source}")


def read_expressions(record: records.PlanRecord, file_size: int) -> list[Expr]:
    exprs: list[Expr] = []
    room = _MAX_EXPANSION * file_size
    for row in record.expressions:
        inputs = tuple(exprs[index] for index in row.inputs)
        if (room := room - sum(len(each.text) for each in inputs)) < 0:
            raise InputError(f"expression {row.id} is larger than any query could make it")
        operator, types = row.operator, tuple(operand.type for operand in inputs)
        if isinstance(operator, Physical) or not operator.accepts(types):
            kind, given = wire_name(type(operator)), ", ".join(types)
            raise InputError(
                f"expression {row.id}: {kind} cannot have {len(types)} inputs ({given})"
            )
        exprs.append(Expr(operator, inputs))
    return exprs


def read_plan(record: records.PlanRecord, exprs: Sequence[Expr]) -> Plan:
    """The references have been checked. The plan may still be invalid."""
    schedules = [context.schedule for context in record.contexts]
    queries = tuple(
        Query(
            q.id,
            q.text,
            exprs[q.expression],
            schedules[q.context],
            _target(q, record),
            title=q.title,
            usage=Usage(Role.RECORDING_RULE, q.recording) if q.recording else Usage(),
            sql=q.sql,
        )
        for q in record.queries
    )
    nodes: list[Node] = []
    for row in record.nodes:
        owner = f"node {row.id}"
        computation = Computation(
            _at(exprs, row.result, owner, "expression"),
            row.operator,
            tuple(nodes[index].computation.result for index in row.inputs),
            _listed(row.size, owner) if row.size else None,
            _grid(row.layout, schedules, owner) if row.layout else None,
        )
        asked = row.demand
        demand = Demand(_grid(asked.grid, schedules, owner), asked.near, asked.far, asked.at)
        placement = Placement(row.timing, row.lifetime, _context(row, schedules, owner), demand)
        nodes.append(Node(computation, placement, row.inputs))
    rooted = Counter(query for context in record.contexts for query in context.roots)
    for query, count in rooted.most_common(1):
        if count > 1:
            raise InputError(f"query {query} has a root in {count} contexts")
    roots = {query: root for context in record.contexts for query, root in context.roots.items()}
    return Plan(Workload(queries, record.facts, record.deployment), tuple(nodes), roots)


def _target(query: records.QueryRecord, record: records.PlanRecord) -> Target | None:
    """A target with no metric once took `frequency` too, and the plans of that time still run."""
    stated = record.guarantees.get(query.id)
    if query.target and not query.target.metric and stated and stated.metric is ErrorKind.FREQUENCY:
        return (
            query.target if record.accuracy_ignored else replace(query.target, metric=stated.metric)
        )
    return query.target


def _context(row: records.NodeRecord, schedules: Sequence[Schedule], owner: str) -> Context:
    if row.upkeep and row.context is None:
        return Maintenance(_grid(row.upkeep, schedules, owner))
    if row.upkeep or row.context is None:
        raise InputError(f"{owner} must have either `context` or `upkeep`")
    return _at(schedules, row.context, owner, "context")


def _grid(grid: records.GridRecord, schedules: Sequence[Schedule], owner: str) -> Grid:
    if not 0 <= grid.offset < grid.step:
        raise InputError(f"{owner} has a grid with step {grid.step} and offset {grid.offset}")
    if grid.phase_of is None:
        return Grid(grid.step, grid.offset)
    if not (anchor := _at(schedules, grid.phase_of, owner, "context").demand.grid.anchor):
        raise InputError(f"{owner} follows context {grid.phase_of}, which has no undeclared phase")
    return Grid(grid.step, grid.offset, anchor)


def _listed(size: Size, owner: str) -> Size:
    """The family's own value, whose parameter may be an int."""
    if size.family not in FAMILIES:
        raise InputError(f"mismatched state type: {owner} has no known family, but {size.family!r}")
    family = FAMILIES[size.family]
    if size.parameter not in family.parameters:
        shown = family.format(size)
        raise InputError(f"relabelled sketch parameters: {owner} has {shown}, no listed size")
    return Size(size.family, family.parameters[size_rank(size)], size.heap)


def _at(items: Sequence[T], index: int, owner: str, kind: str) -> T:
    if not 0 <= index < len(items):
        raise InputError(f"a dangling reference: {owner} names {kind} {index}, which is not there")
    return items[index]
