"""What can be called, read from the planner's tables. No function is named here.

A weight follows from what a definition says of itself: rules act on those with a mergeable state,
a sketch or an error contract, so those come up most.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from planner.frontend.promql.metricsql import EXTENSIONS
from planner.functions import AGGREGATIONS, BINARY_OPERATORS, FUNCTIONS
from planner.functions.definition import AggregateDefinition, Definition, Language, Sorts
from planner.functions.parameters import BUCKETS, COUNTERS, Parameter
from planner.functions.pointwise import NEGATE
from planner.ir.contract import Carries
from planner.ir.expr import ValueType


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    takes: tuple[Parameter, ...]
    variadic: int | None = 0
    returns: ValueType = ValueType.VECTOR
    aggregates: bool = False
    metricsql: bool = False
    shared: int = 0
    """How much the reuse rules can do with it."""
    estimated: bool = False
    """Whether a sketch may stand in for it."""
    carries: bool = False
    """Whether an error may pass through it."""
    state: str = ""
    folds: bool = False
    """Whether an aggregation computes the same of a group."""

    def is_kin(self, other: "Signature") -> bool:
        """Whether a rule might take one from the other."""
        same_state = self.state != "" and self.state == other.state
        return same_state or (self.folds and other.folds) or (self.estimated and other.estimated)

    @property
    def subject(self) -> int | None:
        """The position of its first vector or range."""
        wanted = {ValueType.VECTOR, ValueType.MATRIX}
        return next((n for n, taken in enumerate(self.takes) if wanted & {*taken.types}), None)

    @property
    def of_range(self) -> bool:
        return self.subject is not None and self.takes[self.subject].types == (ValueType.MATRIX,)

    @property
    def of_buckets(self) -> bool:
        return BUCKETS in self.takes

    @property
    def kind(self) -> tuple[object, ...]:
        """Those of one kind can take each other's place."""
        return self.returns, self.aggregates, self.of_range, self.of_buckets, self.subject is None


@dataclass(frozen=True, slots=True, eq=False)
class Vocabulary:
    calls: dict[str, Signature]

    def weighted(self, weight: Callable[[Signature], int]) -> list[Signature]:
        """Each as often as its weight, the heaviest first: that is what a case shrinks to."""
        by_weight = sorted(self.calls.values(), key=weight, reverse=True)
        return [signature for signature in by_weight for _ in range(weight(signature))]


def names() -> list[str]:
    """Of every function, aggregation and binary operator that a query can have."""
    return [*vocabulary(metricsql=True).calls, *(name for name in BINARY_OPERATORS if name != "-")]


def vocabulary(*, metricsql: bool) -> Vocabulary:
    return _vocabulary(metricsql, (*FUNCTIONS, *AGGREGATIONS, *EXTENSIONS))


@cache
def _vocabulary(metricsql: bool, _listed: tuple[str, ...]) -> Vocabulary:
    return Vocabulary({call.name: call for call in _calls() if metricsql or not call.metricsql})


def _calls() -> Iterator[Signature]:
    for function in FUNCTIONS.values():
        if function.language is not Language.NONE or function.name == NEGATE:
            yield _signature(function, function.returns or ValueType.VECTOR)
    for aggregation in AGGREGATIONS.values():
        if aggregation.language is not Language.NONE:
            yield _signature(aggregation, ValueType.VECTOR)
    for name, extension in EXTENSIONS.items():
        yield Signature(name, extension.takes, metricsql=True, shared=2)


def _signature(definition: Definition, returns: ValueType) -> Signature:
    folds = [fold for fold in AGGREGATIONS.values() if fold.kernel == definition.kernel]
    heap = definition.sorts is Sorts.HEAP
    traits = (
        1 * (definition.accumulator is not None),
        4 * any(fold.combiner or fold.linear for fold in folds),
        6 * any(fold.combiner and fold.linear for fold in folds),
        6 * (definition.linear and not folds and definition.accumulator is not None),
        # What shares its state with a linear function may be a multiple of it.
        5 * (COUNTERS in definition.takes and _shares_a_linear_state(definition)),
        4 * (definition.statistic is not None or heap),
    )
    return Signature(
        "-" if definition.name == NEGATE else definition.name,
        definition.takes,
        definition.variadic,
        returns,
        aggregates=isinstance(definition, AggregateDefinition),
        metricsql=definition.language is Language.METRICSQL,
        shared=sum(traits),
        estimated=definition.statistic is not None or heap,
        carries=definition.carries is not Carries.NOTHING or bool(folds),
        folds=bool(folds),
        state=definition.accumulator.name if definition.accumulator else "",
    )


def _shares_a_linear_state(definition: Definition) -> bool:
    linear = (function for function in FUNCTIONS.values() if function.linear)
    return any(function.accumulator == definition.accumulator for function in linear)
