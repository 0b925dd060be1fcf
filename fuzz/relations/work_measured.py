"""On data that matches the facts, each term of a node's cost is what the runtime counts.

A term is the node's cost with one price at 1 and the rest at 0.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from itertools import islice, product

import numpy as np

from fuzz.relations.comparison import refuted
from fuzz.relations.counting import Between, NodeRun, kept_bytes, series_in, work
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from fuzz.strategies.measured import LABEL_VALUES, SAMPLE_SECONDS
from planner import operators as op
from planner.cardinality import Estimator
from planner.checking.offered import offered_plans
from planner.compile.split import CompiledPlan, compile_plan
from planner.ir.deployment import UnitCosts
from planner.ir.plan import Plan, Timing
from planner.ir.time import DAY, HOUR, SECOND
from planner.optimizer.cost.plan_cost import NodeCost, node_costs
from planner.optimizer.physical.baseline import baseline_plan
from planner.runtime.engine import Engine
from planner.runtime.executor import Executor, Output, Runs
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from planner.runtime.values import Text, Value

_START, _HISTORY = 20_000 * DAY, 3 * HOUR
_MOST_PLANS = 6
_INGESTION_WEIGHT = 3.0
_CLOSE = 0.002
"""The share by which an exact term may be off. A range evaluation reads 1 ms more than its span."""
_FREE = UnitCosts(**{price.name: 0.0 for price in fields(UnitCosts)})


def _check(trial: Trial) -> Outcome | None:
    compared, workload = 0, trial.workload
    data = _data(tuple(metric for _, metric in workload.facts.metrics))
    offered = islice(offered_plans(trial.space, trial.case.choices), _MOST_PLANS)
    for plan in (baseline_plan(workload.queries[0], workload), *offered):
        if max(node.placement.demand.far for node in plan.nodes) > _HISTORY // 2:
            continue
        compiled = compile_plan(plan)
        terms = cache(partial(_terms, compiled.plan))
        for index, price, (least, most) in _counts(compiled, data):
            compared += 1
            if (
                not least * (1 - _CLOSE)
                <= (charged := terms(price)[index].total)
                <= most * (1 + _CLOSE)
            ):
                node = compiled.plan.nodes[index]
                operator, result = node.computation.operator, node.computation.result
                detail = (
                    f"{operator.describe()} for {result.text} ({node.placement.context}) is "
                    f"charged {charged:.6g} times {price}. The runtime counts from {least:.6g} "
                    f"to {most:.6g}."
                )
                reason = f"{price} of {type(operator).__name__} is miscounted"
                return refuted(trial, reason, detail, plan)
    return replace(HOLDS, compared=compared, nonempty=compared) if compared else None


def _terms(plan: Plan, price: str) -> list[NodeCost]:
    units = replace(_FREE, ingestion_weight=_INGESTION_WEIGHT, **{price: 1.0})
    deployment = replace(plan.workload.deployment, unit_costs=units)
    return node_costs(replace(plan, workload=replace(plan.workload, deployment=deployment)))


@cache
def _data(metrics: tuple[str, ...]) -> Samples:
    """Every combination of labels, with values that all differ and spread as DDSketch assumes."""
    labels = [
        label_set({"__name__": metric, **dict(zip(LABEL_VALUES, values, strict=True))})
        for metric in metrics
        for values in product(*LABEL_VALUES.values())
    ]
    times = np.arange(_START - _HISTORY + 7, _START + HOUR, SAMPLE_SECONDS * SECOND)
    values = 10 ** np.random.default_rng(0).uniform(0, 6, len(labels) * len(times))
    owners = np.repeat(np.arange(len(labels)), len(times))
    return Samples.gather(labels, owners, np.tile(times, len(labels)), values)


def _counts(compiled: CompiledPlan, data: Samples) -> Iterator[tuple[int, str, Between]]:
    """For each node and price, how many units a second takes."""
    plan = compiled.plan
    (query,), estimator = plan.workload.queries, Estimator.of(plan.workload.facts)
    ragged = any(isinstance(node.computation.operator, op.RaggedMerge) for node in plan.nodes)
    history = _observed(compiled, data, _START + 2 * (query.schedule.every or 0))
    for index, (*earlier, last) in history.items():
        node = plan.nodes[index]
        exprs, values = (
            (node.computation.result, *node.computation.operands),
            (last.output, *last.inputs),
        )
        # Where series were guessed, as beneath a filter on values, the guess is not on trial.
        sizes = zip(exprs, values, strict=True)
        if not earlier or any(estimator.shape(expr).series != series_in(of) for expr, of in sizes):
            continue
        elapsed = last.runs.last - earlier[-1].runs.last
        if node.placement.context == query.schedule:
            elapsed = last.runs.now - earlier[-1].runs.now
        weight = _INGESTION_WEIGHT if node.placement.timing is Timing.INGESTION else 1
        if node.computation.result.reads_data and elapsed:
            for price, count in work(last, ragged=ragged).items():
                yield index, price, count.times(weight * SECOND / elapsed)
        for store in set(node.inputs) & compiled.stores.keys():
            if sum(store in reader.inputs for reader in plan.nodes) == 1:
                yield store, "keep_byte_second", kept_bytes(history[store][-1].task, last)


def _observed(compiled: CompiledPlan, data: Samples, end: int) -> Mapping[int, list[NodeRun]]:
    history: dict[int, list[NodeRun]] = defaultdict(list)

    class Observing(Executor):
        def _scan(self, index: int, runs: Runs) -> Output:
            output = super()._scan(index, runs)
            history[index].append(NodeRun(self.tasks[index], runs, [], output.value))
            return output

        def _compute(self, index: int, runs: Runs, outputs: Mapping[int, Output]) -> Output:
            task, output = self.tasks[index], super()._compute(index, runs, outputs)
            stretch = runs.stretch(task.needs)
            inputs = [
                self.stores[source].read(*stretch)
                if source in self.stores
                else _part(outputs[source].value, stretch, output.value)
                for source in task.node.inputs
            ]
            history[index].append(NodeRun(task, runs, inputs, output.value))
            return output

    list(Engine(compiled, _START, end, executor=Observing).over(data))
    return history


def _part(value: Value, stretch: tuple[int, int], reader: Value) -> Value:
    """A shared input may have more than one reader needs."""
    if isinstance(value, Samples):
        return value.between(*stretch)
    return value if isinstance(reader, Samples | Text) else value.at(reader.times)


WORK_MEASURED = Relation(
    "work-measured",
    "Each term of a node's cost is what the runtime counts, on data that matches the facts.",
    _check,
    searches=False,
    generators=("measured-work",),
)
