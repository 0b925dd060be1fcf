"""One definition of each function, aggregation and binary operator.

The parser, the estimator, the cost model, the error contracts, the runtime, the answer checker and
the manual all read these. To add one, write its definition and list it at the end of this file.
"""

from collections.abc import Iterator
from typing import Any

from planner.functions import (
    aggregations,
    binary,
    counters,
    histograms,
    over_time,
    pointwise,
    series,
    times,
)
from planner.functions.accumulators import LATEST, Accumulator
from planner.functions.definition import (
    AggregateDefinition,
    BinaryDefinition,
    Definition,
    FunctionDefinition,
)

FUNCTIONS: dict[str, FunctionDefinition] = {}
AGGREGATIONS: dict[str, AggregateDefinition] = {}
BINARY_OPERATORS: dict[str, BinaryDefinition] = {}
ACCUMULATORS: dict[str, Accumulator] = {LATEST.name: LATEST}
"""That of an instant selector, and each that a definition uses."""

_REGISTRIES: dict[type[Definition], dict[str, Any]] = {
    FunctionDefinition: FUNCTIONS,
    AggregateDefinition: AGGREGATIONS,
    BinaryDefinition: BINARY_OPERATORS,
}


def definitions() -> Iterator[Definition]:
    for registry in _REGISTRIES.values():
        yield from registry.values()


def register(*new: Definition) -> None:
    for definition in new:
        if any(definition.name in registry for registry in _REGISTRIES.values()):
            raise ValueError(f"{definition.name} is defined twice")
        if (state := definition.accumulator) and ACCUMULATORS.setdefault(
            state.name, state
        ) != state:
            raise ValueError(f"two accumulators are called {state.name}")
        _REGISTRIES[type(definition)][definition.name] = definition


register(*over_time.DEFINITIONS)
register(*counters.DEFINITIONS)
register(*pointwise.DEFINITIONS)
register(*times.DEFINITIONS)
register(*series.DEFINITIONS)
register(*histograms.DEFINITIONS)
register(*aggregations.DEFINITIONS)
register(*binary.DEFINITIONS)
