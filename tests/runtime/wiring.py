"""Plans put together by hand, for operators that a test cannot count on the search to choose."""

import math
import random
from dataclasses import replace

import pytest

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.statistics import accumulator_for, state_of, window_of
from planner.compile.split import compile_plan
from planner.frontend.promql import lower
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Lifetime, Placement, Timing, assemble
from planner.ir.schedule import Maintenance
from planner.ir.time import SECOND, Grid
from planner.optimizer.rules import identities
from planner.optimizer.validation.plan import validate_plan
from planner.runtime.engine import run, run_baseline
from planner.runtime.errors import EvaluationError
from tests.runtime.running import STALE, cells, every, samples_of, stretches, workload_of

START, END = 300_000, 400_000
ON_AND_OFF_EDGES = every(15)
SEVERAL_STEPS = every(50, span=90, step=7)


def wired(workload, *ways, size=None, upkeep=Timing.QUERY):
    """A valid plan that computes each result as written, unless `ways` has another way.

    Ways to one result are used in turn, from the root down.
    """
    nodes = {}

    def place(result, placement, unused):
        way = next((each for each in unused if each.result == result), Computation.direct(result))
        unused = [each for each in unused if each is not way]
        if way.is_store:
            context = Maintenance(way.layout)
            placement = Placement(upkeep, Lifetime.ACROSS_EVALUATIONS, context, context.demand)
        state = result.inputs[0] if isinstance(result.operator, op.InnerMerge) else result
        if isinstance(getattr(state.operator, "summary", None), op.Sketch):
            way = replace(way, size=size)
        needs = way.operator.input_demand(placement.demand)
        below = replace(placement, lifetime=Lifetime.NONE, demand=needs)
        inputs = [place(each, below, unused) for each in way.operands]
        nodes.setdefault((way, placement), (way, placement, inputs))
        return way, placement

    roots = {
        query.id: place(
            query.expr,
            Placement(Timing.QUERY, Lifetime.NONE, query.schedule, query.schedule.demand),
            ways,
        )
        for query in workload.queries
    }
    plan = assemble(workload, nodes, roots)
    assert validate_plan(plan) == []
    used = {replace(node.computation, size=None) for node in plan.nodes}
    assert used >= set(ways)
    return compile_plan(plan)


def layout(seconds, offset=0):
    return Grid(seconds * SECOND, offset * SECOND)


def from_panes(state, grid):
    panes, window = identities.panes_of(state)
    merge = Computation(state, op.SummaryMerge(window), (panes,), layout=grid)
    return [merge, Computation.direct(panes, layout=grid)]


def from_ragged(state, grid):
    merge = identities.ragged(state, grid)
    inner = merge.operands[0]
    return [merge, *(Computation.direct(each, layout=grid) for each in (inner, *inner.inputs))]


def with_states_as_panes(ways):
    """The same, where the last way's panes are states computed at the end of each."""
    *above, panes = ways
    state = identities.one_pane(panes.result, panes.layout.step)
    return [*above, replace(panes, operator=op.PanesFromStates(), operands=(state,))]


def regrouped(state, grouping):
    finer = Expr(replace(state.operator, grouping=grouping), state.inputs)
    return identities.regrouped(state, finer)


def awkward_samples():
    """Resets, gaps and markers, all on multiples of 5s, so that many lie on an edge."""
    draw, series = random.Random(0), {}
    for name in ("i=1 z=x", "i=2 z=x", "i=3 z=y", "i=4", "i=1 z=y"):
        gap = draw.randrange(200, 350)
        times = [t for t in range(0, 420, 5) if draw.random() < 0.8 and not gap < t < gap + 70]
        series[f"a {name}"] = {
            t: STALE if draw.random() < 0.1 else draw.randrange(9) for t in times
        }
    series["a i=2 z=x"][240] = math.nan
    series["a i=3 z=y"][380] = math.inf
    series["a i=5 z=w"] = {330: 4}
    series["b i=1 z=x"] = dict.fromkeys(range(0, 420, 60), 2)
    series["b i=2 z=x"] = {304: 1, 306: STALE}  # Only at 305s is `on(z) b` ambiguous.
    return samples_of({name: dict(sorted(each.items())) for name, each in series.items()})


SAMPLES = awkward_samples()


def agree(query, *ways, schedules=(ON_AND_OFF_EDGES, SEVERAL_STEPS), in_order=False, **options):
    """Gives the times at which both fail."""
    workload = workload_of(*((query, each) for each in schedules))
    answers = run(wired(workload, *ways, **options), stretches(SAMPLES, 37), START, END)
    failed, compared = [], 0
    for got, due in zip(answers, run_baseline(workload, SAMPLES, START, END), strict=True):
        assert (got.query, got.time, type(got.result)) == (due.query, due.time, type(due.result))
        if isinstance(due.result, EvaluationError):
            failed.append(due.time // 1000)
            continue
        assert got.result.times.tolist() == due.result.times.tolist()
        for step in range(len(due.result.times)):
            expected = cells(due.result, step)
            assert cells(got.result, step) == pytest.approx(expected, nan_ok=True)
            if in_order and len(due.result.times) == 1:
                assert list(cells(got.result)) == list(expected)
            compared += len(expected)
    assert compared
    return failed


def read_from_state(query, sketch=None):
    """The way to read the query from a state, and that state."""
    expr = lower(query)
    state = state_of(expr, op.Sketch(sketch) if sketch else accumulator_for(expr.operator))
    exact = op.FinalizeExactAccumulator(expr.operator, window_of(expr))
    return Computation(
        expr, op.SummaryEstimate(expr.operator) if sketch else exact, (state,)
    ), state


def selecting(result, matchers):
    """The same work on other series of the metric."""
    return chain_of(result).over(lower(f"a{{{matchers}}}").inputs[0].operator.selection)


def filtered(result):
    matchers = chain_of(result).selection.matchers
    return Computation(result, op.KeyFilter(matchers), (selecting(result, ""),))


def united(result):
    parts = ('z="x"', 'z="y"', 'z!="x",z!="y"')
    return identities.united(result, tuple(selecting(result, each) for each in parts))
