"""Functions that tell the time, in Unix seconds, and those that take a time apart, in UTC."""

from planner.functions.definition import Clock, FunctionDefinition, Sign, function
from planner.functions.kernels import Code, OfEvaluation, Pointwise, Whole, numpy
from planner.functions.parameters import VECTOR
from planner.ir.expr import ValueType
from planner.ir.lazy import kernel
from planner.ir.time import SECOND


def _clock(name: str, doc: str, clock: Clock, milliseconds: Code) -> FunctionDefinition:
    seconds = OfEvaluation(lambda frame: milliseconds(frame) / SECOND)
    return function(name, doc, [], seconds, Sign.ANY, returns=ValueType.SCALAR, clock=clock)


def _date(name: str, doc: str) -> FunctionDefinition:
    """With no argument, it takes the time of the step."""
    part = Pointwise(kernel("dates", name), piece=numpy("trunc"))
    return function(name, doc, [VECTOR], part, Sign.ANY, variadic=1)


DEFINITIONS = (
    _clock("time", "the time of the step", Clock.STEP, lambda frame: frame.times),
    _clock("start", "the evaluation's first step", Clock.EVALUATION, lambda frame: frame.start),
    _clock("end", "the evaluation's last step", Clock.EVALUATION, lambda frame: frame.end),
    _clock("step", "the seconds between steps", Clock.EVALUATION, lambda frame: frame.step),
    _clock("range", "the seconds that the steps span", Clock.EVALUATION, lambda f: f.end - f.start),
    function(
        "timestamp",
        "the time of a selector's sample, or else of the step",
        [VECTOR],
        Whole(kernel("instant", "timestamp")),
        Sign.ANY,
        clock=Clock.STEP,
    ),
    function(
        "start_timestamp",
        "nothing, since samples have no start time here",
        [VECTOR],
        Whole(kernel("instant", "nothing")),
        Sign.ANY,
    ),
    _date("minute", "0 to 59"),
    _date("hour", "0 to 23"),
    _date("day_of_week", "0 for Sunday to 6"),
    _date("day_of_month", "1 to 31"),
    _date("day_of_year", "1 to 366"),
    _date("days_in_month", "28 to 31"),
    _date("month", "1 to 12"),
    _date("year", "the year"),
)
