"""The manual's new function and operator go through every stage. Half of one is refused."""

import re
import sys
from dataclasses import replace
from types import ModuleType

import pytest

from planner import InvariantError, functions
from planner import operators as op
from planner.analysis.labels import may_have
from planner.checking.answers import check
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.documents.stages import stage_document
from planner.frontend import QueryError
from planner.frontend.promql import is_promql, lower
from planner.frontend.promql.printing import promql
from planner.functions.definition import FunctionDefinition
from planner.ir.contract import Carries
from planner.ir.expr import Expr, ValueType
from planner.ir.operator import OPERATORS, Physical, QueryOperator, Stepwise, Windowed, operator
from planner.ir.plan import Computation
from planner.ir.selection import Selection
from planner.ir.time import Window
from planner.ir.workload import Query, Workload
from planner.optimizer.pipeline import Planner
from planner.optimizer.validation.derivation import derivation_problem
from planner.report.stages import stages
from planner.runtime.engine import run
from tests.building import ROOT
from tests.definitions.claims import check_claims, workload
from tests.runtime.running import cells, every, kinds_of_store, over_panes, over_raw, samples_of

PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# In (planner/[\w/]+)\.py\n(.*?)```", PAGE, re.S))
SAMPLES = samples_of({"x a=p": {5: 9, 25: 1, 45: 5, 65: 7, 85: 5}})
SCAN = Expr(op.Scan(Selection("x")))


@pytest.fixture
def from_manual(monkeypatch):
    """Imports one of the manual's files. Whatever is registered meanwhile is then forgotten."""
    registries = [OPERATORS, functions.FUNCTIONS, functions.ACCUMULATORS]
    before = [dict(registry) for registry in registries]

    def load(path):
        module = ModuleType(path.replace("/", "."))
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(FILES[path], vars(module))
        return module

    yield load
    for registry, entries in zip(registries, before, strict=True):
        registry.clear()
        registry.update(entries)


def through_every_stage(loaded):
    """The stages as text, the plan as a file gives it back, and its checked answer at 80 s."""
    result = Planner().plan(loaded)
    compiled = load_compiled(dump_compiled(compile_plan(result.plan)).encode(), "plan.json")
    (checked,) = check(compiled, SAMPLES, 40_000, 80_000)
    assert (checked.evaluations, checked.breached, checked.undecided) == (3, 0, 0)
    *_, answer = run(compiled, SAMPLES, 40_000, 80_000)
    return stages(stage_document(result)), compiled, cells(answer.result)


def test_a_function_with_a_new_accumulator(from_manual):
    text = "rms_over_time(x[1m])"
    with pytest.raises(QueryError):
        lower(text, metricsql=True)
    (definition,) = from_manual("planner/functions/rms").DEFINITIONS
    functions.register(definition)
    with pytest.raises(QueryError, match="it is MetricsQL's"):
        lower(text)
    assert promql(lower(text, metricsql=True)) == text
    check_claims(definition)

    shown, compiled, answer = through_every_stage(workload(text, raw_retained=False))
    assert "Panes(squares)" in shown
    assert kinds_of_store(compiled) == {op.Panes}
    assert answer == {"a=p": 5}  # (1 + 25 + 49) / 3 is 25.
    for evaluate in over_raw, over_panes:  # As tests/runtime/test_windows.py will ask.
        assert cells(evaluate(text, SAMPLES, 80_000, 80_000, 0)) == answer


@pytest.mark.parametrize("fields", [["total"], ["total", "count", "least"]])
def test_a_merge_with_other_fields_than_its_start_is_named(from_manual, fields):
    module = from_manual("planner/functions/rms")
    (definition,), (start, _) = module.DEFINITIONS, module.SQUARES.build.args
    state = module.accumulator(
        "odd",
        start=start,
        merge=lambda a, b: dict.fromkeys(fields, a.total),
        carries=Carries.NOTHING,
    )
    functions.register(replace(definition, kernel=replace(definition.kernel, accumulator=state)))
    with pytest.raises(InvariantError, match=r"accumulator odd .* `start`, \['total', 'count'\]"):
        over_raw("rms_over_time(x[1m])", SAMPLES, 80_000, 80_000, 0)


@pytest.mark.parametrize(
    ("lie", "caught"),
    [
        ({"read": lambda state, at: -state.total}, "its sign"),
        ({"read": lambda state, at: at.times}, "its clock"),
        ({"merge": lambda a, b: {"total": a.total + 2 * b.total, "count": a.count}}, "merges"),
    ],
)
def test_a_definition_that_is_not_true_is_caught(from_manual, lie, caught):
    module = from_manual("planner/functions/rms")
    (definition,), state = module.DEFINITIONS, module.SQUARES
    if "merge" in lie:
        start, _ = state.build.args
        lie = {"accumulator": module.accumulator("odd", start=start, carries=state.carries, **lie)}
    functions.register(wrong := replace(definition, kernel=replace(definition.kernel, **lie)))
    with pytest.raises(AssertionError, match=caught):
        check_claims(wrong)


@pytest.mark.parametrize(
    "fact", ["doc", "takes", "returns", "labels", "sign", "sorts", "clock", "kernel"]
)
def test_a_function_that_lacks_a_fact_is_refused(fact):
    facts = {
        name: value for name, value in vars(functions.FUNCTIONS["rate"]).items() if name != fact
    }
    with pytest.raises(TypeError, match=fact):
        FunctionDefinition(**facts)


def test_a_name_that_is_taken_is_refused(from_manual):
    with pytest.raises(ValueError, match="sum is defined twice"):
        functions.register(replace(functions.FUNCTIONS["rate"], name="sum"))
    with pytest.raises(TypeError, match="two operators have the wire name Latest"):
        operator("Latest")(type("Again", (op.Latest,), {}))


def of_expression(expr):
    return Workload((Query("q", expr.text, expr, every(20)),))


def test_a_windowed_operator(from_manual):
    from_manual("planner/runtime/kernels/oldest")
    oldest = from_manual("planner/operators/oldest").Oldest
    expr = Expr(oldest(Window(40_000, offset=20_000)), (SCAN,))
    shown, compiled, answer = through_every_stage(of_expression(expr))
    assert "Oldest([40s] offset 20s)" in shown
    assert answer == {"x a=p": 1}  # The window is (20 s, 60 s].
    assert compiled.plan.nodes[0].placement.demand.far == 60_000

    # What it does not say is taken for the worst.
    assert not is_promql(expr)
    assert may_have(Expr(expr.operator, (Expr(op.Steps(1), (lower("sum(x)"),)),)), "any")
    assert not Expr(oldest(Window(1, offset=-1)), (SCAN,)).settled


DOUBLING = {
    "kernel": lambda self, vector, frame: replace(vector, values=2 * vector.values),
    "accepts": lambda self, types: types == (ValueType.VECTOR,),
    "result_type": lambda self, inputs: ValueType.VECTOR,
    "shape": lambda self, expr, inputs, shapes: inputs[0],
    "work": lambda self, node, placement, costs: 7.0,
    "contract": lambda self, node, shapes: Carries.RELATIVE.contract(node, shapes),
}


def defined(bases, facts):
    return operator("Twice")(type("Doubling", bases, dict(facts)))


def test_a_stateless_operator(from_manual):
    plain = lower("x")
    loaded = of_expression(Expr(defined((Stepwise, QueryOperator), DOUBLING)(), (plain,)))
    _, compiled, answer = through_every_stage(loaded)
    assert answer == {"x a=p": 14}
    assert "Twice" in (stored := dump_compiled(compiled))
    assert "Doubling" not in stored
    added = Planner().plan(loaded).cost - Planner().plan(of_expression(plain)).cost
    assert added == pytest.approx(7 / 20)


@pytest.mark.parametrize("fact", DOUBLING)
def test_an_operator_that_lacks_a_fact_is_refused(from_manual, fact):
    facts = {name: value for name, value in DOUBLING.items() if name != fact}
    with pytest.raises(TypeError, match=f"the operator Twice lacks {fact}$"):
        defined((Stepwise, QueryOperator), facts)


@pytest.mark.parametrize(
    ("bases", "lacking"),
    [
        ((QueryOperator,), "input_demand, settles"),
        ((Windowed,), "window"),
        ((Stepwise, op.Store), "kept_bytes"),
        ((Stepwise, op.StoreReader), "store_times"),
    ],
)
def test_each_kind_of_operator_has_facts_of_its_own(from_manual, bases, lacking):
    with pytest.raises(TypeError, match=f"lacks {lacking}$"):
        defined(bases, DOUBLING)


def test_the_validator_refuses_a_way_that_it_does_not_know(from_manual):
    twice = defined((Stepwise, Physical), DOUBLING)()
    assert "does not give" in derivation_problem(Computation(lower("x * 2"), twice, (lower("x"),)))
