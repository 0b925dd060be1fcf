"""Functions, aggregations and binary operators. Each asks its entry in `planner.functions`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from math import log2, prod
from typing import TYPE_CHECKING

from planner.errors import InputError
from planner.functions import AGGREGATIONS, BINARY_OPERATORS, FUNCTIONS
from planner.functions.accumulators import Accumulator
from planner.functions.definition import (
    AggregateDefinition,
    BinaryDefinition,
    BinaryKind,
    Clock,
    Definition,
    FunctionDefinition,
    Sorts,
)
from planner.functions.parameters import Argument
from planner.ir.contract import Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    QueryOperator,
    Shapes,
    Stepwise,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.selection import (
    EVERY_LABEL,
    METADATA_LABELS,
    ONE_GROUP,
    Grouping,
    Many,
    Matching,
)
from planner.ir.shape import MAX_SERIES, Shape, union
from planner.operators.leaves import Constant, format_literal
from planner.operators.windows import Range


class Call(Stepwise, QueryOperator):
    """A definition applied to `arguments`: literals, with None wherever the next input goes."""

    __slots__ = ()
    kernel = kernel("calls", "call")
    if TYPE_CHECKING:
        name: str
        arguments: tuple[Argument, ...]

    def __post_init__(self) -> None:
        try:
            _ = self.definition
        except KeyError:
            raise InputError(f"there is no function {self.name[:60]!r}") from None

    @property
    @abstractmethod
    def definition(self) -> Definition: ...

    @property
    @abstractmethod
    def picks_series(self) -> bool:
        """Whether values decide which series it gives."""

    @abstractmethod
    def _series(self, vectors: Sequence[Shape]) -> Shape: ...

    @abstractmethod
    def format(self, inputs: Sequence[str]) -> str: ...

    @property
    def accumulator(self) -> Accumulator | None:
        """The exact state that answers it. A computed parameter rules one out."""
        return self.definition.accumulator if self.arguments.count(None) == 1 else None

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        parameters = self.definition.parameters(len(self.arguments))
        if parameters is None or self.arguments.count(None) != len(types):
            return False
        rest = iter(types)
        given = (next(rest) if a is None else Constant(a).result_type(()) for a in self.arguments)
        return all(
            kind in parameter.types for kind, parameter in zip(given, parameters, strict=True)
        )

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        vectors = [
            shape
            for shape, operand in zip(inputs, expr.inputs, strict=True)
            if operand.type is not ValueType.SCALAR
        ]
        parameters = {name: n for shape in inputs for name, n in shape.parameters.items()}
        bindings = prod(shape.bindings for shape in inputs)
        return replace(
            self._series(vectors) if vectors and expr.type is not ValueType.SCALAR else Shape(),
            non_negative=self.non_negative([shape.non_negative for shape in inputs]),
            parameters=parameters,
            bindings=min(bindings, prod(parameters.values()), MAX_SERIES),
        )

    def non_negative(self, inputs: Sequence[bool]) -> bool:
        return self.definition.sign.non_negative(self.arguments, inputs)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        """Every input value passes through once, at each step, and some are sorted."""
        steps, values = placement.demand.steps, 0.0
        for operand in node.operands:
            shape = costs.estimator.shape(operand)
            series = shape.series
            if isinstance(operand.operator, Range):
                series *= max(1.0, shape.samples(operand.operator.window.length))
                if operand.operator.window.at is not None and len(node.operands) == 1:
                    steps = 1  # Prometheus evaluates a pinned window once.
            values += series
        comparisons = self._comparisons(node, values, costs.estimator)
        per_value = costs.units.process_value + comparisons * costs.units.sort_comparison
        return steps * values * per_value

    def _comparisons(self, node: Computation, values: float, shapes: Shapes) -> float:
        match self.definition.sorts:
            case Sorts.NOTHING:
                return 0.0
            case Sorts.VALUES:
                return log2(shapes.values_folded(node.result))
            case Sorts.VALUES_TWICE:
                return 2 * log2(shapes.values_folded(node.result))
            case Sorts.SERIES:
                return log2(values)
            case Sorts.HEAP:
                groups = shapes.shape(node.operands[-1]).grouped(self.series_key or ONE_GROUP)
                return log2(1 + shapes.shape(node.result).series / groups.series)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return (self.accumulator or self.definition).carries.contract(node, shapes)

    def detail(self) -> str:
        return self.format("_" * len(self.arguments))

    def text(self, inputs: Sequence[Expr]) -> str:
        return self.format([operand.text for operand in inputs])

    def _filled(self, inputs: Sequence[str]) -> list[str]:
        rest = iter(inputs)
        return [next(rest) if value is None else format_literal(value) for value in self.arguments]


@operator("Function")
class Function(Call):
    name: str
    arguments: tuple[Argument, ...] = (None,)

    @property
    def definition(self) -> FunctionDefinition:
        return FUNCTIONS[self.name]

    @property
    def keeps_name(self) -> bool:
        return self.definition.labels.keeps_name

    @property
    def picks_series(self) -> bool:
        return self.definition.labels.absence

    @property
    def settles(self) -> bool:
        return self.definition.clock is not Clock.EVALUATION

    @property
    def reads_clock(self) -> bool:
        """A date function with no argument takes the time of the step."""
        return self.definition.clock is not Clock.NONE or not self.arguments

    @property
    def series_key(self) -> Grouping | None:
        return self.definition.labels.key

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        if self.definition.lowered:
            first_fits = types[:1] == self.definition.takes[0].types
            return first_fits and self.arguments.count(None) == len(types)
        return Call.accepts(self, types)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return self.definition.returns or inputs[0].type

    def _series(self, vectors: Sequence[Shape]) -> Shape:
        return self.definition.labels.shape(self.arguments, vectors)

    def may_set(self, label: str) -> bool:
        writes = self.definition.labels.writes
        return writes is None or label in writes(self.arguments)

    def label_sources(self, inputs: Sequence[Expr], label: str) -> Sequence[Expr]:
        labels = self.definition.labels
        return (
            () if labels.absence or (label in METADATA_LABELS and not labels.keeps_name) else inputs
        )

    def format(self, inputs: Sequence[str]) -> str:
        return f"{self.name}({', '.join(self._filled(inputs))})"


@operator("Aggregate")
class Aggregate(Call):
    """An aggregation across series. Its values are the last argument.

    Those are a vector, or a range of a table's rows, all of which count.
    """

    name: str
    grouping: Grouping = ONE_GROUP
    arguments: tuple[Argument, ...] = (None,)

    folds = True
    reads_clock = False

    @property
    def definition(self) -> AggregateDefinition:
        return AGGREGATIONS[self.name]

    @property
    def picks_series(self) -> bool:
        return self.definition.selects or bool(self.definition.writes(self.arguments))

    @property
    def series_key(self) -> Grouping | None:
        return self.grouping if self.definition.by_group else None

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.VECTOR

    def _series(self, vectors: Sequence[Shape]) -> Shape:
        return self.definition.shape(self.arguments, self.grouping, vectors[0])

    def may_set(self, label: str) -> bool:
        return label in self.definition.writes(self.arguments)

    def label_sources(self, inputs: Sequence[Expr], label: str) -> Sequence[Expr]:
        return inputs if self.definition.selects or self.grouping.keeps(label) else ()

    def format(self, inputs: Sequence[str]) -> str:
        head = self.name if self.grouping == ONE_GROUP else f"{self.name} {self.grouping} "
        return f"{head}({', '.join(self._filled(inputs))})"


@operator("Binary")
class Binary(Call):
    """`matching` is set exactly when both sides are vectors."""

    name: str
    arguments: tuple[Argument, Argument] = (None, None)
    matching: Matching | None = None
    returns_bool: bool = False

    kernel = kernel("calls", "operate")
    series_key = EVERY_LABEL
    reads_clock = False

    @property
    def definition(self) -> BinaryDefinition:
        return BINARY_OPERATORS[self.name]

    @property
    def is_filter(self) -> bool:
        return self.definition.kind is BinaryKind.COMPARISON and not self.returns_bool

    @property
    def picks_series(self) -> bool:
        return self.is_filter or self.definition.kind is BinaryKind.INTERSECTION

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        vector = any(operand.type is ValueType.VECTOR for operand in inputs)
        return ValueType.VECTOR if vector else ValueType.SCALAR

    def _series(self, vectors: Sequence[Shape]) -> Shape:
        """Filters are taken to pass everything, so an alert is priced as if it were firing."""
        matching, kind = self.matching, self.definition.kind
        if matching is None or kind is BinaryKind.INTERSECTION:
            return vectors[0]
        if kind is BinaryKind.UNION:
            return union(vectors)
        left, right = vectors
        if matching.many:
            many, one = (left, right) if matching.many is Many.LEFT else (right, left)
            included = {label: one.distinct(label) for label in matching.include}
            return replace(many, labels={**many.labels, **included})
        # The match is one to one, so the key tells each side's series apart.
        return replace(left.grouped(matching.key), series=min(left.series, right.series))

    def non_negative(self, inputs: Sequence[bool]) -> bool:
        fills = (self.matching.fill_left, self.matching.fill_right) if self.matching else ()
        fills_below_zero = any((fill or 0) < 0 for fill in fills)
        return self.returns_bool or (not fills_below_zero and Call.non_negative(self, inputs))

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        terms = self.definition.carries.contract(node, shapes)
        return terms if self.arguments[1] is None else replace(terms, divisor=None)

    def may_set(self, label: str) -> bool:
        return False

    def label_sources(self, inputs: Sequence[Expr], label: str) -> Sequence[Expr]:
        if self.definition.kind is BinaryKind.INTERSECTION:
            return inputs[:1]
        dropped = label in METADATA_LABELS and (self.definition.drops_name or self.returns_bool)
        included = self.matching is not None and label in self.matching.include
        return () if dropped and not included else inputs

    def text(self, inputs: Sequence[Expr]) -> str:
        return self.format(
            [
                f"({side.text})" if isinstance(side.operator, Binary) else side.text
                for side in inputs
            ]
        )

    def format(self, inputs: Sequence[str]) -> str:
        left, right = self._filled(inputs)
        return f"{left} {self.name}{' bool' * self.returns_bool}{self.matching or ''} {right}"
