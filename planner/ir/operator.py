"""What every operator must say of itself. `planner.operators` has the operators.

A stage asks these questions, and keeps no table of its own. A question has a default answer only
where that answer is right, if cautious, for any operator.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar, dataclass_transform

from planner.errors import InvariantError
from planner.ir.wire import stored_as, wire_name

if TYPE_CHECKING:
    from planner.ir.contract import Contract
    from planner.ir.deployment import UnitCosts
    from planner.ir.expr import Expr, ValueType
    from planner.ir.plan import Computation, Placement, Size
    from planner.ir.selection import Grouping, Selection
    from planner.ir.shape import Shape
    from planner.ir.time import Demand, Grid, Window


class Shapes(Protocol):
    """What an operator may ask of the cardinality estimator."""

    def shape(self, expr: Expr) -> Shape: ...
    def selected(self, selection: Selection) -> Shape: ...
    def window(self, stream: Expr, length: int) -> Shape: ...
    def states(self, panes: Expr, length: int) -> Shape: ...
    def values_folded(self, expr: Expr) -> float: ...


class Costs(Protocol):
    """What an operator may ask of the cost model. `CostModel` says what each means."""

    units: UnitCosts
    lookback: int

    @property
    def estimator(self) -> Shapes: ...
    def outputs(self, node: Computation, placement: Placement) -> float: ...
    def scan(self, series: float, samples: float) -> float: ...
    def samples_written(self, result: Expr, steps: float) -> float: ...
    def series_written(self, result: Expr) -> float: ...
    def states_in_pane(self, panes: Expr, layout: Grid) -> float: ...
    def build(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float: ...
    def merge(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float: ...
    def prepare(self, state: Computation) -> float: ...
    def state_bytes(self, panes: Computation) -> float: ...
    def keys_known(self, panes: Expr, length: int) -> float: ...


# Not an ABC, whose `isinstance` is several times slower. `operator` checks what one would.
class Operator:
    """One step of a plan. Its fields are its parameters."""

    __slots__ = ()

    kernel: ClassVar[Callable[..., Any]]
    """`kernel(operator, *inputs, frame=frame)` gives its value at the frame's steps."""
    has_layout: ClassVar[bool] = False
    """Whether a computation by it must name a window layout. Otherwise it must not."""

    @abstractmethod
    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        """Whether it can have inputs of these types."""

    @abstractmethod
    def input_demand(self, demand: Demand) -> Demand:
        """What it needs of each input, to meet `demand`."""

    @abstractmethod
    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        """The CPU milliseconds of one run."""

    @abstractmethod
    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        """How its inputs' errors reach its output."""

    def detail(self) -> str | None:
        """Its parameters for people to read, with `_` for an input."""
        return None

    def describe(self) -> str:
        name, detail = wire_name(type(self)), self.detail()
        return name if detail is None else f"{name}({detail})"

    # The rest is asked only of an operator that heads an expression.

    reads_data: ClassVar[bool] = False
    folds: ClassVar[bool] = False
    """Whether it is an aggregation or a window, above which a result may be worth keeping."""

    @abstractmethod
    def result_type(self, inputs: Sequence[Expr]) -> ValueType: ...

    @abstractmethod
    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        """The size and the sign of `expr`, which it heads, from those of its inputs."""

    @property
    @abstractmethod
    def settles(self) -> bool:
        """Whether its value at a step is final at that step, and the same in every evaluation."""

    def text(self, inputs: Sequence[Expr]) -> str:
        """The expression as plans show it. Nothing parses this, and identity never rests on it."""
        return f"{self.describe()} of {', '.join(operand.text for operand in inputs)}"

    @property
    def series_key(self) -> Grouping | None:
        """The groups of series on which it works independently, if it does."""
        return None

    @property
    def reads_clock(self) -> bool:
        """Whether the time of a step or of a sample may go into its value."""
        return True

    def may_set(self, label: str) -> bool:
        """Whether its output may have the label where its inputs do not."""
        return True

    def label_sources(self, inputs: Sequence[Expr], label: str) -> Sequence[Expr]:
        """The inputs from which its output may get the label."""
        return inputs


class Stepwise(Operator):
    """Its value at a step comes from its inputs at that step, and its kernel gets no others."""

    __slots__ = ()

    def input_demand(self, demand: Demand) -> Demand:
        return demand

    @property
    def settles(self) -> bool:
        return True


class Windowed(Operator):
    """Its value at a step comes from a window on its input."""

    __slots__ = ()
    if TYPE_CHECKING:
        window: Window

    def input_demand(self, demand: Demand) -> Demand:
        return demand.through(self.window)

    @property
    def settles(self) -> bool:
        return self.window.trails


class QueryOperator(Operator):
    """One that queries are written in. It is computed from its own inputs, with no rule."""

    __slots__ = ()


class Physical(Operator):
    """Another way to a result that some other operator defines. It heads no expression."""

    __slots__ = ()

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        raise InvariantError("operators", f"{self.describe()} defines no result of its own")

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        raise InvariantError("operators", f"{self.describe()} defines no result of its own")


class Store(Operator):
    """Its output outlives an evaluation."""

    __slots__ = ()
    has_layout = True
    runs_alone: ClassVar[bool] = False
    """Whether it shares no work with the other stores of its layout."""

    @abstractmethod
    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float: ...


class StoreReader(Operator):
    """Its input is a store."""

    __slots__ = ()

    @abstractmethod
    def store_times(self, steps: Grid) -> Grid | None:
        """The times that the store's layout must contain for these steps. None if any will do."""


OPERATORS: dict[str, type[Operator]] = {}
"""By wire name."""

Kind = TypeVar("Kind", bound=type[Operator])


@dataclass_transform(frozen_default=True)
def operator(name: str, *, added: Sequence[str] = ()) -> Callable[[Kind], Kind]:
    """Make a class a frozen dataclass, and register it under its wire name.

    >>> @operator("Unfinished")
    ... class Unfinished(Stepwise, Physical): ...
    Traceback (most recent call last):
    TypeError: the operator Unfinished lacks accepts, contract, kernel, work
    """

    def define(kind: Any) -> Any:
        kind = stored_as(name, added=added)(dataclass(frozen=True, slots=True)(kind))
        needed = ["kernel", "window"] if issubclass(kind, Windowed) else ["kernel"]
        lacking = [fact for fact in needed if not hasattr(kind, fact)] + [
            fact for fact in dir(kind) if getattr(getattr(kind, fact), "__isabstractmethod__", 0)
        ]
        if lacking:
            raise TypeError(f"the operator {name} lacks {', '.join(sorted(lacking))}")
        if OPERATORS.setdefault(name, kind) is not kind:
            raise TypeError(f"two operators have the wire name {name}")
        return kind

    return define


def not_in_runtime(operator: Operator, *inputs: object, frame: object) -> None:
    """The kernel of what the executor reads from outside, or another system runs."""
    raise InvariantError("runtime", f"{operator.describe()} is not computed from its inputs")
