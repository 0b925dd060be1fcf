"""A planted fault of each kind is caught."""

from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

from planner import operators as op
from planner.checking.answers import check, judge, spell_checks
from planner.checking.generated import default_period, generate
from planner.compile.split import compile_plan
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Node
from planner.optimizer.pipeline import Planner, select_plan
from planner.runtime.engine import compile_baseline, run, run_baseline
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels import panes
from planner.runtime.kernels.relabel import stack
from planner.runtime.labels import updated
from planner.runtime.values import Scalar
from planner.sketches import FAMILIES
from tests.building import NO_RAW, workload
from tests.checking.judging import ABOVE, passed_off, tampered
from tests.runtime.running import samples_of

FOUR = samples_of({"x a=p": {0: 5}, "x a=q": {0: 5}, "x a=r": {0: 9}, "x a=s": {0: 1}})
RANK = {"max_error": 0.01, "metric": "rank"}
RELATIVE = {"max_error": 0.05, "metric": "relative"}


def revalued(change):
    return lambda result: replace(result, values=change(result.values))


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("query", ["sum(rate(x[5m]))", "avg_over_time(y[90s])"])
def test_a_pane_edge_one_millisecond_off(query, shift, monkeypatch):
    loaded = workload(query, deployment=NO_RAW, phase="7s", source={"sample_interval": "15s"})
    start, end = default_period(loaded)
    samples, compiled = generate(loaded, start, end).samples, compile_plan(select_plan(loaded))
    assert not check(compiled, samples, start, end)[0].breached

    fill = panes.fill

    def misplaced(store, stream, frame):
        filled = fill(store, stream, replace(frame, times=frame.times + shift))
        return replace(filled, times=frame.times)

    monkeypatch.setattr(panes, "fill", misplaced)
    assert check(compiled, samples, start, end)[0].breached


@pytest.mark.parametrize(
    ("change", "account"),
    [
        (
            lambda v: v.take(np.arange(3)),
            '{a="s"} at 0 the plan has nothing and the baseline has 1',
        ),
        (
            lambda v: stack([v, replace(v.take(np.arange(1)), labels=((("a", "t"),),))]),
            '{a="t"} at 0 the plan has 5.0 and the baseline has nothing',
        ),
        (lambda v: stack([v, v.take(np.arange(1))]), "the plan has 2 values"),
        (
            lambda v: replace(v, labels=tuple(updated(e, {"__name__": "x"}) for e in v.labels)),
            '__name__="x"',
        ),
        (lambda v: replace(v, times=v.times + 1), "the plan has nothing"),
        (revalued(lambda values: values * (1 + 1e-11)), "the plan has 5.00000000005"),
        (revalued(lambda values: values * nan), "the plan has nan"),
        (revalued(lambda values: values * inf), "the plan has inf"),
        (lambda v: Scalar(v.times, v.values[0]), "gives a scalar and the baseline a vector"),
        (lambda v: EvaluationError("clash"), "only the plan fails: clash"),
    ],
)
def test_a_wrong_result(change, account):
    found = tampered(workload("sum by (a) (x)"), change, FOUR, 0, 0)
    assert account in found.breach
    assert "BREACH" in spell_checks([found])


@pytest.mark.parametrize("above", ABOVE)
def test_no_operator_hides_a_small_error(above):
    random = np.random.default_rng(0)
    series = {
        f"x a={a} le={le}": dict(enumerate((scale * random.uniform(1, 1.1, 70)).tolist()))
        for a in "pq"
        for le, scale in (("1", 0.3), ("2", 0.8), ("+Inf", 1.2))
    }
    beneath = "avg_over_time(x[5s])" if "histogram" in above else "sum by (a) (x)"
    loaded, samples = workload(above.replace("#", beneath)), samples_of(series)

    def wrong(vector):
        if not vector.labels:
            return replace(
                vector, labels=((),), values=np.ones((1, 1)), present=np.ones((1, 1), bool)
            )
        return replace(vector, values=np.nan_to_num(vector.values) * (1 + 1e-6) + 1e-6)

    found = tampered(
        loaded, lambda r: r if isinstance(r, Exception) else wrong(r), samples, 60_000, 60_000
    )
    # These two have no radius, and the last cannot tell its series apart.
    if above.startswith(("count_values", "ts_of_max", "label_replace", "histogram_quantile(1")):
        assert found.undecided or found.failed
    else:
        assert found.breached


def test_many_buckets_do_not_hide_a_small_error():
    samples = samples_of({f"x le={n if n < 600 else '+Inf'}": {0: n} for n in range(1, 601)})
    query = "histogram_quantile(0.5, sum by (le) (x))"
    assert passed_off(query, f"{query} * 1.00000001", samples, 0, 0).breached


def test_an_error_in_the_baseline_alone():
    query = "x + on () sum(x)"
    assert "only the baseline fails" in passed_off(query, "x", FOUR, 0, 0).breach
    both = passed_off(query, query, FOUR, 0, 0)
    assert not both.breached
    assert "nothing compared (1 of 1 evaluations failed on both sides)" in spell_checks([both])


@pytest.mark.parametrize("stand_in", ["topk(1, x)", "topk(3, x)", "x{a=~'r|s'}", "x{a=~'p|q'}"])
def test_a_tie_excuses_only_the_tied(stand_in):
    assert passed_off("topk(2, x)", stand_in, FOUR, 0, 0).breached


def test_a_wrong_order():
    assert "order" in passed_off("sort(x)", "sort_desc(x)", FOUR, 0, 0).breach


def test_a_wrong_range_or_string():
    assert passed_off("x[1m]", "x{a!='p'}[1m]", FOUR, 0, 0).breached
    assert passed_off("'a'", "'b'", FOUR, 0, 0).breached


@pytest.mark.parametrize(
    ("keep", "account"), [([0], "gives no answer"), ([0, 1, 1], "not due"), ([1, 1, 0], "twice")]
)
def test_a_lost_or_repeated_evaluation(keep, account):
    plan = select_plan(workload("x"))
    answers = list(run(compile_plan(plan), FOUR, 0, 60_000))
    (found,) = judge(plan, [answers[each] for each in keep], FOUR, 0, 60_000)
    assert account in found.breach


def test_empty_answers_do_not_pass_silently():
    assert "nothing compared (every answer is empty)" in spell_checks(
        [passed_off("y", "y", FOUR, 0, 0)]
    )


def ramps(count, seconds=60):
    """Each minute of each series holds 1 to 1,000, so a value is its own rank."""
    points = {n * 0.06: (n - 1) % 1000 + 1 for n in range(1, seconds * 1000 // 60 + 1)}
    return samples_of({f"x a={n}": points for n in range(count)})


def sketched(query, accuracy, **settings):
    source = {"non_negative": True, "sample_interval": "60ms"}
    return workload(query, deployment=NO_RAW, source=source, accuracy=accuracy, **settings)


@pytest.mark.parametrize(
    ("value", "breached"), [(525, False), (526, True), (475.5, False), (475, True)]
)
def test_relative_error_is_held_to_its_bound(value, breached):
    loaded = sketched("quantile_over_time(0.5, x[1m])", RELATIVE)
    found = tampered(loaded, revalued(lambda v: v * 0 + value), ramps(1), 60_000, 60_000)
    assert found.breached == breached
    assert (found.observed, found.bound) == pytest.approx((abs(value / 500.5 - 1), 0.05))


@pytest.mark.parametrize(
    "above",
    [
        "#",
        "label_replace(#, 'a', 'z$1', 'a', '(.*)')",
        "y or (#) and x",
        "last_over_time((#)[2m:1m])",
        "scalar(#)",
    ],
)
@pytest.mark.parametrize(
    ("value", "error", "breached"),
    [(506, 0.004, False), (515, 0.013, False), (600, 0.098, True), (nan, 1, True), (0, 1, True)],
)
def test_rank_error_is_measured_in_the_window(above, value, error, breached):
    # 505 values lie below 506, and one of them is slack.
    loaded = sketched(above.replace("#", "quantile_over_time(0.5, x[1m])"), RANK)
    found = tampered(loaded, revalued(lambda v: v * 0 + value), ramps(1), 60_000, 60_000)
    assert (found.observed, found.breached) == (pytest.approx(error), breached)
    assert found.beyond == (error > 0.01)


def test_nan_has_the_lowest_ranks():
    values = [nan] * 400 + list(range(1, 601))
    samples = samples_of({"x": {(n + 1) * 0.06: value for n, value in enumerate(values)}})
    loaded = sketched("quantile_over_time(0.5, x[1m])", RANK)
    for value, breached in ((103, False), (300, True)):
        found = tampered(loaded, revalued(lambda v, to=value: v * 0 + to), samples, 60_000, 60_000)
        assert found.breached == breached


def test_the_exact_side_of_an_or_stays_exact():
    loaded = sketched("quantile_over_time(0.5, y[1m]) or sum(x)", RANK)
    assert tampered(loaded, revalued(lambda v: v + 1), ramps(1), 60_000, 60_000).breached


def test_small_breaches_count_when_they_are_independent():
    # At δ = 0.01, 8 failures in 8 have a chance of 1e-16, and 1 in 1 a chance of 0.01.
    query, past = "quantile_over_time(0.5, x[1m])", revalued(lambda v: v * 0 + 515)
    assert (
        "8 of 8 independent"
        in tampered(sketched(query, RANK), past, ramps(8), 60_000, 60_000).breach
    )
    found = tampered(sketched(query, RANK), past, ramps(1, 480), 60_000, 480_000)
    assert "8 of 8 independent" in found.breach

    overlapping = sketched("quantile_over_time(0.5, x[10m])", RANK)
    found = tampered(overlapping, past, ramps(1, 1020), 600_000, 1_020_000)
    assert (found.beyond, found.breached) == (8, False)

    read_again = sketched(query, RANK, every="1s", range={"span": "1m", "step": "1m"})
    found = tampered(read_again, past, ramps(1), 60_000, 67_000)
    assert (found.beyond, found.breached) == (8, False)


def test_data_that_contradicts_non_negative_is_named():
    # The true median is 0.001, which no relative bound on -1 and 1.002 can hold on to.
    samples = samples_of({"x": {10: -1, 20: 1.002}})
    compiled = compile_plan(select_plan(sketched("quantile_over_time(0.5, x[1m])", RELATIVE)))
    (found,) = check(compiled, samples, 60_000, 60_000)
    assert found.breached
    assert 'contradicts `non_negative`: {__name__="x"} is -1 at 10' in spell_checks([found])


def test_a_plan_with_no_guarantee_is_held_to_exact_answers():
    loaded = sketched("quantile_over_time(0.5, x[1m]) - 500", RANK)
    plan = Planner(ignore_accuracy_guarantees=True).plan(loaded).plan
    (found,) = check(compile_plan(plan), ramps(1), 60_000, 60_000)
    assert found.breached
    assert "no guarantee" in found.notes[0]


def top_from_a_sketch(query, fused):
    """The baseline, with its root read from a small sketch of its input or of that one's terms."""
    plan = compile_baseline(workload(query, accuracy={"max_error": 0.1})).plan
    *nodes, root = plan.nodes
    top, place = root.computation.result, len(nodes) - 1 - fused
    state = Expr(
        op.SummaryAgg(op.Sketch("count_sketch_heap"), top.operator.grouping),
        (nodes[place].computation.result,),
    )
    size = FAMILIES["count_sketch_heap"].sizes(top.operator)[0]
    estimate = Computation(top, op.SummaryEstimate(top.operator), (state,))
    nodes += [
        Node(Computation.direct(state, size), root.placement, (place,)),
        Node(estimate, root.placement, (len(nodes),)),
    ]
    return replace(plan, nodes=tuple(nodes), roots={"q1": len(nodes) - 1})


@pytest.mark.parametrize(
    ("stand_in", "fused", "observed", "breached"),
    [
        ("topk(1, #) + 0.1", False, 0.1 / 20, False),
        ("topk(1, #) + 0.1", True, 0.1 / 40, False),
        ("bottomk(1, #) - 0.1", False, 0.1 / 20, False),
        ("topk(1, #) + 19", False, 19 / 20, True),
        ("topk(2, #)", False, 0, True),
        ("label_replace(topk(1, #), 'a', 'z', 'a', '.*')", False, 0, True),
    ],
)
def test_frequency_error_bounds_values_and_not_members(stand_in, fused, observed, breached):
    # The sums are 15 and 5, and their terms weigh 40.
    samples = samples_of({"x a=p b=1": {0: 25}, "x a=p b=2": {0: -10}, "x a=q": {0: 5}})
    answers = run_baseline(workload(stand_in.replace("#", "sum by (a) (x)")), samples, 0, 0)
    (found,) = judge(top_from_a_sketch("topk(1, sum by (a) (x))", fused), answers, samples, 0, 0)
    assert (found.metric, found.breached) == ("frequency", breached)
    assert found.observed == pytest.approx(observed)
