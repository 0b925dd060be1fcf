"""Distinct counts, L2 norms and entropies: each guarantee by experiment, and the error of the rest.

Hashes are fixed, so nothing here is left to chance. Trials are independent since no two rows have a
value in common.
"""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom, entropy, gamma, poisson

from planner import operators as op
from planner.checking.answers.oracle import disagreement, duckdb_answer
from planner.compile.split import compile_plan
from planner.functions.frequency import Frequency
from planner.ir.plan import Size
from planner.ir.selection import ONE_GROUP, Grouping
from planner.runtime.apply import apply
from planner.runtime.engine import run
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.values import Matrix
from planner.sketches import FAMILIES, hll, kmv
from planner.sketches.family import Contents
from tests.building import planned
from tests.runtime.querying import NO_SAMPLES, TABLES, sample_tables, sql_workload
from tests.runtime.running import cells, samples_of
from tests.runtime.sketching import sketches_of

DISTINCT, L2, ENTROPY = Frequency
BY_ROW = Grouping(("i",))
DATA = {
    "all different": lambda draw, shape: np.broadcast_to(np.arange(shape[1]), shape),
    "flat": lambda draw, shape: draw.integers(shape[1] // 3, size=shape),
    "skewed": lambda draw, shape: draw.zipf(1.1, shape) % 2**30,
    "one dominates": lambda draw, shape: np.arange(shape[1]) * (draw.random(shape) < 0.2),
}
SKETCHES = ("hll", "kmv", "univmon")


def drawn(data, trials, length):
    """Dense whole numbers, as a table's identities are."""
    rows = DATA[data](np.random.default_rng(length), (trials, length))
    return (rows + np.arange(trials)[:, None] * (rows.max() + 1)).astype(float)


def smallest(family):
    return Size(family, FAMILIES[family].parameters[0])


def truth(rows, statistic):
    counts = (np.unique(row, return_counts=True)[1] for row in rows)
    measure = {DISTINCT: len, L2: np.linalg.norm, ENTROPY: lambda each: entropy(each, base=2)}
    return np.array(list(map(measure[statistic], counts)), dtype=float)


def read(states, statistic, grouping=BY_ROW):
    estimate = op.SummaryEstimate(op.Aggregate(statistic.value, grouping))
    return apply(estimate, [states], Frame(states.times, 0, 0))


def estimates(states, statistic):
    vector = read(states, statistic)
    return vector.values[np.argsort([int(labels[0][1]) for labels in vector.labels]), 0]


def errors(rows, states, statistic):
    return np.abs(estimates(states, statistic) / truth(rows, statistic) - 1)


def holds(found, size, statistic):
    bound = FAMILIES[size.family].bound(op.Aggregate(statistic.value))
    return all(
        binom.sf((found > bound(size.parameter, delta)).sum() - 1, len(found), delta) > 1e-3
        for delta in (0.5, 0.1, 0.01, 1e-6)
    )


def test_these_tests_cover_every_family_that_counts_distinct_values():
    distinct = op.Aggregate("distinct", BY_ROW)
    assert {*SKETCHES, "hydra"} == {name for name, f in FAMILIES.items() if f.answers(distinct)}


@pytest.mark.parametrize("panes", [1, 10])
@pytest.mark.parametrize("family", ["hll", "kmv"])
# For 2,048 registers: coupons, linear counting, where the estimators meet, and far beyond.
@pytest.mark.parametrize("length", [300, 1500, 15_000, 60_000])
def test_a_distinct_count_is_within_its_bound(family, length, panes):
    rows, size = drawn("flat", min(200, 1_200_000 // length), length), smallest(family)
    assert holds(errors(rows, sketches_of(rows, size, panes), DISTINCT), size, DISTINCT)


@pytest.mark.parametrize("family", ["hll", "kmv"])
@pytest.mark.parametrize("lg_k", [13, 15, 17, 19])
def test_larger_distinct_counts_are_within_theirs(family, lg_k):
    rows, size = drawn("all different", 2**19 >> lg_k, 2 << lg_k), Size(family, lg_k)
    assert holds(errors(rows, sketches_of(rows, size, 4), DISTINCT), size, DISTINCT)


@pytest.mark.parametrize("family", ["hll", "kmv"])
def test_the_experiment_catches_a_sketch_that_is_too_small(family):
    rows = drawn("all different", 100, 2000)
    found = errors(rows, sketches_of(rows, Size(family, 7), 2), DISTINCT)
    assert not holds(found, smallest(family), DISTINCT)


@pytest.mark.parametrize("delta", [0.5, 0.01, 1e-6, 1e-12])
def test_the_kmv_bound_covers_the_exact_tails(delta):
    """Among very many values, n times the hash after the k least has a gamma distribution."""
    for lg_k in kmv.KMV.parameters:
        k, error = 2**lg_k, kmv.count_error(lg_k, delta)
        assert gamma.cdf(k / (1 + error), k + 1) + gamma.sf(k / (1 - error), k + 1) <= delta


@pytest.mark.parametrize("load", [64, 80, 100, 2**20])
def test_the_hll_bound_covers_chernoffs_on_the_registers_own_distribution(load):
    """A register that expects `load` values is at most r with probability exp(-load / 2^r)."""
    ranks = np.arange(64.0)
    chances = np.diff(np.exp(-load * 2**-ranks), prepend=0)
    terms = 2**-ranks / (chances @ 2**-ranks)
    terms, chances = terms[chances > 0], chances[chances > 0]
    slopes = np.geomspace(1e-4, 0.5, 400)[:, None]

    def exponent(mean):
        tilted = np.exp(np.sign(mean - 1) * slopes * (terms - mean) + np.log(chances))
        return np.log(tilted.sum(axis=1)).min()

    for lg_k in hll.HLL.parameters:
        for delta in (0.5, 0.01, 1e-6):
            error = hll.count_error(lg_k, delta)
            tails = (math.exp(2**lg_k * exponent(1 / (1 + each))) for each in (error, -error))
            assert sum(tails) <= delta


def test_hll_coupons_collide_as_often_as_its_bound_allows_for():
    count = 190_000
    (sketch,) = sketches_of(drawn("all different", 1, count), Size("hll", 21), 1).state.sketches
    lost = count - (sketch.nbytes - 12) // 4  # A header, and four bytes for each coupon.
    low, high = poisson.interval(0.999, math.comb(count, 2) * hll.COLLISION)
    assert low <= lost <= high
    # So one pair among 19 values, which costs over 5%, is likelier than this δ at any size.
    assert math.comb(19, 2) * hll.COLLISION > 5e-7
    assert hll.count_error(21, 5e-7) > 0.05 > kmv.count_error(15, 5e-7)


@pytest.mark.parametrize("panes", [1, 5])
@pytest.mark.parametrize("data", DATA)
def test_one_univmon_answers_all_three(data, panes):
    rows, size = drawn(data, 25, 40_000), smallest("univmon")
    states = sketches_of(rows, size, panes)
    assert all(each.levels for each in states.state.sketches)
    for statistic in (DISTINCT, L2):
        assert holds(errors(rows, states, statistic), size, statistic)
    # There is no guarantee on entropy. This is the figure in docs/accuracy.md.
    assert errors(rows, states, ENTROPY).max() < 0.05


def test_a_larger_univmon_is_within_its_bounds():
    rows, size = drawn("flat", 8, 200_000), Size("univmon", FAMILIES["univmon"].parameters[1])
    states = sketches_of(rows, size, 2)
    assert all(holds(errors(rows, states, each), size, each) for each in (DISTINCT, L2))


@pytest.mark.parametrize("statistic", [DISTINCT, L2])
def test_the_experiment_catches_a_univmon_that_is_too_small(statistic):
    rows = drawn("flat", 100, 3000)
    found = errors(rows, sketches_of(rows, Size("univmon", 8), 1), statistic)
    assert not holds(found, smallest("univmon"), statistic)


@pytest.mark.parametrize(
    ("family", "statistic"), [("kmv", DISTINCT), ("univmon", DISTINCT), ("univmon", L2)]
)
@pytest.mark.parametrize("panes", [2, 30])
def test_merging_loses_nothing(family, statistic, panes):
    rows = drawn("skewed", 3, 30_000)
    whole, merged = (sketches_of(rows, smallest(family), each) for each in (1, panes))
    assert estimates(merged, statistic).tolist() == estimates(whole, statistic).tolist()


@pytest.mark.parametrize("panes", [1, 4])
@pytest.mark.parametrize("family", [*SKETCHES, "hydra"])
def test_a_few_values_are_counted_exactly(family, panes):
    """All NaNs are one value, as are 0 and -0. The two infinities are two."""
    row = [0.0, -0.0, math.nan, -math.nan, math.inf, -math.inf, 1.0, 1.0 + 2**-52]
    keyed = (BY_ROW, ONE_GROUP) if family == "hydra" else ()
    states = sketches_of(np.array([row, [5.0] * 8]), smallest(family), panes, *keyed)
    assert estimates(states, DISTINCT).tolist() == [6, 1]
    if family in ("univmon", "hydra"):
        assert estimates(states, L2) == pytest.approx([math.sqrt(4 + 4 + 4 * 1), 8])
        assert estimates(states, ENTROPY) == pytest.approx([2 * 2 / 4 + 4 * 3 / 8, 0])


@pytest.mark.parametrize("family", [*SKETCHES, "hydra"])
def test_groups_come_and_go_with_their_values(family):
    samples = samples_of({"m g=a i=1": {1: 7, 2: 8}, "m g=a i=2": {2: 7}, "m g=b i=3": {1: 7}})
    by, times = Grouping(("g",)), np.array([2000, 3000, 9000])
    summary = op.SummaryAgg(op.Sketch(family), by)
    if family == "hydra":
        summary = op.SummaryAgg(op.Sketch(family, by), ONE_GROUP)
    frame = Frame(times, 0, 0, size=smallest(family))
    states = apply(summary, [Matrix(times, samples, times, 2000)], frame)
    found = [cells(read(states.at(times[[step]]), DISTINCT, by)) for step in range(3)]
    assert found == [{"g=a": 2, "g=b": 1}, {"g=a": 2}, {}]


@pytest.mark.parametrize("family", SKETCHES)
@pytest.mark.parametrize("length", [100, 1000, 100_000])
def test_modelled_bytes_are_near_the_real_ones(family, length):
    size, model = smallest(family), FAMILIES[family]
    (sketch,) = sketches_of(drawn("all different", 1, length), size, 2).state.sketches
    modelled = model.item_bytes * model.items(size.parameter, Contents(length, length))
    assert sketch.nbytes == pytest.approx(modelled, rel=0.05)


HYDRA = Size("hydra", 16)
"""Narrower than any that is listed, to be quick. Its error depends on the groups in each cell."""


@pytest.mark.parametrize("panes", [1, 3])
@pytest.mark.parametrize("data", ["flat", "skewed"])
def test_the_error_of_a_full_hydra(data, panes):
    """These are the figures in docs/accuracy.md."""
    model = FAMILIES["hydra"]
    rows = drawn(data, int(model.most_groups(HYDRA.parameter)), 3000)
    states = sketches_of(rows, HYDRA, panes, BY_ROW, ONE_GROUP)
    for statistic, most in ((DISTINCT, 0.2), (L2, 0.15), (ENTROPY, 0.06)):
        assert np.quantile(errors(rows, states, statistic), 0.9) < most
    seen = Contents(rows.size, truth(rows, DISTINCT).sum(), len(rows))
    modelled = model.item_bytes * model.items(HYDRA.parameter, seen)
    assert states.state.nbytes == pytest.approx(modelled, rel=0.15)


def test_hydra_lists_every_group_but_loses_small_ones_among_large():
    """Which is why it has no guarantee."""
    sizes = [8000] * 100 + [12] * 100
    owners = np.repeat(np.arange(200), sizes)
    labels = [(("i", str(each)),) for each in range(200)]
    values = np.arange(len(owners), dtype=float)
    samples, times = Samples.gather(labels, owners, np.ones_like(owners), values), np.array([1])
    summary = op.SummaryAgg(op.Sketch("hydra", BY_ROW), ONE_GROUP)
    states = apply(summary, [Matrix(times, samples, times, 1)], Frame(times, 0, 0, size=HYDRA))
    found = estimates(states, DISTINCT)
    assert ((found >= 1) & (found <= sizes)).all()
    close = Counter(zip(sizes, np.abs(found / sizes - 1) < 0.2, strict=True))
    assert close[8000, True] == 100
    assert close[12, False] > 25


@pytest.mark.parametrize("family", [*SKETCHES, "hydra"])
def test_sql_through_panes_agrees_with_duckdb_while_values_are_few(family):
    """Both queries may read one chain of panes. Some cities, and some of the values, are NULL."""
    shown = "count(DISTINCT n)" + ("" if family in ("hll", "kmv") else ", entropy(n)")
    query = f"SELECT city, {shown} FROM t WHERE {{}} GROUP BY city"
    window = "ts >= {0} - INTERVAL 1 MINUTE AND ts <= {0}"
    conditions = [window, f"{window} AND code = 200"]
    texts = [query.format(each.format("now()")) for each in conditions]
    loaded = sql_workload(*texts, raw_retained=False, families=frozenset({family}))
    plan = planned(loaded, ignore_accuracy_guarantees=True).plan
    compiled = compile_plan(plan, accuracy_ignored=True)
    answers = list(run(compiled, NO_SAMPLES, 160_000, 240_000, sample_tables()))
    assert max(len(each.result.rows) for each in answers) > 3
    for each in answers:
        oracle = duckdb_answer(texts[int(each.query[1:])], TABLES, sample_tables(), each.time)
        assert disagreement(each.result, oracle, ordered=False) is None, (each.query, each.time)
