"""Every operator: those that queries are written in, and those that rules add.

Each answers the questions of `planner.ir.operator.Operator`. Importing its file registers it.
"""

from planner.functions.accumulators import Accumulator
from planner.functions.parameters import Argument
from planner.functions.pointwise import NEGATE
from planner.ir.operator import Operator, QueryOperator, Store, StoreReader
from planner.operators.calls import Aggregate, Binary, Call, Function
from planner.operators.kept_steps import KeptSteps, ReadKept
from planner.operators.leaves import Constant, Scan
from planner.operators.panes import InnerMerge, Panes, PanesFromStates, RaggedMerge, SummaryMerge
from planner.operators.recordings import ReadRecorded, Recorded
from planner.operators.residual import Relation, ResidualQuery
from planner.operators.reuse import KeyFilter, Regroup, Union
from planner.operators.rollups import AggregateTable, ClickHouseQuery, MaterializedView, ReadView
from planner.operators.summaries import (
    FinalizeExactAccumulator,
    Sketch,
    Statistic,
    Summary,
    SummaryAgg,
    SummaryEstimate,
)
from planner.operators.windows import Latest, Range, Steps

__all__ = [
    "NEGATE",
    "Accumulator",
    "Aggregate",
    "AggregateTable",
    "Argument",
    "Binary",
    "Call",
    "ClickHouseQuery",
    "Constant",
    "FinalizeExactAccumulator",
    "Function",
    "InnerMerge",
    "KeptSteps",
    "KeyFilter",
    "Latest",
    "MaterializedView",
    "Operator",
    "Panes",
    "PanesFromStates",
    "QueryOperator",
    "RaggedMerge",
    "Range",
    "ReadKept",
    "ReadRecorded",
    "ReadView",
    "Recorded",
    "Regroup",
    "Relation",
    "ResidualQuery",
    "Scan",
    "Sketch",
    "Statistic",
    "Steps",
    "Store",
    "StoreReader",
    "Summary",
    "SummaryAgg",
    "SummaryEstimate",
    "SummaryMerge",
    "Union",
]
