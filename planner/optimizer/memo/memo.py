"""Groups and candidates.

Two expressions are equivalent, and so one group, when they have the same operator over the same
groups. Every candidate of a group gives that result, exactly or as an estimate of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from planner import operators as op
from planner.errors import InvariantError
from planner.ir.expr import Expr, postorder, walk
from planner.ir.plan import Computation, Size
from planner.ir.workload import Query, Workload
from planner.optimizer.validation.derivation import derivation_problem

AS_WRITTEN = "query"
"""The origin of the candidates that no rule added."""


class UnsoundError(InvariantError):
    """A rule offered a computation that does not give the result that it claims."""

    def __init__(self, rule: str, problem: str, computation: Computation) -> None:
        super().__init__(rule, problem)
        self.args, self.computation = (rule, problem, computation), computation


@dataclass(frozen=True, slots=True)
class Offer:
    """A computation, with what a rule has to say of it."""

    computation: Computation
    floor: Size | None = None
    fused: tuple[Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class Candidate:
    index: int
    """Its number in its group. It is never used again, even if the candidate is pruned."""
    computation: Computation
    origin: str
    floor: Size | None = None
    """The smallest sketch that an estimate will read."""
    fused: tuple[Expr, ...] = ()
    """The groups whose work it does on the way."""
    reuses: bool = False
    """Whether Pass 2 added it. If not, it is one of its group's ways."""


@dataclass(frozen=True)
class Group:
    number: int
    candidates: tuple[Candidate, ...] = ()
    issued: int = 0

    @cached_property
    def operands(self) -> tuple[Expr, ...]:
        return tuple(
            {e: None for candidate in self.candidates for e in candidate.computation.operands}
        )


@dataclass(frozen=True, slots=True)
class Memo:
    workload: Workload
    groups: Mapping[Expr, Group]
    issued: int = 0
    crowded: frozenset[Expr] = frozenset()
    """The sources that have many selections, in unrelated contexts, here or in other parts."""
    drafting: bool = False
    """Whether time is so short that rules are to offer only what most often pays."""
    listed: bool = True
    """Whether a document may list it. If not, rules leave out what is sure not to pay."""
    surveys: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """What rules have worked out about it, since several ask the same."""

    def candidates(self) -> Iterator[Candidate]:
        for group in self.groups.values():
            yield from group.candidates

    def operands(self, result: Expr) -> tuple[Expr, ...]:
        """The groups that any candidate of a group reads."""
        return self.groups[result].operands

    def reachable(self, *roots: Expr) -> Iterator[Expr]:
        return postorder(roots, self.operands)

    def extended(self, offers: Iterable[Offer], origin: str, *, reuses: bool = False) -> Memo:
        """The memo with these candidates too. A new group in a query's own terms can always be
        computed as written, so it gets that candidate unasked."""
        groups, issued = dict(self.groups), self.issued
        known: dict[Expr, set[Computation]] = {}

        def add(offer: Offer) -> None:
            computation = offer.computation
            group = groups[computation.result]
            if computation.result not in known:
                known[computation.result] = {
                    candidate.computation for candidate in group.candidates
                }
            if computation in known[computation.result]:
                return
            known[computation.result].add(computation)
            if problem := derivation_problem(computation):
                raise UnsoundError(origin, problem, computation)
            new = Candidate(group.issued, computation, origin, offer.floor, offer.fused, reuses)
            groups[computation.result] = Group(
                group.number, (*group.candidates, new), new.index + 1
            )

        for offer in offers:
            made = (*offer.computation.operands, offer.computation.result)
            for expr in (
                [] if all(map(groups.__contains__, made)) else list(walk(*made, known=groups))
            ):
                groups[expr], issued = Group(issued), issued + 1
                if isinstance(expr.operator, op.QueryOperator):
                    add(Offer(Computation.direct(expr)))
            add(offer)
        for expr, group in islice(groups.items(), len(self.groups), None):
            if not group.candidates:
                raise InvariantError(origin, f"nothing computes {expr.text}")
        return replace(self, groups=groups, issued=issued)

    def revised(self, revise: Callable[[Candidate], Candidate | None]) -> Memo:
        """The memo with each candidate replaced or dropped, and with no empty groups."""
        groups = {}
        for expr, group in self.groups.items():
            if kept := tuple(filter(None, map(revise, group.candidates))):
                groups[expr] = replace(group, candidates=kept)
        return replace(self, groups=groups)


def canonical_order(queries: Iterable[Query]) -> list[Query]:
    """Queries by what they ask, so that neither their names nor their order can move a plan."""
    return sorted(queries, key=lambda q: (q.expr.text, q.expr.key, str(q.schedule), str(q.target)))


def hash_cons(workload: Workload) -> Memo:
    """Stage 0: one group for each distinct subexpression."""
    roots = (Offer(Computation.direct(query.expr)) for query in canonical_order(workload.queries))
    return Memo(workload, {}).extended(roots, AS_WRITTEN)
