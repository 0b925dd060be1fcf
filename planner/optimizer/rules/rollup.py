"""Take a coarser grouping, or a narrower selection, from a finer result or state.

    sum by (job) (x{code="500"})  =>  sum by (job) (KeyFilter(code="500")(sum by (code, job) (x)))

The finest group that a cluster has in common is offered even if no query asks for it.

Precondition: the filter reads only labels that the finer result still has, and the statistic
combines. `sum(x{code="500"})` cannot come from `sum by (job) (x)`, which has forgotten `code`.
An average of averages weighs small groups too much, so averages, variances and quantiles roll up
from their states, never from finished values.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.statistics import combiner_of
from planner.cardinality import Estimator
from planner.ir.expr import Expr, ValueType
from planner.ir.implication import narrowing
from planner.ir.plan import Computation
from planner.ir.selection import ONE_GROUP, Grouping
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import panes_of, regrouped
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import at_each_size, clusters, restates_values
from planner.optimizer.rules.widening import (
    MAX_EXAMINED,
    Wider,
    covers_subsets,
    filtered,
    filters,
    wide_selections,
    worthwhile_common,
)

_BOUND = "one finest common group for a cluster"


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    estimator = Estimator.of(memo.workload.facts)
    for members in clusters(memo, _same_work):
        yield from _filters(memo, members, estimator)
    for members in clusters(memo, _same_statistic):
        for wanted, peers in _by_window(members):
            yield from _regroupings(memo, wanted, peers, estimator)


def _same_work(expr: Expr) -> Hashable | None:
    """Windows of any length count as the same work, since they can read the same panes."""
    if expr.type not in (ValueType.VECTOR, ValueType.STATE) or restates_values(expr):
        return None
    if found := panes_of(expr):
        stream = chain_of(found[0].inputs[0])
        return stream and chain_of(expr) and (found[0].operator, stream.skeleton)
    return (chain := chain_of(expr)) and chain.skeleton


def _filters(
    memo: Memo, members: list[Expr], estimator: Estimator
) -> Iterator[Computation | BoundHit]:
    chains = {member: chain for member in members if (chain := chain_of(member))}
    wider, complete = wide_selections([chain.selection for chain in chains.values()], estimator)
    if not complete:
        yield BoundHit(_BOUND, members[0].text)
    for step in filters(chains, wider):
        yield from at_each_size(memo, step.result, step)


def _same_statistic(expr: Expr) -> Hashable | None:
    match operator := expr.operator:
        case op.Aggregate() if combiner_of(operator):
            pass
        case op.SummaryAgg(_, Grouping()) if not restates_values(expr):
            pass
        case _:
            return None
    (values,) = found[0].inputs if (found := panes_of(expr)) else expr.inputs
    chain = chain_of(values)
    return replace(operator, grouping=ONE_GROUP), chain.skeleton if chain else values


def _by_window(members: list[Expr]) -> Iterator[tuple[list[Expr], list[Expr]]]:
    """The members at each window, and what all of the members would be at that window. A finer
    state is worth having at another's window, since both can be merged from its panes."""
    if not panes_of(members[0]):
        yield members, members
        return
    for window in dict.fromkeys(member.inputs[0].operator for member in members):
        peers = (Expr(e.operator, (Expr(window, e.inputs[0].inputs),)) for e in members)
        yield [e for e in members if e.inputs[0].operator == window], list(dict.fromkeys(peers))


def _regroupings(
    memo: Memo, wanted: list[Expr], members: list[Expr], estimator: Estimator
) -> Iterator[Computation | BoundHit]:
    # The members over each one selection are a cluster of their own, which needs no wider input.
    by_input: dict[Expr, list[Expr]] = {}
    for member in members:
        by_input.setdefault(member.inputs[0], []).append(member)
    synthesized = (_finest(each, estimator) for each in (members, *by_input.values()))
    sources = dict.fromkeys([*members, *filter(None, synthesized)])
    if not covers_subsets(members, lambda some: _finest(some, estimator), sources):
        yield BoundHit(_BOUND, members[0].text)
    if len(members) <= MAX_EXAMINED:
        # What one member filters out on its way may be a narrower source for another.
        steps = (step for each in product(wanted, sources) for step in _steps(*each))
        sources |= dict.fromkeys([step.result for step in steps])
    for member, source in _pairs(wanted, list(sources)):
        if way := _steps(member, source):
            yield from at_each_size(memo, member, *way)


def _pairs(wanted: list[Expr], sources: list[Expr]) -> Iterable[tuple[Expr, Expr]]:
    """Each member with the sources that may have all of its series."""
    chains = {expr: chain for expr in (*wanted, *sources) if (chain := chain_of(expr.inputs[0]))}
    if not chains:
        return product(wanted, sources)
    wider = Wider([chains[source].selection for source in sources])
    return ((e, sources[position]) for e in wanted for position in wider.than(chains[e].selection))


def _steps(result: Expr, source: Expr) -> list[Computation]:
    """Filter the source down to the result's selection, and then regroup it."""
    if source == result or not _grouping(source).refines(_grouping(result)):
        return []
    middle = Expr(source.operator, result.inputs)
    steps = [] if middle == result else [regrouped(result, middle)]
    if middle != source:
        narrow, wide = chain_of(middle), chain_of(source)
        steps.append(filtered(middle, narrow, wide.selection) if narrow and wide else None)
    return [] if None in steps else list(filter(None, steps))


def _finest(members: Sequence[Expr], estimator: Estimator) -> Expr | None:
    """The coarsest group from which all of these roll up, if it is smaller than its input."""
    (values,) = members[0].inputs
    groupings = list(map(_grouping, members))
    if any(member.inputs[0] != values for member in members):
        chains = [chain for member in members if (chain := chain_of(member.inputs[0]))]
        if (wide := worthwhile_common([each.selection for each in chains], estimator)) is None:
            return None
        filters = (m for each in chains for m in narrowing(each.selection, wide) or ())
        groupings.append(Grouping(tuple(matcher.label for matcher in filters)))
        values = chains[0].over(wide)
    assert isinstance(members[0].operator, op.Aggregate | op.SummaryAgg)
    finest = Expr(replace(members[0].operator, grouping=reduce(finer, groupings)), (values,))
    shrinks = estimator.shape(finest).series < estimator.shape(values).series
    return finest if shrinks or values.type is ValueType.MATRIX else None


def finer(a: Grouping, b: Grouping) -> Grouping:
    """The coarsest grouping that keeps the labels of both."""
    if not (a.without or b.without):
        return Grouping(a.labels + b.labels)
    dropped = a.labels if a.without else b.labels
    return Grouping(tuple(each for each in dropped if not (a.keeps(each) or b.keeps(each))), True)


def _grouping(expr: Expr) -> Grouping:
    assert isinstance(expr.operator, op.Aggregate | op.SummaryAgg)
    assert expr.operator.grouping is not None
    return expr.operator.grouping


ROLLUP = Rule(
    "rollup",
    "pass2",
    "Takes a coarser grouping or a narrower selection from a finer result or state.",
    _offers,
)
