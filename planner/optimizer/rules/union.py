"""Put a result together from the same work on selections that partition its own.

    sum(x{a=~"1|2"})  =>  Union(sum)(sum(x{a="1"}), sum(x{a="2"}))

Precondition: each series is in exactly one part. `x{a=~"1|2|3"}` is not the union of
`x{a=~"1|2"}` and `x{a=~"2|3"}`, which would count the series with a="2" twice.

The complement of a part is not made up. With the part it has every series of the whole, so it
could save little over filtering the whole, and each union makes the search harder.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.ir.expr import Expr, ValueType
from planner.ir.implication import apart_from, narrowing, splitting_label
from planner.ir.plan import Computation
from planner.ir.selection import Selection
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import united
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import at_each_size, clusters, restates_values
from planner.optimizer.rules.widening import Wider

MAX_PARTS = 6
"""With more possible parts than this, only the union of them all is tried."""


def _kind(expr: Expr) -> str | None:
    useful = expr.type in (ValueType.VECTOR, ValueType.STATE) and not restates_values(expr)
    chain = chain_of(expr) if useful else None
    return chain.skeleton if chain else None


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    """Only the last union on the way up is offered, which has the least to merge. One at every
    level would give the search many ways to do the same thing. A whole that a rule made up gets
    one only if something else than its own parts can be filtered from it."""
    if not (found := list(_unions(memo))):
        return
    consumers, filtered = defaultdict(list), defaultdict(set)
    for candidate in memo.candidates():
        if isinstance(candidate.computation.operator, op.KeyFilter):
            filtered[candidate.computation.operands[0]].add(candidate.computation.result)
        if not candidate.reuses and not restates_values(candidate.computation.result):
            for operand in candidate.computation.operands:
                consumers[operand].append(candidate.computation.result)
    roots = {query.expr for query in memo.workload.queries}
    wholes = {step.result for step in found if isinstance(step, Computation)}
    for step in found:
        if isinstance(step, BoundHit):
            yield step
        elif step.result in roots or (
            not wholes.issuperset(consumers[step.result])
            if consumers[step.result]
            else not filtered[step.result].issubset(step.operands)
        ):
            yield from at_each_size(memo, step.result, step)


def _unions(memo: Memo) -> Iterator[Computation | BoundHit]:
    for cluster in clusters(memo, _kind):
        members = {chain.selection: expr for expr in cluster if (chain := chain_of(expr))}
        # Parts and their whole are the same but for one label.
        alike: dict[tuple[str, Selection], list[Selection]] = defaultdict(list)
        for label in sorted({matcher.label for each in members for matcher in each.matchers}):
            for selection in members:
                alike[label, apart_from(selection, label)].append(selection)
        for selections in (listed for listed in alike.values() if len(listed) > 1):
            wider, inside = Wider(selections), defaultdict(list)
            for part in selections:
                for position in wider.than(part):
                    if narrowing(part, selections[position]):
                        inside[position].append(part)
            for position in sorted(inside):
                yield from _splits(members, selections[position], inside[position])


def _splits(
    members: Mapping[Selection, Expr], whole: Selection, inside: Sequence[Selection]
) -> Iterator[Computation | BoundHit]:
    counts = range(2, len(inside) + 1)
    if len(inside) > MAX_PARTS:
        counts = counts[-1:]
        yield BoundHit(f"unions of at most {MAX_PARTS} parts, or of all", members[whole].text)
    unused = set(inside)
    for parts in (each for n in counts for each in combinations(inside, n)):
        if splitting_label(whole, parts) and (
            step := united(members[whole], tuple(members[part] for part in parts))
        ):
            unused -= set(parts)
            yield step
    if unused:
        yield BoundHit("parts that are wanted anyway, not their complements", members[whole].text)


UNION = Rule("union", "pass2", "Merges the results or states of disjoint selections.", _offers)
