"""A stated error holds where every estimate errs as far as it can, in each mix of directions.

On ordinary data errors are smaller than their bounds and partly cancel, which would hide a
contract that claims too little.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from fuzz.relations.comparison import violation
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from fuzz.strategies.estimates import CASES, COPIES, METRICS
from planner.analysis.selections import selections_in
from planner.compile.split import compile_plan
from planner.ir.facts import Facts
from planner.ir.plan import Plan, Size
from planner.ir.target import ErrorKind, Target
from planner.ir.time import DAY, MINUTE
from planner.optimizer.accuracy.check import check_accuracy
from planner.runtime.answer import Result
from planner.runtime.engine import run, run_baseline
from planner.runtime.kernels.instant import to_vector
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples
from planner.runtime.values import Scalar, Vector
from planner.sketches import FAMILIES
from planner.sketches.quantiles import QuantileSketch

_NOW = 20_000 * DAY
_NEARLY = 0.97
"""How much of its bound a product or a ratio of different estimates must attain."""


def _check(trial: Trial) -> Outcome | None:
    compared, document = 0, trial.case.workload
    for entry in document["queries"]:  # Each by itself, or it would share another's exact result.
        alone = trial.run(with_queries(document, [entry]))
        if not (plan := alone.plan) or not (sizes := _sizes(plan)):
            continue
        (query,), data = plan.workload.queries, _worst_data(sizes)
        (found,) = run(compile_plan(plan), data, _NOW, _NOW)
        (exact,) = run_baseline(plan.workload, data, _NOW, _NOW)
        guarantee, attained = (
            check_accuracy(plan)[query.id].guarantee,
            _error(exact.result, found.result),
        )
        stated = guarantee.error.bound if guarantee and guarantee.error else 0.0
        assert query.target
        detail = f"{query.text} errs by {attained:.6g}. Its plan states {stated:.6g}."
        compared += 1
        if not attained <= min(stated, query.target.max_error) * (1 + 1e-6):
            return violation("an error is past its bound", detail, {"original": alone})
        if attained and any(_accepts(plan, *asked) for asked in _beyond(plan, attained)):
            return violation("a plan is accepted that misses", detail, {"original": alone})
        if len(_cells(exact.result)) > 0 and attained < _NEARLY * stated and _is_tight(query.text):
            return violation("a bound is looser than it need be", detail, {"original": alone})
    return replace(HOLDS, compared=compared, nonempty=compared) if compared else None


def _beyond(plan: Plan, attained: float) -> Iterator[tuple[Target | None, Facts]]:
    """Targets that the plan is seen to miss, and facts under which its sketches have no bound."""
    facts = plan.workload.facts
    yield from ((target, facts) for target in (None, Target(0.99 * attained)))
    yield Target(0.99, metric=ErrorKind.RANK), facts
    signed = {key: (replace(one, non_negative=False),) for key, (one,) in facts.metrics.items()}
    yield Target(0.99), replace(facts, metrics=signed)


def _accepts(plan: Plan, target: Target | None, facts: Facts) -> bool:
    (query,) = plan.workload.queries
    asking = replace(plan.workload, queries=(replace(query, target=target),), facts=facts)
    return check_accuracy(replace(plan, workload=asking))[query.id].problem is None


def _sizes(plan: Plan) -> dict[str | None, Size]:
    """The sketch of each metric."""
    return {
        selection.metric: size
        for node in plan.nodes
        if (size := node.computation.size)
        for selection in selections_in(node.computation.result)
    }


def _is_tight(text: str) -> bool:
    metrics = re.findall(r"m\d", text)
    rest = re.sub(r"quantile_over_time\(.*?\)|(sum|max|avg) without \(copy\)|-?[23]", "", text)
    return set(rest) <= set("()*/ ") and len(set(metrics)) == len(metrics)


@cache
def _worst_values(size: Size) -> tuple[float, float]:
    """Two values that nearly agree, of which one is estimated lowest and one highest."""
    sketch = FAMILIES[size.family].sketch
    assert issubclass(sketch, QuantileSketch)
    values, places = np.geomspace(1.3, 1.3 * (1 + 3 * size.parameter), 1000), np.arange(1000)
    built = sketch.build(size.parameter, values, places, places + 1)
    ratios = sketch.order_statistics(size.parameter, built, 0 * places[:, None])[:, 0] / values
    edge = int(np.diff(ratios).argmax())
    return values[edge], values[edge + 1]


def _worst_data(sizes: dict[str | None, Size]) -> Samples:
    """The bits of `case` say which way each metric errs."""
    labels, levels = [], []
    for (bit, metric), case, copy in product(enumerate(METRICS), range(CASES), range(COPIES)):
        labels.append(label_set({"__name__": metric, "case": str(case), "copy": str(copy)}))
        levels.append(_worst_values(sizes[metric])[case >> bit & 1] if metric in sizes else 1.4)
    times = np.arange(_NOW - 9 * MINUTE, _NOW + 1, MINUTE)
    owners = np.repeat(np.arange(len(labels)), len(times))
    return Samples.gather(labels, owners, np.tile(times, len(labels)), np.array(levels)[owners])


def _error(exact: Result, found: Result) -> float:
    """The largest relative one. A series that only one of them has is an infinite error."""
    wanted, given = _cells(exact), _cells(found)
    if wanted.keys() != given.keys():
        return np.inf
    pairs = [(wanted[key], given[key]) for key in wanted]
    differing = [(a, b) for a, b in pairs if not np.isclose(a, b, 1e-12, 0, equal_nan=True)]
    return max(
        (abs(b / a - 1) if a and np.isfinite(a * b) else np.inf for a, b in differing), default=0
    )


def _cells(result: Result) -> dict[Labels, float]:
    vector = to_vector(result) if isinstance(result, Scalar) else result
    return (
        dict(zip(vector.labels, vector.values[:, 0], strict=True))
        if isinstance(vector, Vector)
        else {}
    )


BOUNDS_ATTAINED = Relation(
    "bounds-attained",
    "A composed error bound holds on data that attains it.",
    _check,
    generators=("estimates",),
)
